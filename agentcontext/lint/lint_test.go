package lint

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/testenv"
)

// files are texts by their paths. A text that starts with "-> " makes a link, and one with "#!" a program.
type files map[string]string

// A layout is a repository, and the findings that it must get, each as "SOURCE:LINE SEVERITY RULE CLIENT".
type layout struct {
	name    string
	clients string
	files   files
	want    []string
}

const (
	guide = "# Shop\n\nRun the tests before each commit.\nKeep functions short and name them well.\n" +
		"Prices are whole cents, never floats.\nAsk before you add a dependency.\n"
	otherGuide = "Plan first, then write one small change at a time.\n"
	inUTF16    = "\xff\xfeG\x00o\x00!\x00"
)

func skill(name string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: Use it to %[1]s.\n---\nFirst %[1]s the branch, and then tell the team what has changed in it.\n", name)
}

func newCheckout(t *testing.T, clients string, contents files) (*testenv.Repo, Options) {
	t.Helper()
	env := testenv.NewRepo(t)
	for name, text := range contents {
		file := env.Write(name, text)
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			must(t, os.Remove(file))
			must(t, os.Symlink(target, file))
		} else if strings.HasPrefix(text, "#!") {
			must(t, os.Chmod(file, 0o700))
		}
	}
	return env, Options{
		Repo:    git.Repo{Root: env.Dir, Home: env.Home},
		Clients: strings.Fields(clients),
		Path:    filepath.Join(env.Dir, "installed"),
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func outline(report *Report) []string {
	var lines []string
	for _, f := range report.Findings {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s:%d %s %s %s", f.Source, f.Line, f.Severity, f.Rule, f.Client)))
	}
	return lines
}

func checkLayouts(t *testing.T, layouts []layout) {
	t.Helper()
	for _, c := range layouts {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			_, opts := newCheckout(t, c.clients, c.files)
			report, err := Run(t.Context(), opts)
			must(t, err)
			if diff := cmp.Diff(c.want, outline(report)); diff != "" {
				t.Errorf("-want +got:\n%s\n%v", diff, report.Findings)
			}
		})
	}
}

func TestASoundRepositoryGetsNoFinding(t *testing.T) {
	const all = "claude codex gemini opencode cursor vscode goose"
	checkLayouts(t, []layout{
		{name: "empty", clients: all},
		{name: "imports", clients: all, files: files{
			"AGENTS.md":                    guide,
			"CLAUDE.md":                    "@AGENTS.md\n\n" + otherGuide,
			"GEMINI.md":                    "@./AGENTS.md\n",
			"api/AGENTS.md":                otherGuide,
			"api/CLAUDE.md":                "@AGENTS.md",
			"api/GEMINI.md":                "-> AGENTS.md",
			".agents/skills/ship/SKILL.md": skill("ship"),
			".claude/skills":               "-> ../.agents/skills",
		}},
		{name: "copies", clients: all, files: files{
			"AGENTS.md":                    "# AGENTS.md\n" + guide,
			"CLAUDE.md":                    "\ufeff# CLAUDE.md\r\nNotes for Claude Code.\r\n" + strings.ReplaceAll(guide, "\n", "\r\n"),
			"GEMINI.md":                    strings.ReplaceAll(guide, " ", "\n"),
			".agents/skills/ship/SKILL.md": skill("ship"),
			".claude/skills/ship/SKILL.md": skill("ship"),
		}},
		{name: "the shared file is the link", clients: "codex", files: files{"CLAUDE.md": guide, "AGENTS.md": "-> CLAUDE.md"}},
		{name: "the shared file only points", files: files{"CLAUDE.md": guide, "AGENTS.md": "Read CLAUDE.md.\n"}},
		{name: "one editor", files: files{"CLAUDE.md": "@AGENTS.md", "AGENTS.md": guide, ".claude/skills/s/SKILL.md": skill("s")}},
		{name: "each editor has its own", files: files{"CLAUDE.md": guide, "GEMINI.md": otherGuide}},
		{name: "a setting names the shared file", files: files{
			"AGENTS.md":             guide,
			".gemini/settings.json": `{"context": {"fileName": ["AGENTS.md"]}}`,
		}},
		{name: "a setting excludes a file", files: files{
			"CLAUDE.md":             guide,
			"old/CLAUDE.md":         otherGuide,
			".claude/settings.json": `{"claudeMdExcludes": ["**/old/CLAUDE.md"]}`,
		}},
		{name: "samples and pages", files: files{
			"CLAUDE.md":                           guide,
			"api/CONTEXT.md":                      otherGuide,
			"docs/agents.md":                      "@missing.md\u202e",
			"testdata/a/AGENTS.md":                "@missing.md",
			"templates/app/.gemini/settings.json": "{",
		}},
		{name: "what a project keeps for others", files: files{
			"CLAUDE.md":                            guide,
			"assets/GEMINI.md":                     otherGuide,
			"examples/shop/.cursor/rules/a.md":     guide,
			"cli/template-react/AGENTS.md":         otherGuide,
			"{{cookiecutter.name}}/AGENTS.md":      otherGuide,
			"vendor/example.com/lib/CLAUDE.md":     "@missing.md",
			"src/shop/__init__.py":                 "",
			"src/shop/.agents/skills/use/SKILL.md": skill("use"),
		}},
		{name: "a published plugin shows no editor in use", files: files{
			".agents/skills/s/SKILL.md": skill("s"),
			"plugins/shop/.mcp.json":    `{"mcpServers": {}}`,
		}},
		{name: "a chapter of the instructions", files: files{
			"CLAUDE.md":       guide + "@.tool/CLAUDE.md\n",
			"GEMINI.md":       "Plan first.\n",
			".tool/CLAUDE.md": otherGuide,
		}},
		{name: "the user's own files", files: files{
			".gitignore":            "CLAUDE.local.md\n.gemini/\n.cursor/\n",
			"CLAUDE.md":             guide + "@CLAUDE.local.md\n",
			"CLAUDE.local.md":       "\u202e @missing.md",
			".gemini/settings.json": "{}",
			".cursor/hooks.json":    "{}",
		}},
	})
}

