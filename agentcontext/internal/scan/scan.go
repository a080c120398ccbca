// Package scan turns a checkout and a home folder into the rows of a
// snapshot. A scan only reads, and keeps nothing but what it returns. Whatever
// is wrong with one file becomes that file's row.
//
// A scan first searches the checkout for the folders worth looking in (search.go).
// In each it matches the editors' places (walk.go), and makes a row of every file
// that it finds (rows.go, file.go). Then it follows imports and added sources.
package scan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/dirwatch"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/text/textfile"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Request says what to scan. Its folders are absolute and hold no links.
type Request struct {
	Checkout string
	// Home may be empty, for none.
	Home string
	// Sources are absolute, or relative to the checkout.
	Sources []string
	// Previous is an earlier result for the same folders. It saves reading the
	// files that have not changed since.
	Previous *Result
	// Quick looks only in the folders that Previous knew to hold resources,
	// and so does not search the checkout.
	Quick bool

	// paths, unless it is nil, has the files that may be in a place, so no search is needed.
	paths []string
}

// Result is what a scan found.
type Result struct {
	Rows []*coordv1.Resource
	// Configs are the MCP configs that could be read, and the editors' rules about servers.
	Configs []snapshot.Config
	// Warnings say what the scan had to leave out.
	Warnings []string
	// Watch is where a change would alter the result of a quick scan.
	Watch dirwatch.Set

	// The rest is a cache for the next scan.
	search   *searchResult
	listings map[string]listing // by the folder's real path
	files    map[fileKey]*file
	byHash   map[string]*file // the files whose content may be stored
}

// Scan finds the context of a checkout. It fails only if ctx ends or the checkout is gone.
func Scan(ctx context.Context, req Request) (*Result, error) {
	if info, err := os.Stat(req.Checkout); err != nil || !info.IsDir() {
		return nil, errcode.NotFound.Errorf("the checkout %s is gone", req.Checkout)
	}
	s := &scanner{
		Request: req,
		Result: &Result{
			Watch:    dirwatch.Set{},
			listings: map[string]listing{},
			files:    map[fileKey]*file{},
			byHash:   map[string]*file{},
		},
		ctx:      ctx,
		rowsByID: map[string]*coordv1.Resource{},
	}

	switch {
	case req.paths != nil:
		s.search = &searchResult{nested: nestedFolders(req.paths)}
	case req.Quick && req.Previous != nil:
		s.search = req.Previous.search
	default:
		s.search = searchCheckout(ctx, req.Checkout, req.Home)
	}
	s.warn(s.search.warning)
	s.git = s.search.git
	if s.git != nil {
		defer s.git.StopChecker()
	}

	s.watchGit()
	s.findRows()
	s.readRules()

	// A large source has many folders that hold nothing, whose listings would fill the memory.
	maps.DeleteFunc(s.listings, func(dir string, _ listing) bool { return !s.Watch.Has(dir) })
	return s.Result, ctx.Err()
}

// Content returns the bytes of a file that the scan hashed and that may be stored.
func (r *Result) Content(hash string) ([]byte, bool) {
	f := r.byHash[hash]
	if f == nil {
		return nil, false
	}
	if f.data != nil {
		return f.data, true
	}
	data, err := textfile.ReadBytes(f.path, snapshot.MaxContent)
	return data, err == nil && snapshot.HashContent(data) == hash
}

// DropContent frees the bytes that the scan held. [Result.Content] reads them again.
func (r *Result) DropContent() {
	for _, f := range r.files {
		f.data = nil
	}
}

// scanner is the state of one scan.
type scanner struct {
	Request
	*Result

	ctx         context.Context //nolint:containedctx // A scanner lives for one call.
	git         *git.Listing    // nil if git cannot say what is ignored
	rowsByID    map[string]*coordv1.Resource
	pending     []importer // the rows whose imports are yet to be followed
	cachedBytes int        // how much content is in memory
	overflowed  bool       // there are more resources than a snapshot takes
}

// discovery says how a file was found.
type discovery struct {
	place    loadrules.Place
	folder   string // the one in which the place was matched, relative to the checkout
	source   string // the added source, if any
	portable bool   // every copy of the checkout leads here
	hops     int    // how many imports lie on the way
}

// findRows finds what comes with the checkout first, so that nothing else can take
// the place of a row in the workspace hash.
func (s *scanner) findRows() {
	s.scanPlaces(rootNode(s.Checkout), anyPlace, discovery{folder: ".", portable: true})
	s.scanNested(s.search.nested, true)
	s.scanHome()
	s.scanAbove()
	s.followImports(true)

	s.scanNested(s.search.inSubmodules, false) // A clone need not have checked them out.
	for _, source := range s.Sources {
		s.scanSource(source)
	}
	s.followImports(false)
}

// anyPlace asks [scanner.scanPlaces] for no particular trait.
const anyPlace editors.Traits = 0

// scanPlaces looks in dir for each of a project's places that has a trait.
func (s *scanner) scanPlaces(dir node, trait editors.Traits, how discovery) {
	for _, place := range loadrules.All() {
		if _, inHome := place.InHome(); inHome || trait != anyPlace && !place.Has(trait) {
			continue
		}
		how.place = place
		s.glob(dir, place.Pattern, func(n node) { s.addRow(n, how) })
	}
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
			s.glob(rootNode(s.Home), pattern, func(n node) { s.addRow(n, discovery{place: place}) })
		}
	}
}

func (s *scanner) scanAbove() {
	for _, folder := range s.search.above {
		dir := rootNode(filepath.Join(s.Checkout, folder))
		if IsInside(s.Home, dir.path) {
			dir.root = s.Home // Its links and imports may lead anywhere in the home folder.
		}
		s.scanPlaces(dir, editors.Above, discovery{folder: folder})
	}
}

// warn adds a warning, unless it is empty or has been given.
func (s *scanner) warn(text string) {
	text = snapshot.Clip(text)
	if text != "" && !slices.Contains(s.Warnings, text) {
		s.Warnings = append(s.Warnings, text)
	}
}

// shouldStop reports whether the scan is over its limit or has been canceled.
func (s *scanner) shouldStop() bool { return s.overflowed || s.ctx.Err() != nil }

func (s *scanner) overflow() {
	s.overflowed = true
	s.warn(fmt.Sprintf("there are more than %d resources, which is the limit; the rest are left out", snapshot.MaxResources))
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

// errorWithoutPath returns the text of an error for a row, which has the path already.
func errorWithoutPath(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return err.Error()
}
