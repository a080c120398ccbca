package scan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// importer is a row with the paths that its text names.
type importer struct {
	row   *coordv1.Resource
	node  node
	paths []string // as they are written
	hops  int      // how many imports led to the row itself
}

// followImports adds the files that pending rows import, the nearest first. With
// onlyPortable, the rows outside the workspace hash stay pending.
func (s *scanner) followImports(onlyPortable bool) {
	var later []importer
	for i := 0; i < len(s.pending) && !s.shouldStop(); i++ { // The list grows meanwhile.
		from := s.pending[i]
		if onlyPortable && !from.row.Portable {
			later = append(later, from)
			continue
		}
		for _, path := range from.paths {
			for _, r := range s.followImport(from, path) {
				if !slices.Contains(from.row.Imports, r.Id) {
					from.row.Imports = append(from.row.Imports, r.Id)
				}
			}
		}
	}
	s.pending = later
}

// followImport returns the rows of the files that one import names.
func (s *scanner) followImport(from importer, written string) (rows []*coordv1.Resource) {
	root, path := s.resolveImport(from, written)
	if !IsInside(root, path) {
		if from.row.Error == "" && isRegular(path) {
			from.row.Error = snapshot.Clip("it imports " + written + ", which is outside " + s.describeRoot(root) +
				" and is not read; `coord context add` can add it")
		}
		return nil
	}

	isRelative := !filepath.IsAbs(written) && !strings.HasPrefix(written, "~/")
	how := discovery{
		place:    loadrules.Place{Kind: snapshot.Instructions},
		source:   from.row.SourcePath,
		portable: from.row.Portable && isRelative,
		hops:     from.hops + 1,
	}
	addImport := func(n node) {
		if !isRegular(n.real) {
			return
		}
		r := s.addRow(n, how)
		if r != nil && r != from.row {
			rows = append(rows, r)
		}
	}

	var n node
	var ok bool
	if root == anywhere {
		n, ok = s.nodeAt(path)
	} else {
		rel, _ := filepath.Rel(root, path)
		n, ok = s.descend(rootNode(root), rel)
	}
	if ok {
		addImport(n)
	}
	return rows
}

// resolveImport returns the absolute path of an import, and the root that it must not leave.
func (s *scanner) resolveImport(from importer, written string) (root, path string) {
	root = from.node.root
	base := filepath.Dir(from.node.path)

	if rest, inHome := strings.CutPrefix(written, "~/"); inHome {
		return root, filepath.Join(s.Home, rest)
	}
	if filepath.IsAbs(written) {
		return root, filepath.Clean(written)
	}
	return root, filepath.Join(base, written)
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
