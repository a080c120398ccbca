package lint

import (
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/proto/errcode"
)

var seeds = flag.Int("seeds", 20, "how many random layouts to repair")

// filesIn returns what a checkout holds, in the form that [newCheckout] takes.
func filesIn(t *testing.T, root string) files {
	t.Helper()
	found := files{}
	must(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || entry.IsDir() && name != ".git":
			return err
		case entry.IsDir():
			return fs.SkipDir
		case entry.Type() == fs.ModeSymlink:
			target, err := os.Readlink(filepath.Join(root, name))
			found[name] = "-> " + target
			return err
		}
		content, err := os.ReadFile(filepath.Join(root, name))
		found[name] = string(content)
		return err
	}))
	return found
}

// fix repairs a checkout, and returns the files that it has made or changed. It checks what holds for any
// checkout: a dry run shows the same and writes nothing, what is called fixable goes, and a second run is idle.
func fix(t *testing.T, clients string, contents files) (changed files) {
	t.Helper()
	env, opts := newCheckout(t, clients, contents)
	before := filesIn(t, env.Dir)
	shown, err := Fix(t.Context(), FixOptions{Options: opts, DryRun: true})
	must(t, err)
	if diff := cmp.Diff(before, filesIn(t, env.Dir)); diff != "" {
		t.Errorf("the dry run wrote:\n%s", diff)
	}

	done, err := Fix(t.Context(), FixOptions{Options: opts, Plan: shown.Plan})
	must(t, err)
	if done.Fixable() > 0 || len(done.repairs) > 0 {
		t.Errorf("a second run would repair more of %q\nfirst: %v\nleft: %v", contents, done.Repairs, done.Findings)
	}

	changed = filesIn(t, env.Dir)
	for name, text := range before {
		if text == changed[name] {
			delete(changed, name)
		}
	}
	if len(changed) != len(shown.Repairs) {
		t.Errorf("showed %v, and changed %q", shown.Repairs, changed)
	}
	return changed
}

