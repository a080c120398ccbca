package scan

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxReferenceFiles bounds the files and folders that are looked at in a folder of plain files.
const maxReferenceFiles = 1000

// scanSource adds a file, or whatever a folder holds at any depth: skills, and
// anything that editors would read if that were a project's root. A folder with none of
// that gives its plain files.
func (s *scanner) scanSource(source string) {
	root := s.Checkout
	rel := source
	if filepath.IsAbs(source) {
		if !IsInside(s.Home, source) {
			s.warn("the source " + source + " is no longer inside the home folder, and is left out")
			return
		}
		root = s.Home
		rel, _ = filepath.Rel(root, source)
	}

	top, ok := s.descend(rootNode(root), rel)
	if !ok {
		return // It does not exist yet, and is watched for.
	}
	how := discovery{source: filepath.Join(root, rel)}
	if top.isDir && top.problem == nil {
		s.scanSourceFolder(top, how)
		if !s.hasRowsBelow(top) {
			s.scanReferenceFiles(top, how)
		}
		return
	}
	how.place = loadrules.Place{Kind: s.guessKind(top)}
	s.addRow(top, how)
}

func (s *scanner) scanSourceFolder(top node, how discovery) {
	var notWorthWatching []string
	s.walkFolders(top, func(dir node) bool {
		isTop := dir.path == top.path
		if isHiddenBelow(top, dir) || dir.problem != nil {
			return false
		}

		rowsBefore := len(s.Rows)
		wasWatched := s.Watch.Has(dir.real)
		if entry, ok := s.child(dir, "SKILL.md", true); ok {
			s.addRow(entry, discovery{source: how.source, place: loadrules.Place{Kind: snapshot.Skill}})
			return false
		}
		s.scanPlaces(dir, anyPlace, how)

		// A folder right below the source is likely to become a skill, so it stays watched.
		isNearTop := isTop || dir.parent.path == top.path
		if !isNearTop && !wasWatched && len(s.Rows) == rowsBefore {
			notWorthWatching = append(notWorthWatching, dir.real)
		}
		return true
	})
	for _, dir := range notWorthWatching {
		delete(s.Watch, dir)
	}
}

// hasRowsBelow reports whether a folder holds something that editors look for.
func (s *scanner) hasRowsBelow(dir node) bool {
	return slices.ContainsFunc(s.Rows, func(r *coordv1.Resource) bool {
		isOnlyImported := r.Kind == snapshot.Instructions && r.Place == "" && r.SourcePath != dir.path
		return !isOnlyImported && IsInside(dir.path, s.origins[r.Id].node.path)
	})
}

// scanReferenceFiles adds the text files below a folder, but for those that are hidden, that git
// ignores, or that may hold secrets.
func (s *scanner) scanReferenceFiles(top node, how discovery) {
	how.place = loadrules.Place{Kind: snapshot.Instructions}
	isPlain := func(e fs.DirEntry) bool { return !e.IsDir() && !strings.HasPrefix(e.Name(), ".") }
	looked := 0
	s.walkFolders(top, func(dir node) bool {
		if isHiddenBelow(top, dir) || dir.problem != nil || looked > maxReferenceFiles {
			return false
		}
		looked++
		for _, n := range s.children(dir, isPlain) {
			looked++
			isIgnored := n.ignored && !top.ignored
			if looked <= maxReferenceFiles && !n.isDir && !isIgnored && s.isReference(n) {
				s.addRow(n, how)
			}
		}
		return true
	})
	if looked > maxReferenceFiles {
		s.warn(fmt.Sprintf("the source %s has more than %d files and folders; add a narrower one",
			s.relative(top.path), maxReferenceFiles))
	}
}

func (s *scanner) isReference(n node) bool {
	current, err := stampOf(n.real)
	return err == nil && current.size <= snapshot.MaxContent && s.read(n, snapshot.Instructions).isStorable()
}

func isHiddenBelow(top, dir node) bool {
	return dir.path != top.path && strings.HasPrefix(filepath.Base(dir.path), ".")
}

// guessKind returns the kind of a single file that was added as a source.
func (s *scanner) guessKind(n node) string {
	switch {
	case isSkillEntry(n.path):
		return snapshot.Skill
	case isConfig(n.path):
		return snapshot.MCPConfig
	case s.read(n, hashOnly).secret && !holdsSecrets(n.real):
		return snapshot.MCPConfig // What makes it a secret is not its name, but that it lists servers.
	}
	return snapshot.Instructions
}
