package scan

// This file matches the globs of editors' settings, which can do more than those of the usual places.

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

func (s *scanner) matchPlace(key matchKey) []match {
	if key.dir != "" {
		dir, ok := s.nodeAt(key.dir)
		if !ok {
			return nil
		}
		return s.matchIn(dir, key.pattern, "")
	}

	folders := []string{"."}
	if key.nested {
		folders = append(folders, s.foldersMatching(key.pattern)...)
	}
	var matches []match
	for _, folder := range folders {
		if dir, ok := s.descend(rootNode(s.Checkout), folder); ok {
			matches = append(matches, s.matchIn(dir, key.pattern, folder)...)
		}
	}
	return matches
}

// matchIn returns the files below dir that match a pattern.
func (s *scanner) matchIn(dir node, pattern, folder string) []match {
	var matches []match
	found := func(n node) {
		isNew := len(matches) == 0 || matches[len(matches)-1].node.path != n.path
		if isNew && doublestar.MatchUnvalidated(pattern, strings.TrimPrefix(n.path, dir.path+"/")) {
			matches = append(matches, match{node: n, folder: folder})
		}
	}

	walked := walkablePattern(pattern)
	if !strings.HasPrefix(walked, "**") || dir.root != s.Checkout || dir.ignored {
		s.globExactly(dir, walked, found)
		return matches
	}
	// A walk would watch the whole tree, so the search says which folders are worth a look.
	name := path.Base(walked)
	s.globExactly(dir, name, found)
	for _, holder := range s.foldersHolding(name) {
		if !IsInside(dir.path, holder) || holder == dir.path {
			continue
		}
		if sub, ok := s.nodeAt(holder); ok {
			s.globExactly(sub, name, found)
		}
	}
	return matches
}

// walkablePattern returns a pattern that matches at least as much, and can be taken name by name.
func walkablePattern(pattern string) string {
	parts := strings.Split(pattern, "/")
	for i, part := range parts {
		spansFolders := strings.Count(part, "{") != strings.Count(part, "}")
		switch last := parts[len(parts)-1]; {
		case spansFolders, part == "**" && (last == "**" || strings.Contains(last, "}") && !strings.Contains(last, "{")):
			return path.Join(path.Join(parts[:i]...), "**/*")
		case part == "**":
			return path.Join(path.Join(parts[:i]...), "**", last)
		}
	}
	return pattern
}

// globExactly calls found with each file below dir that matches a [walkablePattern].
func (s *scanner) globExactly(dir node, pattern string, found func(node)) {
	if !dir.isDir || dir.problem != nil {
		return
	}
	part, rest, more := strings.Cut(pattern, "/")
	if part == "**" {
		s.walkFolders(dir, func(sub node) bool {
			s.globExactly(sub, rest, found)
			return true
		})
		return
	}

	var nodes []node
	if hasWildcard(part) {
		nodes = s.children(dir, func(e fs.DirEntry) bool { return doublestar.MatchUnvalidated(part, e.Name()) })
	} else if n, ok := s.child(dir, part, false); ok {
		nodes = []node{n}
	}
	for _, n := range nodes {
		if more {
			s.globExactly(n, rest, found)
		} else if !n.isDir {
			found(n)
		}
	}
}

func hasWildcard(pattern string) bool { return strings.ContainsAny(pattern, `*?[{\`) }

// filesNamed returns the files of the checkout whose names match a glob, as far as the search knows them.
func (s *scanner) filesNamed(glob string) []string {
	if !slices.Contains(s.sought, glob) {
		if len(s.sought) == maxSought {
			s.warn("the editors' settings have more than 64 names to search the checkout for; the rest are left out")
			return nil
		}
		s.sought = append(s.sought, glob)
	}
	return slices.DeleteFunc(slices.Clone(s.search.named), func(file string) bool {
		return !hasName(file, []string{glob}) || slices.ContainsFunc(strings.Split(file, "/"), isClutter)
	})
}

// foldersHolding returns the absolute folders that hold a file whose name matches a glob.
func (s *scanner) foldersHolding(glob string) []string {
	var folders []string
	for _, file := range s.filesNamed(glob) {
		folders = append(folders, filepath.Join(s.Checkout, path.Dir(file)))
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// foldersMatching returns the folders below the root from which a pattern matches a file. One that
// starts with "**" matches from the root all that it matches from them.
func (s *scanner) foldersMatching(pattern string) []string {
	if strings.HasPrefix(pattern, "**/") {
		return nil
	}
	var folders []string
	for _, file := range s.filesNamed(path.Base(walkablePattern(pattern))) {
		for dir := path.Dir(file); dir != "."; dir = path.Dir(dir) {
			if doublestar.MatchUnvalidated(pattern, file[len(dir)+1:]) {
				folders = append(folders, dir)
			}
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
