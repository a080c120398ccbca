package settings

// The table [land] counts only in the main checkout, since an agent can edit the file in its own worktree.

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/text/textfile"
	"github.com/agentcoord/coord/proto/errcode"
)

// MainBranch returns the branch that a repository's main checkout is on, or that the HEAD of a bare
// repository names. It is empty if there is none. It runs git only if the refs are in a reftable.
func MainBranch(ctx context.Context, repository string) string {
	return headBranch(ctx, workspace.SharedGitDir(repository))
}

// headBranch is [MainBranch] for any git folder, also that of a worktree.
func headBranch(ctx context.Context, gitDir string) string {
	switch {
	case gitDir == "":
		return ""
	case workspace.UsesReftable(workspace.CommonDir(gitDir)):
		branch, _ := gitIn(gitDir).Run(ctx, "branch", "--show-current") // On failure, there is none.
		return branch
	}
	return workspace.HeadBranch(gitDir)
}

// MainCheckout returns the checkout whose settings count for a repository. For a bare one, that is
// the worktree on its HEAD's branch, and empty if there is none.
func MainCheckout(ctx context.Context, repository string) string {
	if !workspace.HasNoMainCheckout(repository) {
		return workspace.RepositoryOf(repository)
	}
	branch := MainBranch(ctx, repository)
	if branch == "" {
		return ""
	}
	for _, worktree := range workspace.Worktrees(workspace.SharedGitDir(repository)) {
		if headBranch(ctx, workspace.GitDirOf(worktree)) == branch {
			return worktree
		}
	}
	return ""
}

// readMainFile returns the text of the settings that count for a repository, and where they are.
func readMainFile(ctx context.Context, repository string) (source, text string, err error) {
	if checkout := MainCheckout(ctx, repository); checkout != "" {
		source = filepath.Join(checkout, FileName)
		text, err = readFile(source)
		return source, text, err
	}

	gitDir := workspace.SharedGitDir(repository)
	source = FileName + " in the HEAD commit of " + gitDir
	text, err = readCommitted(ctx, gitIn(gitDir), "HEAD", FileName)
	if err != nil {
		return source, "", errcode.Invalid.Errorf("cannot read %s: %w", source, err)
	}
	return source, text, nil
}

// readCommitted returns a file as a revision has it, or "" if that has none.
func readCommitted(ctx context.Context, g git.Runner, revision, path string) (string, error) {
	name := revision + ":" + path
	found, err := g.WithStdin([]string{name}, "\n").Run(ctx, "cat-file", "--batch-check=%(objectsize)")
	if err != nil || found == name+" missing" {
		return "", err
	}
	if size, err := strconv.Atoi(found); err != nil || size > maxFileBytes {
		return "", fmt.Errorf("it is over the limit of %d bytes", maxFileBytes)
	}
	data, err := g.Output(ctx, "cat-file", "blob", name)
	if err != nil {
		return "", err
	}
	return textfile.Decode(data)
}

// gitIn returns a runner for questions that need no filter, and so no caller's environment.
func gitIn(gitDir string) git.Runner {
	env := proc.EnvOf(os.Environ()...).Without("GIT_WORK_TREE", "GIT_COMMON_DIR")
	return git.ForCaller(env, gitDir).WithEnv("GIT_DIR=" + gitDir)
}

// HasOtherLand reports whether a checkout's own file has a table [land] that differs from the one that counts.
func HasOtherLand(checkout string, counted Land) bool {
	text, err := readFile(filepath.Join(checkout, FileName))
	if err != nil {
		return false
	}
	own, err := parseLand(text)
	return err == nil && own.NeedsTrust() && own.entry() != counted.entry()
}
