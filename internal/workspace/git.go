package workspace

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Checkouts lists the workspace's checkouts that exist now: for each of its
// repositories, the main one and then its worktrees. The first is the same from
// whichever folder the workspace was resolved.
func (w *Workspace) Checkouts() []string {
	roots, _ := w.Repositories()
	roots = append(roots, w.Root)
	slices.Sort(roots)
	var checkouts []string
	for _, root := range slices.Compact(roots) {
		if isFolder(root) {
			checkouts = append(checkouts, root)
			checkouts = append(checkouts, worktrees(findRepository(root).GitDir)...)
		}
	}
	return checkouts
}

// findRepository fills in the repository's paths, after gitrepository-layout(5).
func findRepository(dir string) *Workspace {
	for top := dir; ; top = filepath.Dir(top) {
		if gitDir := gitDirOf(top); gitDir != "" {
			return repositoryAt(top, gitDir)
		}
		if top != filepath.Dir(top) {
			continue
		}
		if isGitDir(dir) { // a bare repository
			return &Workspace{Root: dir, Checkout: dir, GitDir: dir}
		}
		return &Workspace{Root: dir, Checkout: dir}
	}
}

func repositoryAt(checkout, gitDir string) *Workspace {
	common := readPath(filepath.Join(gitDir, "commondir"), "")
	if common == "" {
		return &Workspace{Root: checkout, Checkout: checkout, GitDir: gitDir}
	}
	// A worktree. Its repository may be bare, and then stands for the main checkout.
	root := common
	if parent := filepath.Dir(common); gitDirOf(parent) == common {
		root = parent
	}
	return &Workspace{Root: root, Checkout: checkout, GitDir: common}
}

// gitDirOf returns the git folder of the checkout whose top is dir, if it is one.
func gitDirOf(dir string) string {
	dotGit := filepath.Join(dir, ".git")
	info, err := os.Stat(dotGit)
	if err != nil {
		return ""
	}
	gitDir := readPath(dotGit, "gitdir: ")
	if info.IsDir() {
		gitDir, _ = filepath.EvalSymlinks(dotGit)
	}
	if gitDir == "" || !isGitDir(gitDir) {
		return ""
	}
	return gitDir
}

func worktrees(gitDir string) []string {
	if gitDir == "" {
		return nil
	}
	var found []string
	entries, _ := os.ReadDir(filepath.Join(gitDir, "worktrees")) // absent until the first worktree
	for _, e := range entries {
		if dotGit := readPath(filepath.Join(gitDir, "worktrees", e.Name(), "gitdir"), ""); dotGit != "" {
			found = append(found, filepath.Dir(dotGit))
		}
	}
	slices.Sort(found)
	return found
}

// maxPointer bounds the files in which git keeps one path.
const maxPointer = 8 << 10

// readPath follows a file that holds prefix and a path, which may be relative to
// the file. It returns "" unless both exist.
func readPath(file, prefix string) string {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxPointer {
		return ""
	}
	data, _ := os.ReadFile(file)
	path, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if !ok || path == "" {
		return ""
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(file), path)
	}
	path, _ = filepath.EvalSymlinks(path)
	return path
}

func isGitDir(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, "HEAD"))
	if err != nil {
		return false
	}
	_, err = os.Stat(filepath.Join(dir, "commondir"))
	return err == nil || isFolder(filepath.Join(dir, "objects"))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
