package history

// This file keeps a search that reaches further from passing for a change of the context. It does so
// after an upgrade, and once it knows the variables of one more editor.

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// reaches reports whether the search for one snapshot looked wherever that for another did.
func reaches(snap, other *coordv1.Snapshot) bool {
	isUnknown := func(key string) bool { return !slices.Contains(snap.Environments, key) }
	return snap.Search >= other.Search && !slices.ContainsFunc(other.Environments, isUnknown)
}

// noteReach records that a further search has found no more than the latest version has.
func (h *History) noteReach(ctx context.Context, checkout string, latest, found *coordv1.Snapshot) error {
	if reaches(latest, found) {
		return nil
	}
	head, err := proto.Marshal(snapshot.WithoutResources(found))
	if err != nil {
		return err
	}
	return h.ws.Write(ctx, func(tx *store.Tx) error {
		return tx.Exec(`UPDATE context_snapshots SET head = $4 WHERE ws = $1 AND checkout = $2 AND version = $3`,
			checkout, found.Version, head)
	})
}

// Widen returns from with what its search could not find and that of to can. Each such resource is
// as it was when it was first found, so that a later edit of it is a change.
func (h *History) Widen(ctx context.Context, checkout string, from, to *coordv1.Snapshot) (*coordv1.Snapshot, error) {
	if reaches(from, to) {
		return from, nil
	}
	heads, err := h.List(ctx, checkout, Depth)
	if err != nil {
		return nil, err
	}
	for _, head := range slices.Backward(heads) {
		if head.CreatedAt < from.CreatedAt || head.Version > to.Version || !reachesFurther(head, from, to) {
			continue
		}
		var wider *coordv1.Snapshot
		err := h.ws.Read(ctx, func(q store.Querier) error {
			wider, err = loadVersion(q, checkout, head.Version)
			return err
		})
		if err != nil {
			return nil, err
		}
		from = widenBy(from, wider)
	}
	return from, nil
}

// reachesFurther reports whether the search for head looked somewhere that to's did and from's did not.
func reachesFurther(head, from, to *coordv1.Snapshot) bool {
	return head.Search > from.Search || slices.ContainsFunc(head.Environments, func(key string) bool {
		return slices.Contains(to.Environments, key) && !slices.Contains(from.Environments, key)
	})
}

// widenBy returns from with the resources and the uses that only the search for wider could find.
func widenBy(from, wider *coordv1.Snapshot) *coordv1.Snapshot {
	isUpgrade := wider.Search > from.Search
	isNewUse := func(use *coordv1.ResourceUse) bool {
		return isUpgrade || use.Environment != "" && !slices.Contains(from.Environments, use.Environment)
	}
	findable := loadrules.FoundWithout(wider.Resources, isNewUse)
	if isUpgrade {
		findable = loadrules.FoundByFirstRelease(wider.Resources, from.Resources)
	}

	rows := snapshot.ByID(from.Resources)
	for _, r := range wider.Resources {
		switch known := rows[r.Id]; {
		case known == nil && !findable[r.Id], isUpgrade && (wasOutOfReach(known) || isHashedByServers(known)):
			rows[r.Id] = r
		case known != nil && (isUpgrade || slices.ContainsFunc(r.Uses, isNewUse)):
			rows[r.Id] = foundAs(known, r, isNewUse)
		}
	}
	if isUpgrade {
		dropNoLongerSought(rows, from, wider)
	}

	widened := snapshot.WithoutResources(from)
	widened.Resources = snapshot.Sorted(rows)
	widened.Search = max(from.Search, wider.Search)
	widened.Environments = slices.Concat(from.Environments, wider.Environments)
	return widened
}

// foundAs returns an earlier state of a resource, with how a wider search has found it.
func foundAs(earlier, wider *coordv1.Resource, isNewUse func(*coordv1.ResourceUse) bool) *coordv1.Resource {
	r := proto.CloneOf(earlier)
	r.Place = wider.Place
	r.Folder = wider.Folder
	if r.ContentHash == wider.ContentHash {
		r.Imports = wider.Imports
	}
	for _, use := range wider.Uses {
		if isNewUse(use) {
			r.Uses = append(r.Uses, use)
		}
	}
	return r
}

// wasOutOfReach reports whether a row of the first release is one of the user's own that it could not
// read whole, as it followed no link out of the home folder.
func wasOutOfReach(r *coordv1.Resource) bool {
	lacksHash := func(f *coordv1.SkillFile) bool { return f.ContentHash == "" }
	isFile := r.GetScope() == snapshot.User && r.GetKind() != snapshot.MCPServer
	return isFile && (r.ContentHash == "" || slices.ContainsFunc(r.Files, lacksHash))
}

// isHashedByServers reports whether a row is a config in which an editor keeps its state too. Which of
// its servers make up the hash has changed, so that of the first release cannot be compared.
func isHashedByServers(r *coordv1.Resource) bool {
	return r.GetKind() == snapshot.MCPConfig && r.GetScope() == snapshot.User && r.GetSizeBytes() == 0
}

// dropNoLongerSought removes the rows of the first release that wider lacks though nothing has changed. They
// stood for a folder behind a link out of the home folder, or a config named them by a key that has no effect.
func dropNoLongerSought(rows map[string]*coordv1.Resource, from, wider *coordv1.Snapshot) {
	found := snapshot.ByID(wider.Resources)
	for _, r := range from.Resources {
		if found[r.Id] == nil && wasOutOfReach(r) && r.ContentHash == "" {
			delete(rows, r.Id)
		}
		if r.Kind != snapshot.MCPConfig || found[r.Id].GetContentHash() != r.ContentHash {
			continue
		}
		for _, id := range r.Imports {
			if found[id] == nil && rows[id].GetPlace() == "" {
				delete(rows, id)
			}
		}
	}
}