func TestInstructionsThatAnEditorMisses(t *testing.T) {
	long := strings.Repeat(strings.Repeat("x", 63)+"\n", 512) // It is just within the limit of Codex.
	checkLayouts(t, []layout{
		{"none at all", "gemini", files{"AGENTS.md": guide}, []string{"AGENTS.md:0 warning unseen-instructions gemini"}},
		{"in use by its hooks", "", files{"CLAUDE.md": guide, ".codex/hooks.json": "{}"},
			[]string{"CLAUDE.md:0 warning unseen-instructions codex"}},
		{"in use by the settings", "", files{"CLAUDE.md": guide, ".coord.toml": "[lint]\nclients = ['codex']"},
			[]string{"CLAUDE.md:0 warning unseen-instructions codex"}},
		{"only rules", "claude", files{".cursor/rules/a.mdc": "---\nalwaysApply: true\n---\n" + guide},
			[]string{".cursor/rules/a.mdc:0 warning unseen-instructions claude"}},
		{"shadowed", "", files{"AGENTS.md": guide, "CLAUDE.md": otherGuide}, []string{"AGENTS.md:0 warning shadowed claude"}},
		{"shadowed from above", "", files{"CLAUDE.md": guide, "api/AGENTS.md": otherGuide},
			[]string{"api/AGENTS.md:0 warning shadowed claude"}},
		{"on how to write examples", "", files{"CLAUDE.md": guide, "examples/AGENTS.md": otherGuide},
			[]string{"examples/AGENTS.md:0 warning shadowed claude"}},
		{"overridden", "", files{"AGENTS.md": guide, "AGENTS.override.md": otherGuide}, []string{"AGENTS.md:0 warning shadowed codex"}},
		{"an import that is not followed", "codex", files{"AGENTS.md": "Hello.\n@docs/style.md\n", "docs/style.md": guide},
			[]string{"AGENTS.md:2 warning unseen-instructions codex"}},
		{"UTF-16", "", files{"CLAUDE.md": inUTF16}, []string{"CLAUDE.md:1 warning invalid-file"}},
		{"within the limit", "codex", files{"AGENTS.md": long}, nil},
		{"truncated", "", files{"AGENTS.md": long + "One more.\n"}, []string{"AGENTS.md:513 error cut-off codex"}},
		{"pushed out", "codex", files{"AGENTS.md": long, "api/AGENTS.md": guide}, []string{"api/AGENTS.md:1 error cut-off codex"}},
		{"a raised limit", "", files{"AGENTS.md": long + guide, ".codex/config.toml": "project_doc_max_bytes = 65536"}, nil},
		{"a file that a setting names", "", files{"TEAM.md": long + guide, ".codex/config.toml": "project_doc_fallback_filenames = ['TEAM.md']"},
			[]string{"TEAM.md:513 error cut-off codex"}},
		{"costly", "gemini", files{"CLAUDE.md": long + long, "GEMINI.md": "-> CLAUDE.md"}, []string{"CLAUDE.md:0 warning token-cost"}},
		{"a costly import", "", files{"CLAUDE.md": "@big.md", "big.md": long + long}, []string{"big.md:0 warning token-cost claude"}},
		{"large, but loaded on demand", "", files{".claude/skills/s/SKILL.md": skill("s") + long + long}, nil},
	})
}

