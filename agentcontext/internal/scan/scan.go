// Package scan turns a checkout and a home folder into the rows of a
// snapshot. A scan only reads, and keeps nothing but what it returns. Whatever
// is wrong with one file becomes that file's row.
//
// A scan first searches the checkout for the folders worth looking in (search.go).
// In each it matches the editors' places (places.go), and makes a row of every file
// that it finds (rows.go, file.go). Then it follows imports and added sources.
// Last it asks each editor what its settings change (starts.go), which can find more
// files (extra.go) and is noted on the rows that it concerns (effects.go).
package scan

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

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
	// Environments are those in which editors are known to start, beside the plain one.
	Environments []editors.Environment
	// GitEnv has the variables that say where the user's git config is, as NAME=VALUE.
	GitEnv []string
	// OnlyCheckout leaves out the home folder, the folders above the checkout, and all settings
	// but the repository's. Git still has the user's ignore rules.
	OnlyCheckout bool
	// EachPath, if set, is called with each file that the search lists, perhaps more than once.
	// The path is only valid during the call.
	EachPath func(path []byte)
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
	// WouldSkip is set for OnlyCheckout. It says why a start would pass over a row that does not exist
	// yet and has the content of one that does, or returns "".
	WouldSkip func(start loadrules.Start, row, like *coordv1.Resource) string
	// ExtraPlaces is set for OnlyCheckout. It returns the places that the settings add for a start.
	ExtraPlaces func(start loadrules.Start) []editors.ExtraPlace

	// The rest is a cache for the next scan.
	search   *searchResult
	listings map[string]listing // by the folder's real path
	files    map[fileKey]*file
	byHash   map[string]*file // the files whose content may be stored
	settings map[settingsKey]*settingsFile
	// sought are the globs for the names of files that the settings want from anywhere in the checkout.
	sought []string
}

// Scan finds the context of a checkout. It fails only if ctx ends or the checkout is gone.
func Scan(ctx context.Context, req Request) (*Result, error) {
	if info, err := os.Stat(req.Checkout); err != nil || !info.IsDir() {
		return nil, errcode.NotFound.Errorf("the checkout %s is gone", req.Checkout)
	}
	result, err := scanOnce(ctx, req)
	if err != nil || req.paths != nil || result.search.covers(result.sought) {
		return result, err
	}
	// Only now is it known what the search has to look for.
	req.Previous = result
	req.Quick = false
	return scanOnce(ctx, req)
}

func scanOnce(ctx context.Context, req Request) (*Result, error) {
	s := &scanner{
		Request: req,
		Result: &Result{
			Watch:    dirwatch.Set{},
			listings: map[string]listing{},
			files:    map[fileKey]*file{},
			byHash:   map[string]*file{},
			settings: map[settingsKey]*settingsFile{},
		},
		ctx:           ctx,
		rowsByID:      map[string]*coordv1.Resource{},
		origins:       map[string]origin{},
		matches:       map[matchKey][]match{},
		ignoredInMain: map[string]bool{},
	}

	switch {
	case req.paths != nil:
		s.search = searchAmong(req.Checkout, req.paths)
	case req.Quick && req.Previous != nil:
		s.search = req.Previous.search
	default:
		s.search = searchCheckout(ctx, req)
	}
	s.warn(s.search.warning)
	s.git = s.search.git
	if s.git != nil {
		defer s.git.StopChecker()
	}
	defer func() { s.git = nil }() // A later call of WouldSkip must not start a process that nothing ends.

	s.watchGit()
	s.findRows()
	if req.OnlyCheckout {
		s.WouldSkip = s.wouldSkip
		s.ExtraPlaces = func(start loadrules.Start) []editors.ExtraPlace { return s.settingsOf(start).setup().Places }
	} else {
		s.readRules()
	}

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

	ctx           context.Context //nolint:containedctx // A scanner lives for one call.
	git           *git.Listing    // nil if git cannot say what is ignored
	rowsByID      map[string]*coordv1.Resource
	origins       map[string]origin // by the id of a row
	matches       map[matchKey][]match
	ignoredInMain map[string]bool // what git has said of paths in the main checkout
	pending       []importer      // the rows whose imports are yet to be followed
	cachedBytes   int             // how much content is in memory
	overflowed    bool            // there are more resources than a snapshot takes
}

// discovery says how a file was found.
type discovery struct {
	place    loadrules.Place
	folder   string // the one in which the place was matched, relative to the checkout
	source   string // the added source, if any
	portable bool   // every copy of the checkout leads here
	hops     int    // how many imports lie on the way
	depth    int32  // how many folders lie between a place and a skill's own
}

// origin is the file behind a row.
type origin struct {
	node node
	file *file
}

// findRows finds what comes with the checkout first, so that nothing else can take
// the place of a row in the workspace hash.
func (s *scanner) findRows() {
	s.scanPlaces(rootNode(s.Checkout), anyPlace, discovery{folder: ".", portable: true})
	s.scanNested(s.search.nested, true)
	if !s.OnlyCheckout {
		s.scanHome()
		s.scanAbove()
	}
	s.followImports(true)
	s.findPortableExtras()
	s.followImports(true)

	s.scanNested(s.search.inSubmodules, false) // A clone need not have checked them out.
	for _, source := range s.Sources {
		s.scanSource(source)
	}
	s.followImports(false)
	s.applySettings()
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

// errorWithoutPath returns the text of an error for a row, which has the path already.
func errorWithoutPath(err error) string {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return err.Error()
}
