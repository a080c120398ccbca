package scan_test

import (
	"fmt"
	"slices"
	"testing"
)

const (
	geminiUser    = "~/.gemini/settings.json"
	geminiProject = ".gemini/settings.json"
)

func TestGeminiCLIsInstructions(t *testing.T) {
	const named = `{"context": {"fileName": "TEAM.md"}}`
	runStartCases(t, "gemini", map[string]startCase{
		"another name counts in every folder, beside the usual one": {
			files: []string{geminiUser, named, "GEMINI.md", "", "TEAM.md", "", "api/TEAM.md", "", "web/TEAM.md", "", "~/.gemini/TEAM.md", ""},
			dir:   "api",
			want:  []string{"GEMINI.md", "TEAM.md", "api/TEAM.md", "~/.gemini/TEAM.md"},
		},
		"the root's settings do not reach a subfolder": {files: []string{geminiProject, named, "TEAM.md", ""}, dir: "api"},
		"the launch folder's replace the user's": {
			files: []string{geminiUser, named, "api/" + geminiProject, `{"context": {"fileName": ["A.md"]}}`, "TEAM.md", "", "A.md", ""},
			dir:   "api",
			want:  []string{"A.md"},
		},
		"the old key does nothing": {files: []string{geminiProject, `{"contextFileName": "TEAM.md"}`, "TEAM.md", ""}},
		"an included folder": {
			files: []string{geminiProject, `{"context": {"includeDirectories": ["web"]}}`, "web/GEMINI.md", "", "api/GEMINI.md", ""},
			want:  []string{"web/GEMINI.md"},
		},
		"no folder outside a repository that names it": {
			files: []string{geminiProject, `{"context": {"includeDirectories": ["~/diary"]}}`, "~/diary/GEMINI.md", ""},
		},
		"no file outside a repository that names it": {
			files: []string{geminiProject, `{"context": {"fileName": ["../diary.md", "$HOME/diary.md"]}}`, "~/diary.md", ""},
		},
		"another boundary": {
			files: []string{geminiUser, `{"context": {"memoryBoundaryMarkers": ["go.mod"]}}`, "GEMINI.md", "", "a/go.mod", "", "a/GEMINI.md", ""},
			dir:   "a/b",
			want:  []string{"a/GEMINI.md"},
		},
		"the launch folder's memory": {
			files: []string{
				"~/.gemini/projects.json", `{"projects": {"$REPO": "one", "$REPO/api": "two"}}`,
				"~/.gemini/tmp/one/memory/MEMORY.md", "", "~/.gemini/tmp/two/memory/MEMORY.md", "", "~/.gemini/tmp/two/memory/GEMINI.md", "",
			},
			dir:  "api",
			want: []string{"~/.gemini/tmp/two/memory/MEMORY.md"},
		},
		"a moved home": {
			files: []string{
				"~/.gemini/GEMINI.md", "", "~/.agents/skills/a/SKILL.md", described("a"),
				"~/work/.gemini/GEMINI.md", "", "~/work/.agents/skills/b/SKILL.md", described("b"),
			},
			env:  "GEMINI_CLI_HOME=$HOME/work",
			want: []string{"~/work/.gemini/GEMINI.md", "~/work/.agents/skills/b"},
		},
		"an administrator has the last word": {
			files: []string{"~/admin/s.json", named, geminiProject, `{"context": {"fileName": "A.md"}}`, "TEAM.md", "", "A.md", ""},
			env:   "GEMINI_CLI_SYSTEM_SETTINGS_PATH=$HOME/admin/s.json",
			want:  []string{"TEAM.md"},
		},
	})
}

func TestGeminiCLIsImports(t *testing.T) {
	chain := []string{"GEMINI.md", "@n1.md"}
	reached := []string{"GEMINI.md"}
	for i := 1; i <= 7; i++ {
		chain = append(chain, fmt.Sprintf("n%d.md", i), fmt.Sprintf("@n%d.md", i+1))
		reached = append(reached, fmt.Sprintf("n%d.md", i))
	}
	// The marker keeps a .git above the test's folders from making a project of them.
	const ownMarker = `{"context": {"memoryBoundaryMarkers": [".top"]}}`
	fromHome := []string{geminiUser, ownMarker, "~/.gemini/GEMINI.md", "@a/a.md @../c.md", "~/.gemini/a/a.md", "@../b.md", "~/.gemini/b.md", "", "~/c.md", ""}

	runStartCases(t, "gemini", map[string]startCase{
		"its own syntax": {
			files: []string{"GEMINI.md", "<!-- @a.md -->\n\n    @b.md\n\n(@c.md) @d.md. `@e.md`", "a.md", "", "b.md", "", "c.md", "", "d.md", "", "e.md", ""},
			want:  []string{"GEMINI.md", "a.md", "b.md"},
		},
		"five hops": {files: chain, want: reached[:6]},
		"any number in the flat format": {
			files: slices.Concat(chain, []string{geminiProject, `{"context": {"importFormat": "flat"}}`}),
			want:  reached,
		},
		"the user's stay in their folder": {files: fromHome, want: []string{"~/.gemini/GEMINI.md", "~/.gemini/a/a.md", "~/.gemini/b.md"}},
		"or in a repository around it": {
			files: []string{"~/.git/HEAD", "", "~/.gemini/GEMINI.md", "@../c.md", "~/c.md", ""},
			want:  []string{"~/.gemini/GEMINI.md", "~/c.md"},
		},
	})
}