func TestSkills(t *testing.T) {
	const file = ".claude/skills/s/SKILL.md"
	checkLayouts(t, []layout{
		{"unseen", "claude", files{".agents/skills/a/SKILL.md": skill("a"), ".agents/skills/b/SKILL.md": skill("b")},
			[]string{".agents/skills:0 warning unseen-skills claude"}},
		{"linked at set-up", "claude", files{".agents/skills/a/SKILL.md": skill("a"), ".gitignore": ".claude/skills/\n"}, nil},
		{"about its own editor", "claude", files{".codex/skills/a/SKILL.md": "---\nname: a\ndescription: Resume a Codex thread.\n---\n"}, nil},
		{"grouped", "claude", files{".agents/skills/ops/a/SKILL.md": skill("a")},
			[]string{".agents/skills/ops:0 warning unseen-skills claude"}},
		{"an example in a skill", "codex", files{
			".agents/skills/a/SKILL.md":         skill("a"),
			".agents/skills/a/example/SKILL.md": guide,
		}, nil},
		{"two of one name", "gemini", files{
			".agents/skills/s/SKILL.md": skill("s"),
			".gemini/skills/s/SKILL.md": "---\nname: s\ndescription: Another.\n---\n" + guide,
		}, []string{".gemini/skills/s/SKILL.md:0 warning shadowed gemini"}},
		{"a single file", "claude", files{".claude/skills/s.md": skill("s"), ".claude/skills/notes.md": guide, ".github/skills/s.md": skill("s")},
			[]string{".claude/skills/s.md:1 warning invalid-skill"}},
		{"a name in the wrong case", "", files{".claude/skills/s/skill.md": skill("s")},
			[]string{".claude/skills/s/skill.md:0 warning invalid-skill"}},
		{"no front matter", "", files{file: guide}, []string{file + ":1 warning invalid-skill"}},
		{"front matter that is never closed", "", files{file: "---\nname: s\n"}, []string{file + ":1 error invalid-skill"}},
		{"not YAML", "", files{file: "---\nname: s\ndescription: Use: now\n---\n"}, []string{file + ":3 warning invalid-skill"}},
		{"a long description", "", files{file: "---\nname: s\ndescription: " + strings.Repeat("é", 1025) + "\n---\n"},
			[]string{file + ":3 warning invalid-skill"}},
		{"one finding for all links", "codex", files{".agents/skills/s/SKILL.md": guide, ".claude/skills": "-> ../.agents/skills"},
			[]string{".agents/skills/s/SKILL.md:1 error invalid-skill"}},
	})
}

func TestDrift(t *testing.T) {
	changed := strings.Replace(guide, "whole cents", "decimals", 1)
	checkLayouts(t, []layout{
		{"a changed line", "", files{"AGENTS.md": guide, "CLAUDE.md": changed}, []string{"CLAUDE.md:5 warning drift claude"}},
		{"an added line", "", files{"CLAUDE.md": guide, "GEMINI.md": guide + "Never push.\n"}, []string{"GEMINI.md:7 warning drift gemini"}},
		{"skills", "", files{".agents/skills/s/SKILL.md": skill("s") + guide, ".claude/skills/s/SKILL.md": skill("s") + changed},
			[]string{".claude/skills/s/SKILL.md:10 warning drift claude"}},
		{"a skill's script", "", files{
			".agents/skills/s/SKILL.md": skill("s"), ".agents/skills/s/run.sh": "make all",
			".claude/skills/s/SKILL.md": skill("s"), ".claude/skills/s/run.sh": "make test",
		}, []string{".claude/skills/s/run.sh:0 warning drift claude"}},
		{"rules", "", files{".claude/rules/style.md": guide, ".cursor/rules/style.mdc": "---\nalwaysApply: true\n---\n" + changed},
			[]string{".cursor/rules/style.mdc:8 warning drift cursor"}},
	})
}

