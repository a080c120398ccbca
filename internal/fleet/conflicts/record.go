package conflicts

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/conflicts/forecast"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxListedPaths is how many paths of one conflict a list has.
const maxListedPaths = 1000

// A recordKey names one agent's conflict with another, or with its target.
type recordKey struct {
	agentID string
	// Exactly one of otherID and target is set.
	otherID string
	target  string
}

// A record is a conflict as one agent has to hear of it. One between two agents has two records.
// Its lists are sorted, and are never changed in place.
type record struct {
	agentName string
	otherName string
	// paths is empty while one of the agents is away. The record stays, so that their return is no news.
	paths []string
	// told are the paths that the agent has been told of.
	told []string
}

func (r record) equal(other record) bool {
	return r.agentName == other.agentName && r.otherName == other.otherName &&
		slices.Equal(r.paths, other.paths) && slices.Equal(r.told, other.told)
}

// untold returns the paths that the agent has yet to be told of.
func (r record) untold() []string { return without(r.paths, r.told) }

// without returns the paths that are not among the sorted ones in removed.
func without(paths, removed []string) []string {
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		_, found := slices.BinarySearch(removed, path)
		return found
	})
}

// common returns the paths that two sorted lists share.
func common(a, b []string) []string { return without(a, without(a, b)) }

// findings are the result of a refresh, in terms of agents.
type findings struct {
	agents  localAgents
	records map[recordKey]record
	// unknown has the checkouts whose conflicts may be missing.
	unknown map[string]error
}

func newFindings(agents localAgents, checkouts []forecast.Checkout, result forecast.Result) findings {
	targets := map[string]string{}
	for _, c := range checkouts {
		targets[c.Path] = c.Target
	}

	inside := agents.byCheckout()
	records := map[recordKey]record{}
	addBetween := func(a, b agent, paths []string) {
		records[recordKey{agentID: a.id, otherID: b.id}] = record{agentName: a.name, otherName: b.name, paths: paths}
	}
	for _, c := range result.Conflicts {
		for _, a := range inside[c.Checkout] {
			if c.Other == "" {
				records[recordKey{agentID: a.id, target: targets[c.Checkout]}] = record{agentName: a.name, paths: c.Paths}
			}
			for _, b := range inside[c.Other] {
				addBetween(a, b, c.Paths)
				addBetween(b, a, c.Paths)
			}
		}
	}
	return findings{agents: agents, records: records, unknown: result.Unknown}
}

// applyTo returns the records that follow from the findings and the old records.
func (f findings) applyTo(old map[recordKey]record) map[recordKey]record {
	next := maps.Clone(f.records)
	for key, was := range old {
		found, stands := f.records[key]
		switch {
		case stands:
			found.told = common(was.told, found.paths)
			next[key] = found
		case key.involves(f.agents.isGoneForGood):
		case key.involves(f.agents.isAway):
			was.paths = nil
			next[key] = was
		case key.involves(f.isUnknown):
			next[key] = was
		}
	}
	return next
}

// isUnknown reports whether the refresh can say nothing of an agent that may well be there.
func (f findings) isUnknown(agentID string) bool {
	a, present := f.agents.present[agentID]
	return !present || f.unknown[a.checkout] != nil
}

// involves reports whether is holds for any of the key's agents.
func (k recordKey) involves(is func(agentID string) bool) bool {
	return is(k.agentID) || (k.otherID != "" && is(k.otherID))
}

// listConflicts returns each conflict among the agents that are there once, in the order of their names.
func listConflicts(records map[recordKey]record, agents localAgents) []*coordv1.MergeConflict {
	var conflicts []*coordv1.MergeConflict
	for key, r := range records {
		name := agents.nameOf(key.agentID, r.agentName)
		other := cmp.Or(key.target, agents.nameOf(key.otherID, r.otherName))
		isMirror := key.otherID != "" && cmp.Or(cmp.Compare(name, other), cmp.Compare(key.agentID, key.otherID)) > 0
		if len(r.paths) == 0 || isMirror || key.involves(agents.isAway) {
			continue
		}
		listed := r.paths[:min(len(r.paths), maxListedPaths)]
		conflicts = append(conflicts, &coordv1.MergeConflict{
			Between:   change.Printable([]string{name, other}),
			Paths:     change.Printable(listed),
			MorePaths: int64(len(r.paths) - len(listed)),
		})
	}
	slices.SortFunc(conflicts, func(a, b *coordv1.MergeConflict) int {
		return slices.Compare(a.GetBetween(), b.GetBetween())
	})
	return conflicts
}
