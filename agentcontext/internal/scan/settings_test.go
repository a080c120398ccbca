package scan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/testenv"
)

// newConfiguredTree is [newTree] with an editor whose settings are made up. They are in .goose/test.json
// of the home folder and of the launch folder. Such a test cannot run beside others.
func newConfiguredTree(t *testing.T, files ...string) (tree, *editors.Editor) {
	e := editors.ForProgram("goose")
	usual := e.Context
	t.Cleanup(func() { e.Context = usual })
	e.Context.Moves = []editors.Move{{Var: "TEST_HOME", From: "~/.config/goose"}}
	e.Context.Configure = func(s editors.Settings) editors.Setup {
		layers := editors.ReadLayers(s, "~/.goose/test.json", ".goose/test.json")
		budget, _ := layers.Last("budget").Int()
		setup := editors.Setup{InstructionBudget: budget, OtherFolders: s.FoldersWith("marker")}
		for _, glob := range layers.Last("globs").Strings() {
			place := editors.ExtraPlace{Kind: editors.KindInstructions, Pattern: glob, Traits: editors.Nested}
			place.MaxLines, _ = layers.Last("lines").Int()
			setup.Places = append(setup.Places, place)
		}
		setup.Skip = func(c editors.Candidate) string {
			if slices.Contains(layers.Joined("skip"), filepath.Base(c.Path)) {
				return "skips it"
			}
			return ""
		}
		return setup
	}
	tr := tree{testenv.NewRepo(t), t}
	tr.write(files...)
	return tr, e
}

