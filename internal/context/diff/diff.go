// Package diff says how two context snapshots differ: files as patches,
// tool definitions in words. It touches no file, so the hub can use it too.
package diff

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// The ways in which a resource changes.
const (
	Added   = "added"
	Removed = "removed"
	Changed = "changed"
)

// maxDetails bounds the lines about one resource.
const maxDetails = 200

// Options narrow a comparison or add to it.
type Options struct {
	// Client, if set, counts only what that editor loads, but neither its own memory nor a
	// server that merely connected or failed. An editor that is not known loads everything.
	Client string
	// LaunchDir is the editor's launch folder, relative to the checkout.
	LaunchDir string
	// Environment has the editor's variables.
	Environment editors.Environment
	// Settings counts, where there is no Client, a resource that some editor's settings now treat
	// differently. It is for two versions of one checkout.
	Settings bool
	// Blob returns the stored bytes that have a content hash. Without it there
	// are no patches.
	Blob func(hash string) ([]byte, bool)
}

// Between returns the changes from one list of rows to another, sorted by id. Those that are
// only on a target come last.
func Between(from, to []*coordv1.Resource, opts Options) []*coordv1.ResourceChange {
	ed, _ := editors.ByName(opts.Client) // It is nil for an editor that is not known.
	start := loadrules.Start{Editor: ed, Dir: path.Clean(opts.LaunchDir), Environment: opts.Environment}
	c := comparison{
		from:      newSide(from, start),
		to:        newSide(to, start),
		settings:  opts.Settings,
		editor:    ed,
		forEditor: opts.Client != "",
		patches:   &patcher{blob: opts.Blob, bytesLeft: patchBudget},
	}
	return slices.Concat(c.inCheckout(), c.onTarget())
}

// A comparison is the state of one call of [Between].
type comparison struct {
	from, to  side
	editor    *editors.Editor
	forEditor bool
	settings  bool
	patches   *patcher
}

// inCheckout returns the changes among the checkout's own rows.
func (c comparison) inCheckout() []*coordv1.ResourceChange {
	var changes []*coordv1.ResourceChange
	for _, id := range unionKeys(c.from.visible, c.to.visible) {
		before := c.from.visible[id]
		after := c.to.visible[id]
		if c.forEditor && isMemory(cmp.Or(after, before)) {
			continue
		}
		if !differ(before, after, c.forEditor) {
			if lines := c.treatmentDetails(before, after); len(lines) > 0 {
				change := c.outline(before, after)
				change.Details = lines
				changes = append(changes, change)
			}
			continue
		}
		if !c.hasArrived(id) {
			changes = append(changes, c.describe(before, after))
			continue
		}

		// The reader knows the change from the target already, so only what goes beyond it is news.
		known := c.from.incoming[id].GetIncoming()
		switch {
		case differ(known.GetAfter(), after, true):
			changes = append(changes, c.describe(known.GetAfter(), after))
		case !c.forEditor:
			changes = append(changes, c.describeArrival(before, after, known.GetBranch()))
		}
	}
	return changes
}

// isMemory reports whether r holds notes that an editor writes by itself.
func isMemory(r *coordv1.Resource) bool {
	return slices.ContainsFunc(r.GetUses(), func(use *coordv1.ResourceUse) bool {
		return use.GetEffect().GetTraits()&uint32(editors.Memory) != 0
	})
}

// outline returns a change without its details and its patch. Either side may be nil.
func (c comparison) outline(before, after *coordv1.Resource) *coordv1.ResourceChange {
	r := cmp.Or(after, before)
	return &coordv1.ResourceChange{
		Id:           r.Id,
		Kind:         r.Kind,
		Source:       r.Source,
		Author:       r.Author,
		Change:       changeOf(before != nil, after != nil),
		NeedsRestart: c.editor != nil && loadrules.NeedsRestart(c.editor, r.Kind),
		Local:        isLocal(before, c.from.own) || isLocal(after, c.to.own),
	}
}

// describe returns a change in full. Either side may be nil.
func (c comparison) describe(before, after *coordv1.Resource) *coordv1.ResourceChange {
	change := c.outline(before, after)
	change.Details = details(before, after)
	c.patches.addPatch(change, before, after)
	if extra := len(change.Details) - maxDetails; extra > 0 {
		change.Details = append(change.Details[:maxDetails], fmt.Sprintf("and %d more", extra))
	}
	return change
}

// Prepend puts more changes before those of a response.
func Prepend(resp *coordv1.DiffSnapshotsResponse, changes []*coordv1.ResourceChange) {
	if len(changes) > 0 {
		resp.Changes = slices.Concat(changes, resp.Changes)
		resp.Summary = Summary(resp.Changes)
	}
}

