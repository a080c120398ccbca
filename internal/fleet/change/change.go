// Package change has the git rules that recording, landing and forecasting work share.
//
// A change is the difference between two commits, its base and its commit. It lands as one new
// commit, so git does not see its own commit as merged. A later merge of the target into the
// author's branch would then meet the same lines twice, and call that a conflict. So each target
// has a record of what has landed on it: a commit, under refs/coord/landed/, whose ancestors are
// the commits of all those changes. [Repo.View] joins the target with that record, and a merge
// with the view counts landed work as merged.
package change

import (
	"context"
	"net/url"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/proto/errcode"
)

// Repo is a repository, seen from one of its checkouts.
type Repo struct {
	// Git takes no optional lock, and its commits have coord's identity, not the user's.
	Git git.Runner
	// AsUser is the same git with the user's identity.
	AsUser git.Runner
}

// Open returns the repository of a checkout, with the git and the settings of a caller's
// environment. It fails if that git is too old.
func Open(ctx context.Context, env proc.Env, checkout string) (Repo, error) {
	// Inside a git hook, these would lead to another repository or index.
	env = env.Without("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
	asUser := git.ForCaller(env, checkout).WithEnv("GIT_OPTIONAL_LOCKS=0")
	repo := Repo{Git: asUser.WithIdentity("coord", "coord@coord.invalid"), AsUser: asUser}
	return repo, asUser.CheckVersion(ctx)
}

// TaskRefs returns the updates that keep the commits of a task's work alive.
func TaskRefs(taskID, base, commit string) []git.RefUpdate {
	prefix := "refs/coord/tasks/" + taskID
	return []git.RefUpdate{
		{Name: prefix + "/base", ID: base},
		{Name: prefix + "/commit", ID: commit, Since: base},
	}
}

// A Target is a branch that work lands on, at one moment.
type Target struct {
	Branch string
	Tip    string
	// Landed is the record of what has landed on it. It is empty if nothing has.
	Landed string
}

// Ref returns the full name of the branch.
func (t Target) Ref() string { return "refs/heads/" + t.Branch }

// landedRefs holds the records of landings.
const landedRefs = "refs/coord/landed/"

// landedRef has no slash from the branch's name, since a ref cannot be below another.
func (t Target) landedRef() string { return landedRefs + url.PathEscape(t.Branch) }

// Target reads a branch. It fails with NotFound if that has no commit.
func (r Repo) Target(ctx context.Context, branch string) (Target, error) {
	t := Target{Branch: branch}
	refs, err := r.Git.Refs(ctx, t.Ref(), landedRefs)
	if err != nil {
		return t, err
	}
	records := map[string]string{}
	for _, ref := range refs {
		switch {
		case ref.Name == t.Ref():
			t.Tip = ref.ID
		case strings.HasPrefix(ref.Name, landedRefs):
			records[ref.Name] = ref.ID
		}
	}
	if t.Tip == "" {
		return t, errcode.NotFound.Errorf("the repository has no branch %.80q with a commit", branch)
	}
	t.Landed = r.recordOf(ctx, t, records)
	return t, nil
}

// recordOf picks a target's record of landings from all, which are by the name of their ref.
// A branch that has been renamed goes on with the record of its former name.
func (r Repo) recordOf(ctx context.Context, t Target, all map[string]string) string {
	if own := all[t.landedRef()]; own != "" || len(all) == 0 {
		return own
	}
	for _, name := range r.Git.FormerNames(ctx, t.Branch) {
		record := all[Target{Branch: name}.landedRef()]
		if record != "" && r.Git.BranchTip(ctx, name) == "" {
			return record
		}
	}
	return ""
}

// View returns a commit that has the target's files, and counts as having merged all that has
// landed on it, and the commits in also.
func (r Repo) View(ctx context.Context, t Target, also ...string) (string, error) {
	if t.Landed == "" && len(also) == 0 {
		return t.Tip, nil
	}
	parents := append([]string{t.Tip, t.Landed}, also...)
	return r.Git.CommitTree(ctx, t.Tip+"^{tree}", "Count landed work as merged", parents...)
}

// RecordLanding returns the update which records that the work at commit has landed on t as landed.
func (r Repo) RecordLanding(ctx context.Context, t Target, landed, commit string) (git.RefUpdate, error) {
	record, err := r.Git.CommitTree(ctx, landed+"^{tree}", "Record a landing", t.Landed, landed, commit)
	return git.RefUpdate{Name: t.landedRef(), ID: record}, err
}

// Apply merges the change from base to commit into the files of onto, as git cherry-pick would.
// Base must be an ancestor of commit.
func (r Repo) Apply(ctx context.Context, onto, base, commit string) (git.Merge, error) {
	// Before git 2.40, merge-tree takes no base. It finds this one, as the only parent of ours.
	ours, err := r.Git.CommitTree(ctx, onto+"^{tree}", "Apply a change", base)
	if err != nil {
		return git.Merge{}, err
	}
	return r.Git.MergeTree(ctx, ours, commit)
}

// Files returns the paths that differ between two commits or trees. A rename gives both of its paths.
func (r Repo) Files(ctx context.Context, base, commit string) ([]string, error) {
	changes, err := r.Git.DiffTrees(ctx, base, commit)
	var paths []string
	for _, change := range changes {
		paths = append(paths, change.Path)
	}
	return paths, err
}

// Printable returns paths as the API needs them. A file's name can be any bytes, and a string has to be UTF-8.
func Printable(paths []string) []string {
	printable := make([]string, len(paths))
	for i, path := range paths {
		printable[i] = strings.ToValidUTF8(path, "\uFFFD")
	}
	return printable
}