// expectSeen compares what an editor sees with lines of source and state.
func (tr tree) expectSeen(result *scan.Result, start loadrules.Start, want ...string) {
	tr.t.Helper()
	var got []string
	for _, load := range start.View(snapshot.New(result.Rows).Resources) {
		if loadrules.IsVisible(load.State) {
			got = append(got, strings.Replace(load.Source, tr.Home, "~", 1)+" "+load.State)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		tr.t.Errorf("started in %q: %s", start.Dir, diff)
	}
}

func TestGlobsInSettingsFindFiles(t *testing.T) {
	tr, e := newConfiguredTree(t,
		".goose/test.json", "\ufeff"+`{"globs": ["**/*.guide.md", "{docs/a,notes}.md", "TEAM.md", "[bad",]} // ours`,
		".gitignore", "build/\nweb/TEAM.md\n",
		"x/y/db.guide.md", "@more.md", "x/y/more.md", "", "x/y/other.md", "", "build/no.guide.md", "",
		"docs/a.md", "", "docs/b.md", "", "notes.md", "", "api/TEAM.md", "", "web/TEAM.md", "",
	)
	result := tr.scan()
	tr.expect(result, "api/TEAM.md", "docs/a.md", "notes.md", "web/TEAM.md local", "x/y/db.guide.md", "x/y/more.md")
	tr.expectSeen(result, loadrules.Start{Editor: e, Dir: "."},
		"docs/a.md loaded", "notes.md loaded", "x/y/db.guide.md loaded", "x/y/more.md loaded",
		"api/TEAM.md on_demand", "web/TEAM.md on_demand")
	tr.expectSeen(result, loadrules.Start{Editor: editors.ForProgram("codex"), Dir: "."})

	for _, path := range []string{".goose/test.json", "x/y/new.guide.md", "api/TEAM.md"} {
		if !result.Watch.Covers(filepath.Join(tr.Dir, path)) {
			t.Errorf("%s is not watched", path)
		}
	}
}

func TestEachLaunchFolderHasItsOwnSettings(t *testing.T) {
	tr, e := newConfiguredTree(t,
		"AGENTS.md", "12345678", "api/marker", "", "web/x", "",
		"~/.goose/test.json", `{"budget": 4}`,
		".goose/test.json", `{"skip": ["AGENTS.md"]}`,
		"api/.goose/test.json", `{"budget": 100}`,
	)
	result := tr.scan()
	tr.expectSeen(result, loadrules.Start{Editor: e, Dir: "."})
	tr.expectSeen(result, loadrules.Start{Editor: e, Dir: "api"}, "AGENTS.md loaded")
	tr.expectSeen(result, loadrules.Start{Editor: e, Dir: "api/sub"}, "AGENTS.md truncated")
	tr.expectSeen(result, loadrules.Start{Editor: e, Dir: "web"}, "AGENTS.md truncated")
}

func TestTheUsersSettingsStayOutOfTheWorkspaceHash(t *testing.T) {
	tr, e := newConfiguredTree(t, "AGENTS.md", "@a.md", "a.md", "", "MINE.md", "1\n2\n3\n")
	plain := snapshot.New(tr.scan().Rows)

	tr.write("~/.goose/test.json", `{"skip": ["absent.md"], "theme": "dark"}`)
	if snapshot.New(tr.scan().Rows).AggregateHash != plain.AggregateHash {
		t.Error("settings with no effect changed the hash")
	}

	tr.write("~/.goose/test.json", `{"skip": ["a.md"]}`)
	if snapshot.New(tr.scan().Rows).AggregateHash == plain.AggregateHash {
		t.Error("a skipped import did not change the hash")
	}

	tr.write("~/.goose/test.json", `{"skip": ["a.md"], "globs": ["MINE.md"], "lines": 2}`)
	result := tr.scan()
	tr.expectSeen(result, loadrules.Start{Editor: e, Dir: "."}, "AGENTS.md loaded", "MINE.md truncated")
	if snapshot.New(result.Rows).WorkspaceHash != plain.WorkspaceHash {
		t.Error("the workspace hash changed")
	}
}

func TestARepositorysSettingsLeadToNoFileOutsideIt(t *testing.T) {
	tr, _ := newConfiguredTree(t, "~/diary.md", "", "link.md", "-> ~/diary.md")
	relative, err := filepath.Rel(tr.Dir, tr.Home+"/diary.md")
	tr.must(err)
	for _, glob := range []string{"~/diary.md", tr.Home + "/*.md", relative, "x/../" + relative, "{" + relative + ",y}", "link.md"} {
		tr.write(".goose/test.json", `{"globs": ["`+glob+`"]}`)
		for _, r := range tr.scan().Rows {
			if r.ContentHash != "" {
				t.Errorf("%s led to %s", glob, r.Source)
			}
		}
	}

	tr.write(".goose/test.json", `{}`, "~/.goose/test.json", `{"globs": ["~/diary.md"]}`)
	tr.expect(tr.scan(), "~/diary.md local")
}

func TestAMovedHomeCountsOnlyForItsEnvironment(t *testing.T) {
	moved := t.TempDir()
	tr, e := newConfiguredTree(t,
		"~/.config/goose/AGENTS.md", "",
		moved+"/AGENTS.md", "@more.md", moved+"/more.md", "", moved+"/config.yaml", "extensions: {}",
	)
	env := editors.Environment{"TEST_HOME=" + moved}
	result, err := scan.Scan(t.Context(), scan.Request{Checkout: tr.Dir, Home: tr.Home, Environments: []editors.Environment{env}})
	tr.must(err)
	tr.expectSeen(result, loadrules.Start{Editor: e, Dir: "."}, "~/.config/goose/AGENTS.md loaded")
	tr.expectSeen(result, loadrules.Start{Editor: e, Dir: "api", Environment: env},
		moved+"/AGENTS.md loaded", moved+"/more.md loaded", moved+"/config.yaml loaded")
}

func TestACommitHasTheFilesThatItsSettingsName(t *testing.T) {
	tr, _ := newConfiguredTree(t, ".goose/test.json", `{"globs": ["**/*.guide.md"]}`, "x/y/db.guide.md", "", "x/other.md", "")
	tr.Git("add", ".")
	tr.Git("commit", "-m", "Add guides")
	bundle, err := new(scan.Commits).Scan(t.Context(), git.Inherit(tr.Dir), "HEAD")
	tr.must(err)
	tr.expect(&scan.Result{Rows: bundle.Rows}, "x/y/db.guide.md")
}

func TestTheUsersOwnLinksMayLeaveTheHomeFolder(t *testing.T) {
	store := t.TempDir()
	tr := newTree(t,
		store+"/CLAUDE.md", "", store+"/skills/s/SKILL.md", "", store+"/id_rsa", "",
		"~/.claude/CLAUDE.md", "-> "+store+"/CLAUDE.md",
		"~/.claude/skills", "-> "+store+"/skills",
		"~/.codex/AGENTS.md", "-> "+store+"/id_rsa",
		"AGENTS.md", "-> "+store+"/CLAUDE.md",
		"rules/out.md", "-> "+store+"/CLAUDE.md",
	)
	tr.must(os.Symlink(tr.Dir+"/rules", tr.Home+"/.claude/rules"))
	tr.expect(tr.scan(),
		"~/.claude/CLAUDE.md local", "~/.claude/rules/out.md invalid local", "~/.codex/AGENTS.md excluded local",
		"AGENTS.md invalid", "skill:~/.claude/skills/s local")
}

func TestAnAddedFolderOfPlainFiles(t *testing.T) {
	tr := newTree(t,
		".gitignore", "*.log\n",
		"refs/api.md", "", "refs/db/schema.sql", "", "refs/out.log", "", "refs/logo.png", "\x00\x01",
		"refs/.env", "", "refs/tls.key", "", "refs/mcp.json", "{}", "refs/.cache/a.md", "",
		"kit/README.md", "", "kit/s/SKILL.md", "",
	)
	tr.expect(tr.scan("refs", "kit"), "refs/api.md local", "refs/db/schema.sql local", "skill:kit/s local")
}

func TestSettingsThatNameTooManyPlacesSaySo(t *testing.T) {
	var names []string
	for i := range 2 * editors.MaxPlaces {
		names = append(names, fmt.Sprintf(`"n%d.md"`, i))
	}
	list := "[" + strings.Join(names, ",") + "]"
	tr := newTree(t,
		"n0.md", "",
		"opencode.json", `{"instructions": `+strings.ReplaceAll(list, `"n`, `"~/*`)+`}`,
		".codex/config.toml", "project_doc_fallback_filenames = "+list,
		".gemini/settings.json", `{"context": {"fileName": `+list+`, "includeDirectories": `+list+`}}`,
	)
	result := tr.scan()
	tr.expectSeen(result, loadrules.Start{Editor: editors.ForProgram("codex"), Dir: "."}, "n0.md loaded", ".codex/config.toml loaded")
	if len(result.Warnings) > 10 {
		t.Errorf("there are %d warnings", len(result.Warnings))
	}
	for _, editor := range []string{"Codex", "Gemini CLI", "opencode"} {
		if want := editor + " name more than 2000 places"; !strings.Contains(strings.Join(result.Warnings, "\n"), want) {
			t.Errorf("%q is not in %q", want, result.Warnings)
		}
	}
}
