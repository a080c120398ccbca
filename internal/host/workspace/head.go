package workspace

import (
	"path/filepath"
	"strings"
)

// SharedGitDir returns the git folder that all worktrees of a checkout's repository share. It is
// empty outside git.
func SharedGitDir(checkout string) string { return findRepository(checkout).GitDir }

// Worktrees returns the worktrees of a shared git folder that still exist, without the main checkout.
func Worktrees(gitDir string) []string { return listWorktrees(gitDir) }

// HasNoMainCheckout reports whether a checkout belongs to a bare repository.
func HasNoMainCheckout(checkout string) bool {
	w := findRepository(checkout)
	return w.GitDir != "" && (GitDirOf(w.Root) == "" || isConfiguredBare(w.GitDir))
}

// UsesReftable reports whether the repository of a shared git folder keeps its refs in tables,
// which only git can read, and not in files.
func UsesReftable(gitDir string) bool { return isFolder(filepath.Join(gitDir, "reftable")) }

// HeadBranch returns the branch that the file HEAD in a git folder names, which may have no commit
// yet. It is empty if HEAD is detached. See [UsesReftable] first.
func HeadBranch(gitDir string) string {
	head := strings.TrimRight(readSmallFile(filepath.Join(gitDir, "HEAD")), "\r\n")
	if branch, ok := strings.CutPrefix(head, "ref: refs/heads/"); ok {
		return branch
	}
	return ""
}
