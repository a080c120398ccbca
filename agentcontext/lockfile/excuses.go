package lockfile

// This file says which differences from a lock are reported, and do not fail a check.

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/diff"
	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/text/textfile"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	notLoadedHere = "no editor loads it on this file system, so it does not count"
	notSought     = "the coord that wrote the lock did not look there, so it counts only once it is pinned"
	noLongerFound = "the file is unchanged and coord no longer takes it for context, so it does not count"
)

type excuses struct {
	root    string
	scanned *scan.Result
	pinned  map[string]*coordv1.Resource
	// pages has the ids of the rows that only a file system which ignores case would load.
	pages map[string]bool
	// sought has the ids of the rows that the lock's search would find. It is nil if that is today's.
	sought map[string]bool
}

func newExcuses(root string, pinned *coordv1.Snapshot, scanned *scan.Result) excuses {
	rows := snapshot.Portable(scanned.Rows)
	e := excuses{
		root:    root,
		scanned: scanned,
		pinned:  snapshot.ByID(pinned.Resources),
		pages:   loadrules.LoadedOnlyIfCaseIsIgnored(scanned.Rows),
	}
	if pinned.Search == 0 {
		e.sought = loadrules.FoundByFirstRelease(rows, pinned.Resources)
	}
	return e
}

// coverAll adds its excuse to the details of each change that has one, and reports whether all have.
func (e excuses) coverAll(changes []*coordv1.ResourceChange) bool {
	all := true
	for _, change := range changes {
		if excuse := e.find(change); excuse != "" {
			change.Details = append(change.Details, excuse)
		} else {
			all = false
		}
	}
	return all
}

func (e excuses) find(change *coordv1.ResourceChange) string {
	isRemoved := change.Change == diff.Removed
	switch {
	case e.pages[change.Id], isRemoved && e.wasPage(change.Source):
		return notLoadedHere
	case e.sought == nil:
	case change.Change == diff.Added && !e.sought[change.Id]:
		return notSought
	case isRemoved && e.isUnchanged(e.pinned[change.Id]):
		return noLongerFound
	}
	return ""
}

// wasPage reports whether a file that has gone was one such as docs/agents.md, which nothing imports.
func (e excuses) wasPage(source string) bool {
	dir, name := path.Split(source)
	isLikePlace := slices.ContainsFunc(loadrules.All(), func(p loadrules.Place) bool {
		return name != p.Pattern && name == strings.ToLower(p.Pattern)
	})
	_, err := os.Lstat(filepath.Join(e.root, strings.ToUpper(Name)))
	ignoresCase := err == nil
	isImported := slices.ContainsFunc(e.scanned.Rows, func(r *coordv1.Resource) bool {
		text, _ := e.scanned.Content(r.ContentHash)
		isPage := func(written string) bool { return path.Join(path.Dir(r.Source), written) == source }
		return !e.pages[r.Id] && slices.ContainsFunc(scan.FindImports(string(text)), isPage)
	})
	return dir != "" && isLikePlace && !ignoresCase && !isImported
}

// isUnchanged reports whether a pinned file is still in the checkout as it was, and is no row at all.
func (e excuses) isUnchanged(r *coordv1.Resource) bool {
	isRow := slices.ContainsFunc(e.scanned.Rows, func(row *coordv1.Resource) bool { return row.Id == r.Id })
	if isRow || !filepath.IsLocal(r.Source) {
		return false
	}
	data, err := textfile.ReadBytes(filepath.Join(e.root, r.Source), snapshot.MaxContent)
	return err == nil && snapshot.HashContent(data) == r.ContentHash
}
