package web

// This file lists the checkouts whose context the page can show, alike for a daemon and for a hub.

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"slices"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Checkout is one checkout with its latest snapshot.
type Checkout struct {
	// ID is what the ContextService takes as a checkout.
	ID   string `json:"id"`
	Host string `json:"host"`
	Path string `json:"path"`
	// Reference is the ID of the checkout that this one is compared with. It may be its own.
	Reference string `json:"reference"`

	Version       int64  `json:"version"`
	AggregateHash string `json:"aggregate_hash"`
	// WorkspaceHash is short, as "coord hub workspaces" shows it.
	WorkspaceHash string `json:"workspace_hash"`
	// OfflineSince is when its daemon left the hub, or 0 if the snapshot is current.
	OfflineSince int64 `json:"offline_since"`
}

// localCheckouts describes this machine's checkouts. Each is compared with its main one.
func localCheckouts(ctx context.Context, conn drpc.Conn, roots []string) ([]Checkout, error) {
	contexts := coordv1.NewDRPCContextServiceClient(conn)
	host := proc.Origin(os.Getenv).GetHost()
	var all []Checkout
	for _, root := range roots {
		resp, err := contexts.GetSnapshot(ctx, &coordv1.GetSnapshotRequest{Checkout: root, HashesOnly: true})
		if errcode.Of(err) == errcode.NotFound {
			continue // It has just been removed.
		}
		if err != nil {
			return nil, err
		}
		snap := resp.GetSnapshot()
		all = append(all, Checkout{
			ID:            root,
			Host:          host,
			Path:          root,
			Reference:     workspace.MainCheckout(root),
			Version:       snap.GetVersion(),
			AggregateHash: snap.GetAggregateHash(),
			WorkspaceHash: snapshot.ShortHash(snap.GetWorkspaceHash()),
		})
	}
	return all, nil
}

// LinkedCheckouts describes those of a hub's checkouts of which it has a snapshot. A hub knows no
// main one, so all are compared with [reference].
func LinkedCheckouts(linked []*coordv1.LinkedCheckout) []Checkout {
	linked = slices.DeleteFunc(slices.Clone(linked), func(c *coordv1.LinkedCheckout) bool { return c.GetVersion() == 0 })
	if len(linked) == 0 {
		return nil
	}
	referenceID := reference(linked).GetId()
	var all []Checkout
	for _, c := range linked {
		checkout := Checkout{
			ID:            c.GetId(),
			Host:          c.GetHost(),
			Path:          c.GetPath(),
			Reference:     referenceID,
			Version:       c.GetVersion(),
			AggregateHash: c.GetAggregateHash(),
			WorkspaceHash: snapshot.ShortHash(c.GetWorkspaceHash()),
		}
		if !c.GetOnline() {
			checkout.OfflineSince = c.GetSeenAt()
		}
		all = append(all, checkout)
	}
	return all
}

// reference returns a checkout with the workspace hash that most of those online have. Of several, it
// is the one that has had its hash for longest.
func reference(linked []*coordv1.LinkedCheckout) *coordv1.LinkedCheckout {
	online := map[string]int{}
	for _, c := range linked {
		if c.GetOnline() {
			online[c.GetWorkspaceHash()]++
		}
	}
	agreeing := func(c *coordv1.LinkedCheckout) int {
		if !c.GetOnline() {
			return 0
		}
		return online[c.GetWorkspaceHash()]
	}
	return slices.MinFunc(linked, func(a, b *coordv1.LinkedCheckout) int {
		return cmp.Or(cmp.Compare(agreeing(b), agreeing(a)), cmp.Compare(a.GetSince(), b.GetSince()))
	})
}

// serveCheckouts answers with the checkouts, and the editors for which their context can be shown.
func serveCheckouts(v *request) error {
	checkouts, err := v.Checkouts(v.r.Context())
	if err != nil {
		return err
	}
	type editor struct {
		Name  string `json:"name"`
		Title string `json:"title"`
	}
	var known []editor
	for _, e := range editors.All() {
		known = append(known, editor{Name: e.Name, Title: e.Title})
	}
	return json.NewEncoder(v.w).Encode(map[string]any{"checkouts": append([]Checkout{}, checkouts...), "editors": known})
}