func TestImportsAndLinks(t *testing.T) {
	checkLayouts(t, []layout{
		{"a missing import", "", files{"CLAUDE.md": "Hello.\nSee @docs/style.md."}, []string{"CLAUDE.md:2 error broken-import"}},
		{"shown as code first", "", files{"CLAUDE.md": "Write `@gone.md`.\n@gone.md"}, []string{"CLAUDE.md:2 error broken-import"}},
		{"an import from the wrong folder", "", files{".claude/CLAUDE.md": "@docs/a.md", "docs/a.md": guide},
			[]string{".claude/CLAUDE.md:1 error broken-import"}},
		{"words that are no imports", "", files{
			".gitignore": "private.md\n",
			"CLAUDE.md": "Ask @ann or ann@shop.md. Use @types/node, @scope/pkg.js, @app.route and @/lib/x.ts.\n" +
				"`@gone.md` <!-- @gone.md --> @~/mine.md @../outside.md @private.md @path/to/file.md @DOCS.MD\n```\n@gone.md\n```\n",
			"docs.md": guide,
		}, nil},
		{"a link to nothing", "", files{"CLAUDE.md": "-> AGENT.md"}, []string{"CLAUDE.md:0 error broken-link"}},
		{"a folder that links to nothing", "", files{".claude/skills": "-> ../skills"}, []string{".claude/skills:0 error broken-link"}},
		{"a link out of the repository", "", files{"CLAUDE.md": "-> ../CLAUDE.md"}, []string{"CLAUDE.md:0 error broken-link"}},
		{"a link to what is installed later", "", files{".gitignore": "vendor/\n", "CLAUDE.md": "-> vendor/x/CLAUDE.md"}, nil},
		{"a Markdown link", "", files{"CLAUDE.md": "Hello.\n[Style](docs/style.md#names)"}, []string{"CLAUDE.md:2 warning broken-link"}},
		{"sound Markdown links", "", files{
			"api/CLAUDE.md": "[a](../a%20b.md) [b](a%20b.md) [c](https://example.com/x.md) [d](#x) [e](url) `[f](gone.md)` [g](/site/g.md)",
			"a b.md":        guide,
		}, nil},
	})
}

func TestRules(t *testing.T) {
	const file = ".claude/rules/r.md"
	rule := func(globs string) files {
		return files{file: "---\npaths: " + globs + "\n---\nBe brief.\n", "src/api/a.ts": "", ".gitignore": "dist/\n"}
	}
	checkLayouts(t, []layout{
		{"matches", "", rule(`["src/**/*.{ts,tsx}", "**/*.jsx", "!src/old/**"]`), nil},
		{"matches at any depth", "", rule(`"*.ts"`), nil},
		{"matches a folder", "", rule(`./src/api/`), nil},
		{"matches what is built", "", rule(`"dist/**"`), nil},
		{"matches nothing", "", rule(`"**/*.py"`), []string{file + ":2 warning unmatched-glob"}},
		{"one folder is gone", "", rule("\n- src/api/**\n- src/web/**"), []string{file + ":4 warning unmatched-glob"}},
		{"malformed", "", rule(`"src/[a"`), []string{file + ":2 error invalid-rule"}},
		{"never closed", "", files{file: "---\npaths: src\nBe brief.\n"}, []string{file + ":1 error invalid-rule"}},
		{"instructions that a config lists", "", files{
			"opencode.json": `{"instructions": ["docs/*.md", "./docs/a.md", "mine.md", "~/x.md", "https://example.com/x.md",` + "\n" + `"docs/gone.md"]}`,
			"docs/a.md":     guide,
			".gitignore":    "mine.md\n",
		}, []string{"opencode.json:2 warning unmatched-glob opencode"}},
		{"a line of dashes", "", files{file: "---\nBe brief.\n"}, nil},
		{"a name that is not read", "", files{".cursor/rules/a.md": guide, ".cursor/rules/README.md": otherGuide},
			[]string{".cursor/rules/a.md:0 warning invalid-rule cursor"}},
	})
}

