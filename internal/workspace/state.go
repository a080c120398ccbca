package workspace

import (
	"path/filepath"
	"strings"
)

// Rebasing reports whether git is in the middle of a rebase in a checkout, whose
// files are then those of no branch.
func Rebasing(checkout string) bool {
	gitDir := GitDirOf(checkout)
	return gitDir != "" && (isFolder(filepath.Join(gitDir, "rebase-merge")) || isFolder(filepath.Join(gitDir, "rebase-apply")))
}

// MainCheckout returns the main checkout of the repository that a checkout
// belongs to. A bare repository has none, and the checkout stands for itself.
func MainCheckout(checkout string) string {
	if w := findRepository(checkout); !strings.Contains(readSmall(filepath.Join(w.GitDir, "config")), "\n\tbare = true\n") {
		return w.Root
	}
	return checkout
}

// RepositoryOf returns the main checkout of a checkout's repository or, if that is
// bare, the folder that stands for it.
func RepositoryOf(checkout string) string { return findRepository(checkout).Root }