func TestGeminiCLIsSkillsSubagentsAndServers(t *testing.T) {
	const servers = `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}, "c": {"command": "c"}, "d": {"command": "d"}}`
	runStartCases(t, "gemini", map[string]startCase{
		"one of each name": {
			files: []string{
				"~/.agents/skills/a/SKILL.md", described("a"), "api/.gemini/skills/a/SKILL.md", described("a"), ".agents/skills/a/SKILL.md", described("a"),
				"~/.gemini/agents/1.md", described("r"), "api/.gemini/agents/2.md", described("r"),
			},
			dir:  "api",
			want: []string{"api/.gemini/skills/a", "api/.gemini/agents/2.md"},
		},
		"skills that it leaves out": {
			files: []string{
				geminiUser, `{"skills": {"disabled": ["A"]}}`, geminiProject, `{"skills": {"disabled": ["b"]}}`,
				".agents/skills/a/SKILL.md", described("a"), ".agents/skills/b/SKILL.md", described("b"), ".agents/skills/c/SKILL.md", described("c"),
				".agents/skills/d/SKILL.md", "---\ndescription: d\n---\n", ".agents/skills/team/e/SKILL.md", described("e"),
			},
			want: []string{".agents/skills/c"},
		},
		"subagents that it leaves out": {
			files: []string{
				geminiUser, `{"agents": {"overrides": {"a": {"enabled": false}}}}`,
				".gemini/agents/a.md", described("a"), ".gemini/agents/_b.md", described("b"), ".gemini/agents/c.md", described("C"),
				".gemini/agents/d.md", described("d", "color: red"), ".gemini/agents/e.md", "-> ../../e.md", "e.md", described("e"),
				".gemini/agents/f.md", described("f", "max_turns: 3"),
			},
			want: []string{".gemini/agents/f.md"},
		},
		"none of either": {
			files: []string{
				geminiUser, `{"skills": {"enabled": false}, "experimental": {"enableAgents": false}}`,
				".agents/skills/a/SKILL.md", described("a"), ".gemini/agents/a.md", described("a"),
			},
		},
		"servers that are switched off": {
			files: []string{
				geminiProject, servers + `, "mcp": {"allowed": ["a", "b", "c", "d"]}}`,
				geminiUser, `{"mcp": {"excluded": ["a"], "allowed": ["a", "c", "d"]}}`,
				"~/.gemini/mcp-server-enablement.json", `{"c": {"enabled": false}}`,
			},
			want: []string{geminiProject + ": a", geminiProject + ": b", geminiProject + ": c"},
		},
	})
}

func TestGeminiCLIsExtensions(t *testing.T) {
	const dir = "~/.gemini/extensions/"
	files := []string{
		dir + "x/gemini-extension.json", `{"name": "one", "version": "1", "contextFileName": ["A.md", "../B.md"]}`,
		dir + "x/A.md", "", dir + "B.md", "", dir + "x/GEMINI.md", "",
		dir + "x/skills/s/SKILL.md", described("s"), dir + "x/agents/a.md", described("a"),
		dir + "y/.gemini-extension-install.json", `{"type": "link", "source": "$HOME/src"}`,
		"~/src/gemini-extension.json", `{"name": "two", "version": "1"}`, "~/src/GEMINI.md", "",
		dir + "x/skills/both/SKILL.md", described("both"), "~/src/skills/both/SKILL.md", described("both"),
		dir + "extension-enablement.json", `{"one": {"overrides": ["!$REPO/*", "$REPO/api/*"]}}`,
	}
	runStartCases(t, "gemini", map[string]startCase{
		"off in one folder": {files: files, want: []string{"~/src/GEMINI.md", "~/src/skills/both"}},
		"on below another": {
			files: files,
			dir:   "api/v1",
			want:  []string{"~/src/GEMINI.md", "~/src/skills/both", dir + "x/A.md", dir + "x/skills/s", dir + "x/agents/a.md"},
		},
	})
}
