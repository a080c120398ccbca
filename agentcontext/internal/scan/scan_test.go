package scan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// tree is a repository and a home folder.
type tree struct {
	*testenv.Repo

	t *testing.T
}

// newTree takes paths and their texts. "~/" is the home folder, and a text that
// starts with "-> " makes a link.
func newTree(t *testing.T, files ...string) tree {
	t.Helper()
	t.Parallel()
	tr := tree{testenv.NewRepo(t), t}
	tr.write(files...)
	return tr
}

func (tr tree) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		path := tr.Write(strings.Replace(files[i], "~", tr.Home, 1), files[i+1])
		if target, ok := strings.CutPrefix(files[i+1], "-> "); ok {
			tr.must(os.Remove(path))
			tr.must(os.Symlink(strings.Replace(target, "~", tr.Home, 1), path))
		}
	}
}

func (tr tree) must(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}

func (tr tree) scan(sources ...string) *scan.Result {
	tr.t.Helper()
	result, err := scan.Scan(tr.t.Context(), scan.Request{Checkout: tr.Dir, Home: tr.Home, Sources: sources})
	tr.must(err)
	return result
}

// expect compares the rows with lines of id, status unless ok, and "local" unless portable.
func (tr tree) expect(result *scan.Result, want ...string) map[string]*coordv1.Resource {
	tr.t.Helper()
	var got []string
	bySource := map[string]*coordv1.Resource{}
	for _, r := range snapshot.New(result.Rows).Resources {
		line := strings.TrimSuffix(strings.Replace(r.Id, tr.Home, "~", 1)+" "+r.Status, " ok")
		bySource[r.Source] = r
		if !r.Portable {
			line += " local"
		}
		got = append(got, strings.TrimPrefix(line, "instruction_file:"))
	}
	if diff := cmp.Diff(want, append(got, result.Warnings...)); diff != "" {
		tr.t.Fatal(diff)
	}
	return bySource
}

func TestFindsWhatEditorsRead(t *testing.T) {
	tr := newTree(t,
		".gitignore", "CLAUDE.local.md\n.mcp.json\nbuild/\n.cursor/\n*.log\nkept.md\n",
		"AGENTS.md", "@docs/kept.md", "docs/kept.md", "", "api/Claude.MD", "", "web/CLAUDE.local.md", "", ":odd[1]/GEMINI.md", "",
		"build/AGENTS.md", "", "node_modules/x/AGENTS.md", "", "plugin/.mcp.json", "{}", "README.md", "",
		".mcp.json", `{"mcpServers":{"db":{"command":"x"}}}`, ".gemini/settings.json", `{"context":{"fileName":["TEAM.md"]}} // ours`, "TEAM.md", "",
		".cursor/rules/a/ts.mdc", "---\nglobs: *.ts,*.tsx\n---\n",
		".claude/skills/ship/skill.md", "---\nname: deploy\n---\n", ".claude/skills/ship/bin/run.sh", "", ".claude/skills/ship/out.log", "",
		"api/.agents/skills/db/SKILL.md", "", ".github/agents/qa.agent.md", "", ".gemini/commands/git/ci.toml", "description='d'",
		"~/.claude/CLAUDE.md", "@~/notes.md", "~/notes.md", "",
	)
	tr.Git("add", "-f", "docs/kept.md", "AGENTS.md")
	result := tr.scan()
	rows := tr.expect(result,
		"command:.gemini/commands/git/ci.toml",
		".cursor/rules/a/ts.mdc local", "~/.claude/CLAUDE.md local", "~/notes.md local",
		":odd[1]/GEMINI.md", "AGENTS.md", "TEAM.md", "api/Claude.MD", "docs/kept.md", "web/CLAUDE.local.md local",
		"mcp_config:.gemini/settings.json", "mcp_config:.mcp.json local", "mcp_config:plugin/.mcp.json local",
		"skill:.claude/skills/ship", "skill:api/.agents/skills/db", "subagent:.github/agents/qa.agent.md",
	)
	ship, rule := rows[".claude/skills/ship"], rows[".cursor/rules/a/ts.mdc"]
	got := fmt.Sprintln(ship.Name, len(ship.Files), rows["api/.agents/skills/db"].Name, rows[".github/agents/qa.agent.md"].Name,
		rule.Globs, rule.OnDemand, result.Configs[0].Entries[0].Name)
	if want := "deploy 2 db qa [*.ts *.tsx] true db\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPageNamedLikeAnInstructionFileIsSeenOnlyWhereEditorsFindIt(t *testing.T) {
	tr := newTree(t, "agents.md", "", "docs/agents.md", "")
	result := tr.scan()
	tr.expect(result, "agents.md", "docs/agents.md")
	_, err := os.Stat(filepath.Join(tr.Dir, "docs/AGENTS.md"))
	for _, load := range (loadrules.Start{Editor: editors.ForProgram("opencode"), Dir: "."}).View(result.Rows) {
		if want := err == nil; loadrules.IsVisible(load.State) != want {
			t.Errorf("got %v", load)
		}
	}
}

