package scan

// This file looks in the editors' usual places: in the checkout, above it and in the home folder.

import (
	"path"
	"path/filepath"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// anyPlace asks [scanner.scanPlaces] for no particular trait.
const anyPlace editors.Traits = 0

// scanPlaces looks in dir for each of a project's places that has a trait.
func (s *scanner) scanPlaces(dir node, trait editors.Traits, how discovery) {
	for _, place := range loadrules.All() {
		if _, inHome := place.InHome(); inHome || trait != anyPlace && !place.Has(trait) {
			continue
		}
		how.place = place
		s.scanPlace(dir, place.Pattern, how)
	}
}

// scanPlace adds the files below dir that match pattern, which is what is left of the place's own.
// It returns their rows.
func (s *scanner) scanPlace(dir node, pattern string, how discovery) (rows []*coordv1.Resource) {
	add := func(n node) {
		if how.place.Has(editors.Incidental) && !doublestar.MatchUnvalidated(path.Base(pattern), filepath.Base(n.path)) {
			return
		}
		if r := s.addRow(n, how); r != nil {
			rows = append(rows, r)
		}
	}
	s.glob(dir, pattern, add)
	if how.place.SkillDepth > 0 {
		s.findGroupedSkills(dir, pattern, how.place.SkillDepth, func(n node, depth int) {
			how.depth = int32(depth)
			add(n)
		})
	}
	return rows
}

func (s *scanner) scanNested(folders []string, portable bool) {
	for _, folder := range folders {
		if dir, ok := s.descend(rootNode(s.Checkout), folder); ok {
			s.scanPlaces(dir, editors.Nested, discovery{folder: folder, portable: portable})
		}
	}
}

func (s *scanner) scanHome() {
	if s.Home == "" {
		return
	}
	for _, place := range loadrules.All() {
		if pattern, inHome := place.InHome(); inHome {
			s.scanPlace(s.homeNode(), pattern, discovery{place: place})
		}
	}
}

func (s *scanner) scanAbove() {
	for _, folder := range s.search.above {
		s.scanPlaces(s.nodeAbove(filepath.Join(s.Checkout, folder)), editors.Above, discovery{folder: folder})
	}
}
