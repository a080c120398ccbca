package git

// This file has the questions about commits, refs and the index that a [Runner] answers.

import (
	"context"
	"slices"
	"strings"
)

// ResolveCommit returns the id of the commit that a revision names, or "" if it names none.
func (r Runner) ResolveCommit(ctx context.Context, revision string) string {
	commit, _ := r.Run(ctx, "rev-parse", "--verify", "--quiet", revision+"^{commit}")
	return commit
}

// ResolveCommits returns the ids of the commits that revisions name, sorted and each
// once. It skips the revisions that name no commit.
func (r Runner) ResolveCommits(ctx context.Context, revisions []string) ([]string, error) {
	var queries []string
	for _, revision := range sortedSet(revisions) {
		queries = append(queries, revision+"^{commit}")
	}

	// A partial clone would ask its remote for each id that it does not have.
	r = r.WithEnv("GIT_NO_LAZY_FETCH=1").WithStdin(queries, "\n")
	answers, err := r.Lines(ctx, "cat-file", "--batch-check=%(objecttype) %(objectname)")

	var commits []string
	for _, answer := range answers {
		if id, ok := strings.CutPrefix(answer, "commit "); ok {
			commits = append(commits, id)
		}
	}
	return sortedSet(commits), err
}

func sortedSet(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// BranchTip returns the last commit of a branch, or "" if there is no such branch.
func (r Runner) BranchTip(ctx context.Context, branch string) string {
	return r.ResolveCommit(ctx, "refs/heads/"+branch)
}

// IsAncestor reports whether commit is tip, or is in its history. It reports false if git fails.
func (r Runner) IsAncestor(ctx context.Context, commit, tip string) bool {
	_, err := r.Run(ctx, "merge-base", "--is-ancestor", commit, tip)
	return err == nil
}

// CheckoutOf returns the worktree that has a branch checked out, or "".
func (r Runner) CheckoutOf(ctx context.Context, branch string) (string, error) {
	return r.Run(ctx, "for-each-ref", "--format=%(worktreepath)", "refs/heads/"+branch)
}

// RevList returns the lines that rev-list prints, with flags, for the commits that are in
// the history of tips and not in that of excluded.
func (r Runner) RevList(ctx context.Context, tips, excluded []string, flags ...string) ([]string, error) {
	revisions := slices.Clone(tips)
	for _, id := range excluded {
		revisions = append(revisions, "^"+id)
	}

	// A replace ref can make a history seem longer than it is.
	r = r.WithEnv("GIT_NO_REPLACE_OBJECTS=1").WithStdin(revisions, "\n")
	return r.Lines(ctx, slices.Concat([]string{"rev-list"}, flags, []string{"--stdin"})...)
}

// Reflog returns the commits that a ref has pointed to, the latest first.
func (r Runner) Reflog(ctx context.Context, ref string) []string {
	commits, _ := r.Lines(ctx, "rev-list", "--walk-reflogs", ref, "--") // It fails for a ref with no commit.
	return commits
}

// A Ref is a name for an object.
type Ref struct {
	Name string // in full, such as "refs/heads/main"
	ID   string
	Type string // "commit", "tag", "tree" or "blob"
}

// Refs returns the refs below the prefixes, or all refs if no prefix is given.
func (r Runner) Refs(ctx context.Context, prefixes ...string) ([]Ref, error) {
	args := append([]string{"for-each-ref", "--format=%(objectname) %(objecttype) %(refname)"}, prefixes...)
	lines, err := r.Lines(ctx, args...)

	refs := make([]Ref, len(lines))
	for i, line := range lines {
		id, rest, _ := strings.Cut(line, " ")
		objectType, name, _ := strings.Cut(rest, " ")
		refs[i] = Ref{Name: name, ID: id, Type: objectType}
	}
	return refs, err
}

// An IndexEntry is a path in an index.
type IndexEntry struct {
	Mode string // in octal, as git prints it
	ID   string
	// Stage is "0", or for a path with a conflict "1" (base), "2" (ours) or "3" (theirs).
	Stage string
	Path  string
}

// IsSubmodule reports whether the entry pins a commit of another repository.
func (e IndexEntry) IsSubmodule() bool { return e.Mode == submoduleMode }

// IsUnmerged reports whether the entry is one side of a conflict.
func (e IndexEntry) IsUnmerged() bool { return e.Stage != "0" }

// Index returns the entries of the index.
func (r Runner) Index(ctx context.Context) ([]IndexEntry, error) {
	items, err := r.Items(ctx, "ls-files", "-z", "--stage")

	entries := make([]IndexEntry, len(items))
	for i, item := range items {
		fields, path, _ := strings.Cut(item, "\t")
		mode, rest, _ := strings.Cut(fields, " ")
		id, stage, _ := strings.Cut(rest, " ")
		entries[i] = IndexEntry{Mode: mode, ID: id, Stage: stage, Path: path}
	}
	return entries, err
}