func TestAnEditorsFolderCanHaveInstructionsOfItsOwn(t *testing.T) {
	tr := newTree(t, ".github/AGENTS.md", "a", "api/.codex/AGENTS.md", "b", ".opencode/plugins/AGENTS.md", "c")
	tr.expect(tr.scan(), ".github/AGENTS.md", ".opencode/plugins/AGENTS.md", "api/.codex/AGENTS.md")
}

func TestOpencodesOtherSpellings(t *testing.T) {
	tr := newTree(t, ".opencode/agent/team/qa.md", "", ".opencode/command/ship.md", "", ".opencode/skill/s/SKILL.md", "", ".opencode/opencode.jsonc", "{}")
	tr.expect(tr.scan(), "command:.opencode/command/ship.md", "mcp_config:.opencode/opencode.jsonc", "skill:.opencode/skill/s", "subagent:.opencode/agent/team/qa.md")
}

func TestOutsideGit(t *testing.T) {
	tr := newTree(t, "a/b/AGENTS.md", "", "node_modules/x/AGENTS.md", "", "a/.claude/rules/r.md", "")
	tr.must(os.RemoveAll(filepath.Join(tr.Dir, ".git")))
	tr.expect(tr.scan(), "a/.claude/rules/r.md", "a/b/AGENTS.md")
}

func TestSavedFormsReadClean(t *testing.T) {
	const clean = "---\nname: a\ndescription: Café\n---\n"
	utf16 := []byte{0xff, 0xfe}
	for _, r := range clean {
		utf16 = append(utf16, byte(r), 0)
	}
	tr := newTree(t)
	for _, text := range []string{"\ufeff" + clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r\r\n"), string(utf16)} {
		tr.write(".claude/skills/s/SKILL.md", text)
		if r := tr.scan().Rows[0]; r.Name != "a" || r.Description != "Café" || r.Error != "" {
			t.Errorf("%q reads as %v", text, r)
		}
	}
}

func TestABadFileIsARowAndHidesNothing(t *testing.T) {
	tr := newTree(t,
		"AGENTS.md", strings.Repeat("x", snapshot.MaxContent+1), "CLAUDE.local.md", "ab\x00c", "GEMINI.md", "-> nowhere",
		".mcp.json", "{\n\"a\": }", ".codex/agents/a.toml", "\nname = ",
		".claude/skills/open/SKILL.md", "---\nname: x\n", ".claude/skills/colon/SKILL.md", "---\nname: c\ndescription: a: b\n---\n",
		".claude/rules/good.md", "", ".claude/rules/loop", "-> .",
	)
	tr.must(syscall.Mkfifo(filepath.Join(tr.Dir, "CLAUDE.md"), 0o600))
	tr.must(syscall.Mkfifo(filepath.Join(tr.Dir, ".claude/skills/colon/pipe"), 0o600))
	rows := tr.expect(tr.scan(),
		".claude/rules/good.md", "AGENTS.md oversize", "CLAUDE.local.md invalid", "CLAUDE.md unreadable", "GEMINI.md unreadable",
		"mcp_config:.mcp.json invalid", "skill:.claude/skills/colon", "skill:.claude/skills/open invalid", "subagent:.codex/agents/a.toml invalid",
	)
	for source, want := range map[string]string{
		"CLAUDE.md": "not a regular file", ".mcp.json": "line 2", ".codex/agents/a.toml": "line 2",
		".claude/skills/open": "line 1", ".claude/skills/colon": "(line 3",
	} {
		if !strings.Contains(rows[source].Error, want) {
			t.Errorf("%s: got %q, want %q", source, rows[source].Error, want)
		}
	}
	if rows["AGENTS.md"].ContentHash != snapshot.HashContent([]byte(strings.Repeat("x", snapshot.MaxContent+1))) {
		t.Error("a large file is not hashed whole")
	}
	for _, again := range tr.scan().Rows {
		if again.Error != rows[again.Source].Error {
			t.Errorf("%s: the error changed to %q", again.Id, again.Error)
		}
	}
}

func TestImports(t *testing.T) {
	tr := newTree(t, "CLAUDE.md", "@d/1.md @nobody `@code.md` @d @license @CLAUDE.md", "code.md", "", "LICENSE", "")
	for i := 1; i <= 6; i++ {
		tr.write(fmt.Sprintf("d/%d.md", i), fmt.Sprintf("@%d.md @../CLAUDE.md", i+1))
	}
	rows := tr.expect(tr.scan(), "CLAUDE.md", "d/1.md", "d/2.md", "d/3.md", "d/4.md", "d/5.md")
	if r := rows["CLAUDE.md"]; fmt.Sprint(r.Imports) != "[instruction_file:d/1.md]" || r.Error != "" {
		t.Errorf("got %v", r)
	}
}

