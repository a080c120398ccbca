package lockfile

// This file explains the differences from a lock that are no change of what editors load.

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

// The explanations. Equal files give equal locks in every release, so a lock does not say which wrote it,
// and what an upgrade may have caused still counts.
const (
	notLoadedHere = "no editor loads it on this file system, so it does not count"
	notAlwaysSeen = "the first release of coord did not look there; if that wrote the lock, the upgrade is the cause"
	noLongerFound = "the file is unchanged, and no longer counts as context; an upgrade of coord can be the cause"
)

type explainer struct {
	root    string
	scanned *scan.Result
	pinned  map[string]*coordv1.Resource
	// pages has the ids of the rows that only a file system which ignores case would load.
	pages map[string]bool
	// alwaysSeen has the ids of the rows that the first release would find.
	alwaysSeen map[string]bool
}

func newExplainer(root string, pinned *coordv1.Snapshot, scanned *scan.Result) explainer {
	return explainer{
		root:       root,
		scanned:    scanned,
		pinned:     snapshot.ByID(pinned.Resources),
		pages:      loadrules.LoadedOnlyIfCaseIsIgnored(scanned.Rows),
		alwaysSeen: loadrules.FoundByFirstRelease(snapshot.Portable(scanned.Rows), pinned.Resources),
	}
}

// explainAll adds to the details of the changes, and reports whether none of them counts.
func (e explainer) explainAll(changes []*coordv1.ResourceChange) (passes bool) {
	var counting []*coordv1.ResourceChange
	for _, change := range changes {
		if e.pages[change.Id] || change.Change == diff.Removed && e.wasPage(change.Source) {
			change.Details = append(change.Details, notLoadedHere)
		} else {
			counting = append(counting, change)
		}
	}
	// An edit of one file can take another out of the context.
	hasEdit := slices.ContainsFunc(counting, func(c *coordv1.ResourceChange) bool { return c.Change == diff.Changed })
	for _, change := range counting {
		switch {
		case change.Change == diff.Added && !e.alwaysSeen[change.Id]:
			change.Details = append(change.Details, notAlwaysSeen)
		case change.Change == diff.Removed && !hasEdit && e.isUnchanged(e.pinned[change.Id]):
			change.Details = append(change.Details, noLongerFound)
		}
	}
	return len(counting) == 0
}

// wasPage reports whether a file that has gone was one such as docs/agents.md, which nothing imports.
func (e explainer) wasPage(source string) bool {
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
func (e explainer) isUnchanged(r *coordv1.Resource) bool {
	isRow := slices.ContainsFunc(e.scanned.Rows, func(row *coordv1.Resource) bool { return row.Id == r.Id })
	if isRow || !filepath.IsLocal(r.Source) {
		return false
	}
	data, err := textfile.ReadBytes(filepath.Join(e.root, r.Source), snapshot.MaxContent)
	return err == nil && snapshot.HashContent(data) == r.ContentHash
}
