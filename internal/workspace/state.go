package workspace

import "path/filepath"

// Rebasing reports whether git is in the middle of a rebase in a checkout, whose
// files are then those of no branch.
func Rebasing(checkout string) bool {
	gitDir := gitDirOf(checkout)
	return gitDir != "" && (isFolder(filepath.Join(gitDir, "rebase-merge")) || isFolder(filepath.Join(gitDir, "rebase-apply")))
}

// MainCheckout returns the main checkout of the repository that a checkout
// belongs to. A bare repository has none, and the checkout stands for itself.
func MainCheckout(checkout string) string {
	if w := findRepository(checkout); w.Root != w.GitDir {
		return w.Root
	}
	return checkout
}
