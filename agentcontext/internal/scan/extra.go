package scan

// This file finds the files of the places that depend on settings.

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// maxSought bounds the names that are looked for in the whole checkout.
	maxSought = 64
	// maxPattern and maxBraces bound the work of matching one pattern.
	maxPattern = 1024
	maxBraces  = 8
	// maxOutsideWarnings leaves room in the snapshot's error for warnings of other kinds.
	maxOutsideWarnings = 5
)

// A match is a file in an extra place.
type match struct {
	node   node
	folder string // where the place starts, if that is a folder of the project
}

// matchKey identifies the matches of a place, which many starts share.
type matchKey struct {
	dir, pattern string
	nested       bool
}

// A find is the row of a [match].
type find struct {
	row    *coordv1.Resource
	folder string
}

// findExtra returns the rows of the files in a place.
func (s *scanner) findExtra(from settings, place editors.ExtraPlace) []find {
	key, ok := s.locateExtra(from, place)
	if !ok {
		return nil
	}
	matches, known := s.matches[key]
	if !known {
		matches = s.matchPlace(key)
		s.matches[key] = matches
	}

	how := discovery{
		place:    loadrules.Place{Kind: place.Kind, Place: editors.Place{Traits: place.Traits}},
		portable: from.sight == repositoryFiles,
	}
	var finds []find
	for _, m := range matches {
		if r := s.addRow(m.node, how); r != nil {
			finds = append(finds, find{row: r, folder: validUTF8(m.folder)})
		}
	}
	return finds
}

// locateExtra returns where a place is, unless it must not be read. A repository's settings lead to
// no file outside the checkout, or a clone could have coord read any file of the user.
func (s *scanner) locateExtra(from settings, place editors.ExtraPlace) (key matchKey, ok bool) {
	pattern := place.Pattern
	if len(pattern) > maxPattern || strings.Count(pattern, "{") > maxBraces || !doublestar.ValidatePattern(pattern) {
		return matchKey{}, false
	}
	key = matchKey{pattern: path.Clean(pattern), nested: place.Dir == "" && place.Traits&editors.Nested != 0}
	if place.Dir != "" {
		key.dir = from.Abs(place.Dir)
	}

	isAbsolute := filepath.IsAbs(pattern) || strings.HasPrefix(pattern, "~/")
	leavesDir := isAbsolute || !filepath.IsLocal(pattern)
	if leavesDir {
		base, rest := doublestar.SplitPattern(key.pattern)
		switch {
		case isAbsolute:
			key = matchKey{dir: from.Abs(base), pattern: rest}
		case key.nested: // Of all the folders from which it could start, this is the likeliest.
			key = matchKey{dir: filepath.Join(from.LaunchDir(), base), pattern: rest}
		case key.dir == "":
			key = matchKey{dir: filepath.Join(s.Checkout, base), pattern: rest}
		default:
			key = matchKey{dir: filepath.Join(key.dir, base), pattern: rest}
		}
	}

	inCheckout := key.dir == "" || IsInside(s.Checkout, key.dir)
	switch {
	case from.sight == repositoryFiles:
		return key, inCheckout && !isAbsolute
	case leavesDir && !inCheckout && !isUsersOwn(from, place):
		if hasWildcard(key.pattern) || exists(filepath.Join(key.dir, key.pattern)) {
			s.warnOutside(from.start.Editor, pattern)
		}
		return matchKey{}, false
	}
	return key, !IsInside(nowhere, key.dir)
}

// warnOutside says that a path in a repository's settings is not read, unless enough others have been named.
func (s *scanner) warnOutside(e *editors.Editor, pattern string) {
	if len(s.Warnings) < maxOutsideWarnings {
		s.warn("the repository's settings for " + e.Title + " name " + pattern +
			", which is outside the checkout and is not read; `coord context add` can add it")
	}
}

// isUsersOwn reports whether an editor has a place even without the repository's settings.
func isUsersOwn(from settings, place editors.ExtraPlace) bool {
	from.sight = ownFiles
	return slices.ContainsFunc(from.setup().Places, func(own editors.ExtraPlace) bool {
		return own.Dir == place.Dir && own.Pattern == place.Pattern
	})
}
