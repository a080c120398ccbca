package scan

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
)

// node is a file or folder that was reached step by step from a root. Every
// read goes through one, which is what keeps links inside their root.
type node struct {
	path    string // as an editor would name it
	real    string // with its links resolved
	root    string
	isDir   bool
	ignored bool     // by git
	problem *problem // nil if it can be used
	parent  *node    // nil for a root
}

// problem is why a file or folder cannot be used, as the status and error of its row.
type problem struct{ status, text string }

func unreadable(err error) *problem { return &problem{snapshot.Unreadable, errorWithoutPath(err)} }

func rootNode(dir string) node { return node{path: dir, real: dir, root: dir, isDir: true} }

// child returns what dir holds under a name or, failing that and if anyCase is
// set, under the same name in another letter case. It watches for that name.
func (s *scanner) child(dir node, name string, anyCase bool) (node, bool) {
	if !dir.isDir || dir.problem != nil {
		return node{}, false
	}
	s.Watch.Add(dir.real, name)

	entries := s.list(dir).entries
	i, found := slices.BinarySearchFunc(entries, name, func(e fs.DirEntry, name string) int {
		return strings.Compare(e.Name(), name)
	})
	if !found && anyCase {
		i = slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), name) })
		found = i >= 0
	}
	if !found || name == ".git" {
		return node{}, false
	}
	return s.childNode(dir, entries[i]), true
}

// children returns the entries of dir that keep accepts, clutter aside. It watches all of dir.
func (s *scanner) children(dir node, keep func(fs.DirEntry) bool) []node {
	s.Watch.AddAll(dir.real)
	var nodes []node
	for _, e := range s.list(dir).entries {
		if !isClutter(e.Name()) && keep(e) && !s.shouldStop() {
			nodes = append(nodes, s.childNode(dir, e))
		}
	}
	return nodes
}

func mayBeFolder(e fs.DirEntry) bool { return e.IsDir() || e.Type() == fs.ModeSymlink }

// childNode returns the node of one of dir's entries.
func (s *scanner) childNode(dir node, e fs.DirEntry) node {
	n := node{
		path:   filepath.Join(dir.path, e.Name()),
		real:   filepath.Join(dir.real, e.Name()),
		root:   dir.root,
		isDir:  e.IsDir(),
		parent: &dir,
	}
	n.ignored = dir.ignored || s.isIgnored(n.real)
	if e.Type() == fs.ModeSymlink {
		s.followLink(&n)
	}
	return n
}

// followLink points n at the target of its link, unless that is outside its root or in .git.
func (s *scanner) followLink(n *node) {
	target, err := filepath.EvalSymlinks(n.real)
	if err != nil {
		n.problem = &problem{snapshot.Unreadable, "a link that leads nowhere: " + errorWithoutPath(err)}
		return
	}
	info, err := os.Stat(target)
	n.isDir = err == nil && info.IsDir()
	if checkout := s.checkoutOf(target); n.root == anywhere && checkout != "" {
		n.root = checkout // The links from here on are the repository's.
	}
	if !IsInside(n.root, target) || slices.Contains(strings.Split(target[len(n.root):], "/"), ".git") {
		text := "a link that leads out of " + s.describeRoot(n.root) + " is not followed; put the file itself there"
		n.problem = &problem{snapshot.Invalid, text}
		return
	}

	n.real = target
	n.ignored = n.ignored || s.isIgnored(target)
	s.Watch.Add(filepath.Dir(target), filepath.Base(target))
}

// isIgnored reports whether git ignores a path. After an error, the scan goes on without git.
func (s *scanner) isIgnored(path string) bool {
	if s.git == nil || path == s.Checkout || !IsInside(s.Checkout, path) {
		return false
	}
	ignored, err := s.git.Ignored(s.ctx, path[len(s.Checkout)+1:])
	if err != nil {
		s.warn("ignore rules are not applied: " + err.Error())
		s.git = nil
	}
	return ignored
}

// descend goes down a relative path that names each folder exactly. The last
// name may be in another letter case if it has an extension, which keeps a word
// such as @license from naming a file. A link that cannot be followed ends it early.
func (s *scanner) descend(from node, rel string) (node, bool) {
	if rel == "." {
		return from, true
	}
	name, rest, more := strings.Cut(rel, "/")
	anyCase := !more && filepath.Ext(name) != ""
	n, ok := s.child(from, name, anyCase)
	if ok && more && n.problem == nil {
		return s.descend(n, rest)
	}
	return n, ok
}

// glob calls found with each file that matches a pattern below dir, and with
// each link or folder on the way that hides what it holds.
func (s *scanner) glob(dir node, pattern string, found func(node)) {
	if err := s.list(dir).err; err != nil && dir.parent != nil {
		dir.problem = unreadable(err)
	}
	if dir.problem != nil {
		found(dir)
		return
	}

	part, rest, more := strings.Cut(pattern, "/")
	if part == "**" {
		s.walkFolders(dir, func(sub node) bool {
			s.glob(sub, rest, found)
			return true
		})
		return
	}
	isWildcard := strings.HasPrefix(part, "*")
	for _, n := range s.matchComponent(dir, part, more) {
		switch {
		case more && (n.isDir || n.problem != nil):
			s.glob(n, rest, found)
		case !more && (!n.isDir || !isWildcard): // A folder with a file's exact name is a bad file.
			found(n)
		}
	}
}

// matchComponent returns the entries of dir that match one component of a pattern.
// With wantsFolders, a wildcard matches only what may be a folder.
func (s *scanner) matchComponent(dir node, part string, wantsFolders bool) []node {
	if suffix, isWildcard := strings.CutPrefix(part, "*"); isWildcard {
		return s.children(dir, func(e fs.DirEntry) bool {
			return (!wantsFolders || mayBeFolder(e)) && strings.HasSuffix(strings.ToLower(e.Name()), suffix)
		})
	}
	if n, ok := s.child(dir, part, true); ok {
		return []node{n}
	}
	return nil
}

// walkFolders calls fn for top and the folders below it, the shallowest first and each
// once however many links lead to it. The result of fn says whether to go on below one.
// A folder that git ignores is skipped, unless it ignores top too.
func (s *scanner) walkFolders(top node, fn func(node) bool) {
	queue := []node{top}
	seen := map[string]bool{top.real: true}
	for i := 0; i < len(queue) && !s.shouldStop(); i++ {
		if i == maxFolders {
			s.warn(fmt.Sprintf("%s has more than %d folders, which is the limit; the rest are left out",
				s.relative(top.path), maxFolders))
			return
		}
		dir := queue[i]
		if !fn(dir) || dir.problem != nil {
			continue
		}
		for _, sub := range s.children(dir, mayBeFolder) {
			if sub.isDir && !seen[sub.real] && (!sub.ignored || top.ignored) {
				seen[sub.real] = true
				queue = append(queue, sub)
			}
		}
	}
}
