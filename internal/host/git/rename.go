package git

import (
	"context"
	"slices"
	"strings"
)

// renameEntry starts the entry that `git branch -m` adds to a branch's reflog. Git does not translate it.
const renameEntry = "Branch: renamed refs/heads/"

// CurrentName returns the name that a branch has now, according to the reflogs. That is the given
// name if it still exists, or if there is not exactly one branch that had it, or if git fails.
func (r Runner) CurrentName(ctx context.Context, branch string) string {
	if r.BranchTip(ctx, branch) != "" {
		return branch
	}
	entries, _ := r.Lines(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%gD", "--fixed-strings",
		"--grep-reflog="+renameEntry+branch+" to ", "--branches", "--")
	var names []string
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "@{")
		names = append(names, strings.TrimPrefix(name, "refs/heads/"))
	}
	slices.Sort(names)
	if names = slices.Compact(names); len(names) != 1 {
		return branch
	}
	return names[0]
}

// FormerNames returns the names that a branch's reflog says it had, latest first, or none if git fails.
func (r Runner) FormerNames(ctx context.Context, branch string) []string {
	entries, _ := r.Lines(ctx, "log", "--walk-reflogs", "--no-show-signature", "--format=%gs", "--fixed-strings",
		"--grep-reflog="+renameEntry, "refs/heads/"+branch, "--")
	var names []string
	for _, entry := range entries {
		if rename, ok := strings.CutPrefix(entry, renameEntry); ok {
			name, _, _ := strings.Cut(rename, " ")
			names = append(names, name)
		}
	}
	return names
}