// Summary names changes in one line, or is empty if there are none.
func Summary(changes []*coordv1.ResourceChange) string {
	const maxNamed = 3
	var parts []string
	for _, c := range changes[:min(len(changes), maxNamed)] {
		parts = append(parts, kindPrefix(c.Kind)+c.Source+" "+c.Change+Where(c))
	}
	if len(changes) > maxNamed {
		parts = append(parts, fmt.Sprintf("and %d more", len(changes)-maxNamed))
	}
	return snapshot.Clip(strings.Join(parts, ", "))
}

// Where returns the words that follow a change which is only on a target, or "" for any other.
func Where(c *coordv1.ResourceChange) string {
	if c.GetBranch() == "" {
		return ""
	}
	return " on " + c.GetBranch()
}

// kindPrefix returns the word that tells a source which is no path from one that is.
func kindPrefix(kind string) string {
	switch kind {
	case snapshot.MCPServer:
		return "server "
	case snapshot.Note:
		return "note "
	}
	return ""
}

// SharedSummary is like [Summary], but only counts the changes of local resources.
// Their paths and names must not travel to a hub.
func SharedSummary(changes []*coordv1.ResourceChange) string {
	shared := slices.DeleteFunc(slices.Clone(changes), (*coordv1.ResourceChange).GetLocal)
	var parts []string
	if len(shared) > 0 {
		parts = append(parts, Summary(shared))
	}
	switch local := len(changes) - len(shared); {
	case local == 1:
		parts = append(parts, "1 local resource changed")
	case local > 1:
		parts = append(parts, fmt.Sprintf("%d local resources changed", local))
	}
	return strings.Join(parts, ", ")
}

// isLocal reports whether r, which is nil or one of rows, belongs to one machine.
func isLocal(r *coordv1.Resource, rows []*coordv1.Resource) bool {
	if r == nil || r.GetPortable() || r.GetScope() == snapshot.Shared {
		return false
	}
	if len(r.GetConfigs()) == 0 {
		return true
	}
	// A server's name is as public as the first config that declares it.
	return !slices.ContainsFunc(rows, func(config *coordv1.Resource) bool {
		return config.GetId() == r.GetConfigs()[0] && config.GetPortable()
	})
}

// differ reports whether a row has changed. Either side may be nil. With forEditor,
// only a change counts that the editor's model could notice.
func differ(before, after *coordv1.Resource, forEditor bool) bool {
	if forEditor && cmp.Or(before, after).Kind == snapshot.MCPServer {
		// A server that comes or goes shows in its config, so only its tools count here.
		bothKnown := before.GetContentHash() != "" && after.GetContentHash() != ""
		return bothKnown && before.ContentHash != after.ContentHash
	}
	if before == nil || after == nil || before.ContentHash != after.ContentHash || before.Status != after.Status {
		return true
	}
	return !forEditor && before.Portable != after.Portable
}

// details says in words what a patch cannot show. Either side may be nil.
func details(before, after *coordv1.Resource) []string {
	if after == nil {
		return nil
	}
	var lines []string
	switch {
	case before == nil && after.Status != snapshot.OK:
		lines = append(lines, withReason(after.Status, after.Error))
	case before != nil && before.Status != after.Status:
		lines = append(lines, withReason("was "+before.Status+", now "+after.Status, after.Error))
	}

	switch {
	case before == nil || before.Portable == after.Portable:
	case after.Portable:
		lines = append(lines, "joined the workspace hash")
	default:
		lines = append(lines, "left the workspace hash")
	}

	switch {
	case before.GetContentHash() == after.ContentHash:
	case after.Kind == snapshot.MCPServer:
		lines = append(lines, serverDetails(before, after)...)
	case after.Kind == snapshot.MCPConfig && before != nil:
		lines = append(lines, "its text may hold secrets and is never shown")
	}
	return lines
}

// withReason puts a reason after a colon, if there is one.
func withReason(text, reason string) string { return strings.TrimSuffix(text+": "+reason, ": ") }

// changeOf returns the word for a change to something that exists on one side or both.
func changeOf(existedBefore, existsAfter bool) string {
	switch {
	case !existedBefore:
		return Added
	case !existsAfter:
		return Removed
	}
	return Changed
}

// unionKeys returns the keys of both maps, sorted.
func unionKeys[V any](a, b map[string]V) []string {
	all := make([]string, 0, len(a)+len(b))
	for _, m := range []map[string]V{a, b} {
		for key := range m {
			all = append(all, key)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}