func TestFix(t *testing.T) {
	for _, c := range []struct {
		name, clients string
		files, want   files
	}{
		{"a new file imports", "claude gemini", files{"AGENTS.md": guide, "CLAUDE.md": "-> AGENTS.md", "api/AGENTS.md": otherGuide},
			files{"GEMINI.md": "@AGENTS.md\n", "api/GEMINI.md": "@AGENTS.md\n", "api/CLAUDE.md": "@AGENTS.md\n"}},
		{"an own file keeps its form", "", files{"AGENTS.md": guide, ".claude/CLAUDE.md": "\ufeff---\r\na: b\r\n---\r\nPlan.\r\n```"},
			files{".claude/CLAUDE.md": "\ufeff---\r\na: b\r\n---\r\n@../AGENTS.md\r\n\r\nPlan.\r\n```"}},
		{"a link for an editor without imports", "codex", files{"CLAUDE.md": guide}, files{"AGENTS.md": "-> CLAUDE.md"}},
		{"one link serves all that read it", "codex goose", files{"CLAUDE.md": guide}, files{"AGENTS.md": "-> CLAUDE.md"}},
		{"no new file hides one further down", "claude", files{".goosehints": guide, "api/AGENTS.md": otherGuide},
			files{"AGENTS.md": "-> .goosehints"}},
		{"a folder of skills", "claude", files{".agents/skills/a/SKILL.md": skill("a")}, files{".claude/skills": "-> ../.agents/skills"}},
		{"one link for two editors", "codex gemini", files{".claude/skills/a/SKILL.md": skill("a")},
			files{".agents/skills": "-> ../.claude/skills"}},
		{"grouped skills", "codex",
			files{".claude/skills/a/SKILL.md": skill("a"), ".claude/skills/old/b/SKILL.md": skill("b")},
			files{
				".agents/skills/a": "-> ../../.claude/skills/a",
				".agents/skills/b": "-> ../../.claude/skills/old/b",
				".claude/skills/b": "-> old/b",
			}},
		{"skills both ways", "codex", files{".agents/skills/a/SKILL.md": skill("a"), ".claude/skills/b/SKILL.md": skill("b")},
			files{".claude/skills/a": "-> ../../.agents/skills/a", ".agents/skills/b": "-> ../../.claude/skills/b"}},

		{"no file is written through a link", "", files{"AGENTS.md": guide, "notes.md": otherGuide, "CLAUDE.md": "-> notes.md"}, files{}},
		{"nor through a linked folder", "claude", files{".agents/skills/a/SKILL.md": skill("a"), ".claude": "-> ..", "x": ""}, files{}},
		{"a link that git wrote as a file stays", "", files{"AGENTS.md": guide, "CLAUDE.md": "AGENTS.md"}, files{}},
		{"a folder in the way stays", "claude", files{".agents/skills/a/SKILL.md": skill("a"), ".claude/skills/a/x": ""}, files{}},
		{"no name that differs only in case", "gemini", files{"AGENTS.md": guide, "gemini.md": "", ".agents/skills/a/SKILL.md": skill("a")}, files{}},
		{"no folder that differs only in case", "claude", files{".Claude/x": "", ".agents/skills/a/SKILL.md": skill("a")}, files{}},
		{"a name in the wrong case is left to be renamed", "", files{"claude.md": guide}, files{}},
		{"no import that UTF-16 would hide", "", files{"AGENTS.md": guide, "CLAUDE.md": inUTF16}, files{}},
		{"no link to UTF-16", "codex", files{"CLAUDE.md": inUTF16}, files{}},
		{"no import inside code", "", files{"AGENTS.md": guide, "CLAUDE.md": "---\nPlan.\n```\n---\nmake\n```\n"}, files{}},
		{"no import that closes a circle", "", files{"AGENTS.md": "@CLAUDE.md\n" + strings.Repeat(guide, 4), "CLAUDE.md": otherGuide}, files{}},
		{"copies are left to their author", "", files{"AGENTS.md": guide + "Never push.\n", "CLAUDE.md": guide}, files{}},
		{"no file that a setting would exclude", "", files{
			"GEMINI.md":             guide,
			".claude/settings.json": `{"claudeMdExcludes": ["**/*.md"]}`,
		}, files{}},
		{"nothing for a rule that is off", "gemini", files{"AGENTS.md": guide, ".coord.toml": "lint.disable = ['unseen-instructions']"}, files{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if diff := cmp.Diff(c.want, fix(t, c.clients, c.files)); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestFixKeepsTheTextOfAnyLayout(t *testing.T) {
	texts := []string{guide, otherGuide, "@AGENTS.md\n", "See CLAUDE.md.\n", "-> AGENTS.md", "", "Only the front end lives here.\n"}
	guides := []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md", "GEMINI.md", ".goosehints", ".github/copilot-instructions.md"}
	for seed := range uint64(*seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			r := rand.New(rand.NewPCG(seed, 0))
			pick := func(from ...string) string { return from[r.IntN(len(from))] }
			contents := files{}
			for range 1 + r.IntN(5) {
				contents[pick("", "", "api/")+pick(guides...)] = pick(texts...)
			}
			for range r.IntN(4) {
				name := pick("a", "b", "c")
				contents[pick("", "", "api/")+pick(".agents", ".claude", ".gemini", ".codex")+pick("/skills/", "/skills/", "/skills/ops/")+name+"/SKILL.md"] = skill(name)
			}

			changed := fix(t, pick("claude codex gemini opencode cursor vscode goose", "claude", "codex gemini", ""), contents)
			for _, name := range slices.Sorted(maps.Keys(changed)) {
				if !strings.HasSuffix(changed[name], contents[name]) {
					t.Errorf("%s was %q, and is %q", name, contents[name], changed[name])
				}
			}
		})
	}
}

func TestFixLeavesProtectedFilesAlone(t *testing.T) {
	for name, protect := range map[string]func(dir string) error{
		"a read-only file":   func(dir string) error { return os.Chmod(dir+"/CLAUDE.md", 0o400) },
		"a read-only folder": func(dir string) error { return os.Chmod(dir, 0o500) },
		"a hard link":        func(dir string) error { return os.Link(dir+"/CLAUDE.md", dir+"/notes.txt") },
	} {
		t.Run(name, func(t *testing.T) {
			env, opts := newCheckout(t, "", files{"api/AGENTS.md": guide, "api/CLAUDE.md": otherGuide})
			dir := filepath.Join(env.Dir, "api")
			must(t, protect(dir))
			t.Cleanup(func() { must(t, os.Chmod(dir, 0o700)) })

			out, err := Fix(t.Context(), FixOptions{Options: opts})
			must(t, err)
			if len(out.Repairs) > 0 || !strings.Contains(out.Worst().GetFix(), "import it in api/CLAUDE.md") {
				t.Errorf("got %v and %v", out.Repairs, out.Findings)
			}
		})
	}
}

func TestAdviceWhereNoRepairIsSafe(t *testing.T) {
	for want, contents := range map[string]files{
		"rename it to CLAUDE.md": {"claude.md": guide},
		"make it a link again":   {"AGENTS.md": guide, "CLAUDE.md": "AGENTS.md"},
	} {
		env, opts := newCheckout(t, "", contents)
		if _, err := os.Stat(filepath.Join(env.Dir, ".GIT")); err == nil {
			t.Skip("this file system ignores case")
		}
		report, err := Run(t.Context(), opts)
		must(t, err)
		if !strings.Contains(report.Worst().GetFix(), want) {
			t.Errorf("got %v, want %q", report.Findings, want)
		}
	}
}

func TestFixRefusesRepairsThatWereNotShown(t *testing.T) {
	env, opts := newCheckout(t, "gemini", files{"AGENTS.md": guide})
	shown, err := Fix(t.Context(), FixOptions{Options: opts, DryRun: true})
	must(t, err)
	env.Write("GEMINI.md", otherGuide)
	if _, err := Fix(t.Context(), FixOptions{Options: opts, Plan: shown.Plan}); errcode.Of(err) != errcode.Conflict {
		t.Errorf("got %v", err)
	}
}

func TestFixOverwritesNoEditMadeSinceTheScan(t *testing.T) {
	env, opts := newCheckout(t, "gemini", files{"AGENTS.md": guide, "CLAUDE.md": otherGuide})
	report, err := Run(t.Context(), opts)
	must(t, err)
	for _, r := range report.repairs {
		env.Write(r.file, "Just typed.\n")
		if err := applyAll(env.Dir, []*repair{r}); err == nil || filesIn(t, env.Dir)[r.file] != "Just typed.\n" {
			t.Errorf("%s: got %v", r.file, err)
		}
	}
	if len(report.repairs) != 2 {
		t.Errorf("got %d repairs", len(report.repairs))
	}
}

func TestFixSaysWhatGitIgnores(t *testing.T) {
	_, opts := newCheckout(t, "claude", files{".gitignore": ".claude/\n", ".agents/skills/a/SKILL.md": skill("a")})
	out, err := Fix(t.Context(), FixOptions{Options: opts})
	must(t, err)
	if len(out.Findings) > 0 || !strings.Contains(fmt.Sprint(out.Warnings), "git ignores .claude/skills") {
		t.Errorf("got %v and %q", out.Findings, out.Warnings)
	}
}