func TestServers(t *testing.T) {
	server := func(entry string) files {
		return files{
			".mcp.json":      `{"mcpServers": {"s":` + "\n{" + entry + "}}}",
			".gitignore":     "build/\n",
			"installed/node": "#!/bin/sh\n",
			"bin/run":        "#!/bin/sh\ntouch ran\n",
			"bin/plain":      "",
		}
	}
	checkLayouts(t, []layout{
		{"on the path", "", server(`"command": "node"`), nil},
		{"in the repository", "", server(`"command": "./bin/run"`), nil},
		{"yet to be built", "", server(`"command": "build/run"`), nil},
		{"by a variable", "", server(`"command": "${TOOLS}/run"`), nil},
		{"switched off", "", server(`"command": "./gone", "disabled": true`), nil},
		{"coord itself", "", server(`"command": "coord", "args": ["mcp"]`), nil},
		{"missing from the repository", "", server(`"command": "./bin/gone"`), []string{".mcp.json:2 error missing-command claude"}},
		{"not executable", "", server(`"command": "bin/plain"`), []string{".mcp.json:2 error missing-command claude"}},
		{"not installed here", "", server(`"command": "uvx"`), []string{".mcp.json:2 warning missing-command claude"}},
		{"a script", "", server(`"command": "node", "args": ["bin/run", "out.js"]`), nil},
		{"a script that is yet to be built", "", server(`"command": "node", "args": ["build/main.js"]`), nil},
		{"a missing script", "", server(`"command": "node", "args": ["./bin/gone.js"]`), []string{".mcp.json:2 warning missing-command claude"}},
		{"no command", "", server(`"args": []`), []string{".mcp.json:1 error invalid-config claude"}},
		{"not JSON", "", server(`"command"`), []string{".mcp.json:2 error invalid-config"}},
	})
}

func TestSettings(t *testing.T) {
	faulty := func(settings string) files {
		return files{".coord.toml": settings, "CLAUDE.md": "@gone.md", "vendor/x/CLAUDE.md": "a\u200bb"}
	}
	checkLayouts(t, []layout{
		{"a rule is off", "", faulty("[lint]\ndisable = ['hidden-characters']"), []string{"CLAUDE.md:1 error broken-import"}},
		{"as Windows saves it", "", faulty("\ufeff[Lint]\r\nDisable = ['Hidden-Characters', 'broken-import']\r\n"), nil},
		{"a folder is left out", "", faulty("[lint]\nexclude = 'vendor/'"), []string{"CLAUDE.md:1 error broken-import"}},
		{"a lower limit", "", files{".coord.toml": "lint.max_tokens = 5", "CLAUDE.md": guide}, []string{"CLAUDE.md:0 warning token-cost claude"}},
		{"no TOML", "", files{".coord.toml": "[lint\n"}, []string{".coord.toml:1 error invalid-config"}},
	})

	for settings, want := range map[string]string{
		"[lint]\ndisable = ['drif']": "cut-off, drift, ",
		"[lint]\ndrift = false":      `disable = ["RULE"]`,
		"[lint]\ndisable = [1]":      "texts in quotes",
		"[lint]\nclients = ['vim']":  "claude, codex",
		"[lint]\nexclude = ['[']":    "no glob",
		"[lint]\nmax_tokens = '5'":   "whole number",
		"lint = false":               "must be a table",
	} {
		_, opts := newCheckout(t, "", files{".coord.toml": settings})
		if _, err := Run(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", settings, err, want)
		}
	}
}

func TestTheHomeFolderMakesNoDifference(t *testing.T) {
	env, opts := newCheckout(t, "gemini", files{"AGENTS.md": guide})
	env.Write(env.Home+"/.gemini/settings.json", `{"context": {"fileName": "AGENTS.md"}}`)
	env.Write(env.Home+"/.claude/CLAUDE.md", "\u202e")
	report, err := Run(t.Context(), opts)
	must(t, err)
	if diff := cmp.Diff([]string{"AGENTS.md:0 warning unseen-instructions gemini"}, outline(report)); diff != "" {
		t.Error(diff)
	}
}

func TestEveryRuleIsInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/lint.md")
	must(t, err)
	for _, r := range rules {
		if !strings.Contains(string(manual), fmt.Sprintf("| `%s` | %s", r.name, r.severity)) {
			t.Errorf("docs/lint.md has no row for the %s %s", r.severity, r.name)
		}
	}
}
