package scan

// This file says how far the links, imports and settings in each folder may lead. Those of a
// repository stay in their checkout, or a clone could have coord read any file of the user.

import (
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
)

// anywhere is the root of the user's own files, whose links and imports may lead to any place.
const anywhere = "/"

// checkoutOf returns the checkout or the main checkout if a path lies in it, and otherwise "".
// Editors that start in a worktree read some files of the main checkout too.
func (s *scanner) checkoutOf(path string) string {
	switch {
	case IsInside(s.Checkout, path):
		return s.Checkout
	case IsInside(s.search.mainCheckout, path):
		return s.search.mainCheckout
	}
	return ""
}

// homeNode returns the home folder. In a checkout, it is bound by that like any other folder.
func (s *scanner) homeNode() node {
	n := rootNode(s.Home)
	if s.checkoutOf(s.Home) == "" {
		n.root = anywhere
	}
	return n
}

// nodeAbove returns a folder above the checkout.
func (s *scanner) nodeAbove(path string) node {
	n := rootNode(path)
	if checkout := s.checkoutOf(path); checkout != "" {
		n.root = checkout
	} else if IsInside(s.Home, path) {
		n.root = s.Home
	}
	return n
}

// nodeAt returns what is at an absolute path, which the caller vouches for. Only the way from
// a checkout, the home folder or else the nearest folder that exists is watched.
func (s *scanner) nodeAt(path string) (node, bool) {
	var from node
	switch checkout := s.checkoutOf(path); {
	case checkout != "":
		from = rootNode(checkout)
	case IsInside(s.Home, path):
		from = s.homeNode()
	default:
		dir, resolved := nearestFolder(filepath.Dir(path))
		from = node{path: dir, real: resolved, root: anywhere, isDir: true}
	}
	rel, _ := filepath.Rel(from.path, path)
	return s.descend(from, rel)
}

// nearestFolder returns the longest start of an absolute path that exists, also with its links resolved.
func nearestFolder(path string) (dir, resolved string) {
	for dir = path; ; dir = filepath.Dir(dir) {
		if resolved, err := filepath.EvalSymlinks(dir); err == nil || dir == "/" {
			return dir, resolved
		}
	}
}

// isUsersFile reports whether a file is one that no clone or pull can have brought. A link that
// is committed is the repository's, wherever it leads.
func (s *scanner) isUsersFile(n node) bool {
	checkout := s.checkoutOf(n.path)
	if checkout == "" || checkout == s.Checkout {
		return checkout == "" || n.ignored
	}
	if ignored, known := s.ignoredInMain[n.path]; known {
		return ignored
	}
	rel, _ := filepath.Rel(checkout, n.path)
	repo := git.Repo{Root: checkout, Home: s.Home, ConfigEnv: s.GitEnv}
	ignored, _ := repo.IgnoredAmong(s.ctx, []string{rel}) // If git cannot say, it is not the user's.
	s.ignoredInMain[n.path] = ignored[rel]
	return ignored[rel]
}

func (s *scanner) describeRoot(root string) string {
	switch root {
	case s.Checkout:
		return "the checkout"
	case s.Home:
		return "the home folder"
	case anywhere:
		return "your own files"
	}
	return root
}

// IsInside reports whether path is root or lies below it. Nothing is inside "".
func IsInside(root, path string) bool {
	rest, ok := strings.CutPrefix(path, strings.TrimSuffix(root, "/"))
	return root != "" && ok && (rest == "" || rest[0] == '/')
}

// relative returns path relative to the checkout if it is inside, else as it is.
func (s *scanner) relative(path string) string {
	if rel, err := filepath.Rel(s.Checkout, path); err == nil && IsInside(s.Checkout, path) {
		return rel
	}
	return path
}
