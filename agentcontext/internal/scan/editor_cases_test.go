package scan_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A startCase is a layout with what a real editor was seen to start with there.
type startCase struct {
	// files are as for [newTree]. In them and in env, $REPO and $HOME stand for those folders.
	files []string
	// worktree, if set, is the path of a new worktree in which the editor starts.
	worktree string
	dir      string
	env      string
	// want has the source of each file that is loaded or listed, and "CONFIG: NAME" for each server
	// that the settings leave out. One that is cut has "..." at its end.
	want []string
}

// described is the text of a skill, subagent or command.
func described(name string, lines ...string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: d\n%s\n---\n", name, strings.Join(lines, "\n"))
}

func runStartCases(t *testing.T, editor string, cases map[string]startCase) {
	t.Helper()
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			got := c.run(newTree(t), editors.ForProgram(editor))
			if diff := gocmp.Diff(slices.Sorted(slices.Values(c.want)), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// run returns the sorted lines that are compared with c.want.
func (c startCase) run(tr tree, e *editors.Editor) []string {
	checkout := tr.Dir
	if c.worktree != "" {
		tr.Git("worktree", "add", "--quiet", c.worktree)
		checkout += "/" + c.worktree
	}
	expand := strings.NewReplacer("$REPO", tr.Dir, "$HOME", tr.Home).Replace
	for pair := range slices.Chunk(c.files, 2) {
		tr.write(pair[0], expand(pair[1]))
	}

	start := loadrules.Start{Editor: e, Dir: cmp.Or(c.dir, "."), Environment: strings.Fields(expand(c.env))}
	request := scan.Request{Checkout: checkout, Home: tr.Home, Environments: []editors.Environment{start.Environment}}
	result, err := scan.Scan(tr.t.Context(), request)
	tr.must(err)

	lines := describeStart(start, snapshot.New(result.Rows).Resources)
	for i, line := range lines {
		lines[i] = strings.NewReplacer(tr.Dir, "$REPO", tr.Home, "~").Replace(line)
	}
	slices.Sort(lines)
	return lines
}

func describeStart(start loadrules.Start, rows []*coordv1.Resource) []string {
	var lines []string
	for _, load := range start.View(rows) {
		switch {
		case load.Kind == snapshot.MCPConfig:
		case load.State == loadrules.Truncated:
			lines = append(lines, load.Source+"...")
		case load.State == loadrules.Loaded, load.Tokens > 0:
			lines = append(lines, load.Source)
		}
	}
	effectOn := start.Effects()
	for _, r := range rows {
		for server := range effectOn(r).GetSkippedServers() {
			lines = append(lines, r.Source+": "+server)
		}
	}
	return lines
}
