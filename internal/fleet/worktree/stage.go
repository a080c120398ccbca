package worktree

// This file decides which of a worktree's files go into a commit that coord makes.

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// stageAll stages all that git does not ignore, with three exceptions:
//
//   - Nested repositories, which it returns. Git would stage only a pointer to each, and refuses
//     one that has no commit.
//   - Files that were copied in from the main checkout. They can be secrets, and the agent may have
//     removed the rule that ignored them.
//   - Submodules that could not follow a merge. See [submodulesBehind].
func stageAll(ctx context.Context, g git.Runner) (nested []string, _ error) {
	if err := unhideChanges(ctx, g); err != nil {
		return nil, err
	}
	untracked, err := untrackedFiles(ctx, g)
	if err != nil {
		return nil, err
	}
	for _, path := range untracked {
		if path, isRepository := strings.CutSuffix(path, "/"); isRepository {
			nested = append(nested, path)
		}
	}
	behind, err := submodulesBehind(ctx, g)
	if err != nil {
		return nil, err
	}

	pathspecs := []string{"."}
	for _, path := range slices.Concat(nested, Copied(g.Dir(), untracked), behind) {
		pathspecs = append(pathspecs, ":(exclude,literal)"+path)
	}
	_, err = g.WithStdin(pathspecs, "\x00").Run(ctx, "add", "--all", "--pathspec-from-file=-", "--pathspec-file-nul")
	return nested, err
}

// untrackedFiles leaves out what git ignores. A nested repository is one path, which ends in a slash.
func untrackedFiles(ctx context.Context, g git.Runner) ([]string, error) {
	return g.Items(ctx, "ls-files", "-z", "--others", "--exclude-standard")
}

// hiddenFiles returns the files on disk that have the bit assume-unchanged or skip-worktree,
// which makes git overlook changes to them.
func hiddenFiles(ctx context.Context, g git.Runner) ([]string, error) {
	out, err := g.Run(ctx, "ls-files", "-z", "-v")
	var hidden []string
	for item := range strings.SplitSeq(out, "\x00") {
		tag, path, _ := strings.Cut(item, " ")
		isHidden := tag == "h" || tag == "S" || tag == "s"
		if isHidden && exists(filepath.Join(g.Dir(), path)) {
			hidden = append(hidden, path)
		}
	}
	return hidden, err
}

// unhideChanges clears the bits of the [hiddenFiles]. Files that are not on disk keep their bits,
// or a sparse checkout would look like a mass deletion.
func unhideChanges(ctx context.Context, g git.Runner) error {
	hidden, err := hiddenFiles(ctx, g)
	if err != nil || len(hidden) == 0 {
		return err
	}

	// One call heeds only one of the two flags.
	for _, flag := range []string{"--no-assume-unchanged", "--no-skip-worktree"} {
		if _, err := g.WithStdin(hidden, "\x00").Run(ctx, "update-index", flag, "-z", "--stdin"); err != nil {
			return err
		}
	}
	return nil
}

// HasSubmodules reports whether a checkout declares any.
func HasSubmodules(checkout string) bool { return exists(filepath.Join(checkout, ".gitmodules")) }

// submodulesBehind returns the submodules whose repository lacks the commit that the index has for them,
// as after a merge. Git takes that for a change back to the older commit, which nobody has made.
func submodulesBehind(ctx context.Context, g git.Runner) ([]string, error) {
	if !HasSubmodules(g.Dir()) {
		return nil, nil
	}
	entries, err := g.Index(ctx)

	var behind []string
	for _, entry := range entries {
		if !entry.IsSubmodule() || entry.IsUnmerged() {
			continue
		}
		dir := filepath.Join(g.Dir(), entry.Path)
		gitDir := workspace.GitDirOf(dir)
		if gitDir != "" && g.At(gitDir, dir).ResolveCommit(ctx, entry.ID) == "" {
			behind = append(behind, entry.Path)
		}
	}
	return behind, err
}