func TestNothingLeadsOutAndNoSecretIsKept(t *testing.T) {
	const private = `{"mcpServers":{},"x":"dummy-private"}`
	tr := newTree(t,
		"~/private.md", private, "~/skills/s/SKILL.md", private, ".git/private.md", private,
		".mcp.json", private, ".env", private, "servers.json", private, ".claude/skills/s/.env", private,
		"CLAUDE.md", "@~/private.md @.git/private.md @.mcp.json @.env @servers.json",
		"AGENTS.md", "-> ~/private.md", "GEMINI.md", "-> .mcp.json", ".goosehints", "-> .git/private.md", "a/AGENTS.md", "-> ../CLAUDE.md",
		".agents/skills", "-> ~/skills", ".claude/skills/s/SKILL.md", "", ".claude/skills/s/out", "-> ~/skills", ".claude/skills/s/f", "-> ~/private.md",
	)
	result := tr.scan()
	rows := tr.expect(result,
		".env excluded", ".goosehints invalid", ".mcp.json excluded", "AGENTS.md invalid", "CLAUDE.md", "GEMINI.md excluded", "a/AGENTS.md",
		"servers.json excluded", "mcp_config:.mcp.json", "skill:.agents/skills invalid", "skill:.claude/skills/s",
	)
	if content, ok := result.Content(snapshot.HashContent([]byte(private))); ok {
		t.Errorf("the scan hands out %q", content)
	}
	if got := rows["CLAUDE.md"].Error; !strings.Contains(got, "~/private.md, which is outside the checkout") {
		t.Errorf("got warning %q", got)
	}
}

func TestSources(t *testing.T) {
	tr := newTree(t,
		"skills/web/vitals/SKILL.md", "", "skills/web/vitals/inner/SKILL.md", "", "skills/node_modules/x/SKILL.md", "", "skills/p/.mcp.json", "{}",
		"one/SKILL.md", "", "~/style.txt", "", "servers.json", `{"mcpServers":{}}`,
	)
	rows := tr.expect(tr.scan("skills", "one", "absent/yet", "servers.json", filepath.Join(tr.Home, "style.txt")),
		"~/style.txt local", "mcp_config:servers.json local", "mcp_config:skills/p/.mcp.json", "skill:one local", "skill:skills/web/vitals local")
	if got := rows["skills/web/vitals"].SourcePath; got != filepath.Join(tr.Dir, "skills") {
		t.Errorf("source path %q", got)
	}
}

func TestEditorStateIsNotHashed(t *testing.T) {
	tr := newTree(t)
	hash := func(text string) string {
		tr.write("~/.claude.json", text)
		return snapshot.New(tr.scan().Rows).AggregateHash
	}
	first := hash(`{"starts":1,"mcpServers":{"a":{"command":"x"}}}`)
	if hash(`{"starts":22,"mcpServers":{"a":{"command":"x"}}}`) != first || hash(`{"starts":1,"mcpServers":{"a":{"command":"y"}}}`) == first {
		t.Error("the servers, and only they, must count")
	}
}

func TestWatchesDoNotGrowWithTheTree(t *testing.T) {
	tr := newTree(t, "CLAUDE.md", "", ".gitignore", "out/\n", ".claude/skills/s/SKILL.md", "")
	before := len(tr.scan().Watch)
	for _, top := range []string{"node_modules", "src", "out", ".claude/skills/s/out", ".claude/skills/s/node_modules"} {
		for i := range 50 {
			tr.write(fmt.Sprintf("%s/%d/index.js", top, i), "")
		}
	}
	if after := len(tr.scan().Watch); after != before {
		t.Errorf("%d watched folders became %d", before, after)
	}
}

func TestGitRunsNoCommandOfTheRepository(t *testing.T) {
	tr := newTree(t, "AGENTS.md", "@x.md", "x.md", "", ".gitignore", "x.md\n")
	marker := filepath.Join(tr.Home, "ran")
	tr.Git("add", ".")
	tr.Git("config", "core.fsmonitor", "touch '"+marker+"' #")
	tr.expect(tr.scan(), "AGENTS.md", "x.md local")
	if _, err := os.Stat(marker); err == nil {
		t.Fatal("the scan ran core.fsmonitor")
	}
	tr.Git("ls-files", "--others", "--cached")
	if _, err := os.Stat(marker); err != nil {
		t.Fatal("plain git does not run core.fsmonitor here, so this test shows nothing")
	}
}

func TestTheLimitIsNamed(t *testing.T) {
	tr := newTree(t, ".claude/commands/0.md", "")
	tr.must(os.RemoveAll(filepath.Join(tr.Dir, ".git")))
	dir := filepath.Join(tr.Dir, ".claude/commands")
	for i := 1; i <= snapshot.MaxResources; i++ {
		tr.must(os.Link(filepath.Join(dir, "0.md"), filepath.Join(dir, fmt.Sprint(i, ".md"))))
	}
	if result := tr.scan(); len(result.Rows) != snapshot.MaxResources || !strings.Contains(fmt.Sprint(result.Warnings), "more than 10000 resources") {
		t.Errorf("%d rows, warnings %q", len(result.Rows), result.Warnings)
	}
}
