package diff

// This file compares the incoming rows of two snapshots. A change on the target shows once, as a
// change to the resource itself: when its row appears, and not again when the worktree is synced.

import (
	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A side is one of the two lists of a comparison. Its maps go by the ids of the checkout's own rows.
type side struct {
	own     []*coordv1.Resource
	ownByID map[string]*coordv1.Resource
	// visible has those of the own rows that the editor sees.
	visible map[string]*coordv1.Resource
	// keptBytes says how much it sees of those that it cuts off.
	keptBytes map[string]int64
	// effectOn is nil if the editor is not known.
	effectOn func(*coordv1.Resource) *coordv1.SettingsEffect
	// incoming has the incoming rows about resources that the editor sees, or would see after a sync.
	incoming map[string]*coordv1.Resource
}

func newSide(rows []*coordv1.Resource, start loadrules.Start) side {
	own, incoming := snapshot.SplitIncoming(rows)
	s := side{
		own:      own,
		ownByID:  snapshot.ByID(own),
		incoming: map[string]*coordv1.Resource{},
	}
	s.visible, s.keptBytes = visibleByID(own, start)
	if start.Editor != nil {
		s.effectOn = start.Effects()
	}
	if len(incoming) == 0 {
		return s
	}

	visibleAfterSync, _ := visibleByID(snapshot.ApplyIncoming(rows), start)
	for _, r := range incoming {
		id := snapshot.SubjectOf(r).GetId()
		isVisible := s.visible[id] != nil || visibleAfterSync[id] != nil
		// A scan can find the synced file before the row has been taken away.
		isOnDisk := snapshot.SameContent(s.ownByID[id], r.GetIncoming().GetAfter())
		if isVisible && !isOnDisk {
			s.incoming[id] = r
		}
	}
	return s
}

// visibleByID returns by id the rows that an editor sees, or all of them if it is not known, and
// how many bytes it sees of those that it cuts off.
func visibleByID(rows []*coordv1.Resource, start loadrules.Start) (map[string]*coordv1.Resource, map[string]int64) {
	byID := snapshot.ByID(rows)
	if start.Editor == nil {
		return byID, nil
	}
	keptBytes := map[string]int64{}
	for _, load := range start.View(rows) {
		if !loadrules.IsVisible(load.State) {
			delete(byID, load.Id)
		} else if load.KeptBytes > 0 {
			keptBytes[load.Id] = load.KeptBytes
		}
	}
	return byID, keptBytes
}

// hasArrived reports whether a resource that was incoming has since been synced.
func (c comparison) hasArrived(id string) bool {
	wasIncoming := c.from.incoming[id] != nil && c.to.incoming[id] == nil
	return wasIncoming && !snapshot.SameContent(c.from.ownByID[id], c.to.ownByID[id])
}

// describeArrival returns a change to the checkout that was known from the target before.
func (c comparison) describeArrival(before, after *coordv1.Resource, branch string) *coordv1.ResourceChange {
	change := c.outline(before, after)
	change.Details = []string{"the checkout now has the change that was on " + branch}
	return change
}

// onTarget returns the changes that the later side knows only from the target.
func (c comparison) onTarget() []*coordv1.ResourceChange {
	var changes []*coordv1.ResourceChange
	for _, id := range unionKeys(c.from.incoming, c.to.incoming) {
		if c.hasArrived(id) {
			continue
		}
		earlier := c.from.incoming[id].GetIncoming()
		later := c.to.incoming[id].GetIncoming()

		before := later.GetBefore()
		if earlier != nil {
			before = earlier.GetAfter()
		}
		after := later.GetAfter()
		if later == nil { // The target has taken its change back.
			after = earlier.GetBefore()
		}
		if snapshot.SameContent(before, after) {
			continue
		}

		change := c.describe(before, after)
		change.Branch = earlier.GetBranch()
		if later != nil {
			change.Id = c.to.incoming[id].Id // This is the row that has the new text.
			change.Branch = later.GetBranch()
		}
		changes = append(changes, change)
	}
	return changes
}
