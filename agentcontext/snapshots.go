package agentcontext

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/diff"
	"github.com/agentcoord/coord/internal/context/history"
	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// checkoutState is a checkout at the moment of one request.
type checkoutState struct {
	*manager

	current *version
}

// stateOf brings the checkout that a request names up to date. With resync, that
// includes a new search of all its folders.
func (s *Service) stateOf(ctx context.Context, checkout string, resync bool) (checkoutState, error) {
	m, err := s.managerFor(checkout)
	if err != nil {
		return checkoutState{}, err
	}
	w := noWork
	if resync {
		w = fullScan
		s.announceResync(ctx, m.root)
	}
	current, err := m.refresh(ctx, w)
	return checkoutState{manager: m, current: current}, err
}

// snapshotAt returns the snapshot that ref names. An empty ref is the current one.
// A version or a hash wins over a git revision of the same name.
func (c checkoutState) snapshotAt(ctx context.Context, ref string) (*coordv1.Snapshot, error) {
	snap, err := c.snapshotInHistory(ctx, ref)
	if code := errcode.Of(err); code == errcode.NotFound || code == errcode.Invalid {
		return c.snapshotOfCommit(ctx, ref, err)
	}
	return snap, err
}

// snapshotInHistory is [checkoutState.snapshotAt] for a ref that is no git revision.
func (c checkoutState) snapshotInHistory(ctx context.Context, ref string) (*coordv1.Snapshot, error) {
	if ref == "" || ref == c.current.AggregateHash || ref == versionRef(c.current.Version) {
		return c.current.Snapshot, nil
	}
	return c.service.history.Load(ctx, c.historyKey, ref)
}

func versionRef(version int64) string { return fmt.Sprintf("v%d", version) }

// launchDir returns an editor's folder relative to the checkout. Outside it, that is the root.
func (c checkoutState) launchDir(dir string) string {
	dir = resolveLinks(dir)
	if !scan.IsInside(c.root, dir) {
		return "."
	}
	rel, _ := filepath.Rel(c.root, dir)
	return rel
}

// GetSnapshot returns a page of one of a checkout's snapshots.
func (s *Service) GetSnapshot(ctx context.Context, req *coordv1.GetSnapshotRequest) (*coordv1.GetSnapshotResponse, error) {
	if _, err := s.useCallersVariables(ctx, req.Variables); err != nil {
		return nil, err
	}
	c, err := s.stateOf(ctx, req.Checkout, req.Resync)
	if err != nil {
		return nil, err
	}
	return snapshot.Page(req, func(ref string) (*coordv1.Snapshot, error) { return c.snapshotAt(ctx, ref) })
}

// ListSnapshots returns a checkout's versions, without their resources.
func (s *Service) ListSnapshots(ctx context.Context, req *coordv1.ListSnapshotsRequest) (*coordv1.ListSnapshotsResponse, error) {
	if req.Limit < 0 {
		return nil, errcode.Invalid.Errorf("the limit is %d; give a number of snapshots, or 0 for all", req.Limit)
	}
	c, err := s.stateOf(ctx, req.Checkout, false)
	if err != nil {
		return nil, err
	}
	heads, err := s.history.List(ctx, c.historyKey, cmp.Or(int(req.Limit), history.Depth))
	return &coordv1.ListSnapshotsResponse{Snapshots: snapshot.FitInMessage(heads)}, err
}

// DiffSnapshots compares two versions, by default the current one and the one before it.
func (s *Service) DiffSnapshots(ctx context.Context, req *coordv1.DiffSnapshotsRequest) (*coordv1.DiffSnapshotsResponse, error) {
	env, err := s.useCallersVariables(ctx, req.Variables)
	if err != nil {
		return nil, err
	}
	if req.AgentId != "" {
		env, _ = s.environments.get(req.AgentId)
	}
	c, err := s.stateOf(ctx, req.Checkout, req.Resync)
	if err != nil {
		return nil, err
	}
	to, err := c.snapshotAt(ctx, req.To)
	if err != nil {
		return nil, err
	}
	from := to // The first version has none before it.
	if req.From != "" || to.Version > 1 {
		from, err = c.snapshotAt(ctx, cmp.Or(req.From, versionRef(to.Version-1)))
		if err != nil {
			return nil, err
		}
	}
	if req.Client != "" {
		from, err = s.history.Widen(ctx, c.historyKey, from, to)
		if err != nil {
			return nil, err
		}
	}
	opts := diff.Options{Client: req.Client, LaunchDir: c.launchDir(req.LaunchDir), Environment: env, Settings: true}
	return s.history.Diff(ctx, from, to, opts, req.Brief)
}

// GetClientView says what one editor loads of one of a checkout's snapshots.
func (s *Service) GetClientView(ctx context.Context, req *coordv1.GetClientViewRequest) (*coordv1.GetClientViewResponse, error) {
	ed, err := editors.ByName(req.Client)
	if err != nil {
		return nil, err
	}
	env, err := s.useCallersVariables(ctx, req.Variables)
	if err != nil {
		return nil, err
	}
	c, err := s.stateOf(ctx, req.Checkout, req.Resync)
	if err != nil {
		return nil, err
	}
	snap, err := c.snapshotAt(ctx, req.Ref)
	if err != nil {
		return nil, err
	}
	return history.View(snap, loadrules.Start{Editor: ed, Dir: c.launchDir(req.LaunchDir), Environment: env}), nil
}

// WatchSnapshots sends the current version with its changes since the one that req
// names, and then each later version. A slow reader gets several as one.
func (s *Service) WatchSnapshots(req *coordv1.WatchSnapshotsRequest, stream coordv1.DRPCContextService_WatchSnapshotsStream) error {
	ctx := stream.Context()
	// A bridge opens this stream when its editor starts, which is the moment to
	// find the new files in folders that are not watched, and those that its variables lead to.
	_, env := proc.EditorOfPeer(ctx)
	if _, err := s.useCallersVariables(ctx, editors.EnvironmentOf(env.Get)); err != nil {
		return err
	}
	c, err := s.stateOf(ctx, req.Checkout, true)
	if err != nil {
		return err
	}
	current := c.current
	known := current.Snapshot // what the reader has
	if earlier, err := c.snapshotInHistory(ctx, versionRef(req.Since)); err == nil {
		known = earlier
	}

	for {
		changes := diff.Between(known.Resources, current.Resources, diff.Options{Settings: true})
		resp := &coordv1.WatchSnapshotsResponse{Snapshot: snapshot.WithoutResources(current.Snapshot), Changes: snapshot.FitInMessage(changes)}
		resp.Omitted = int32(len(changes) - len(resp.Changes))
		if err := stream.Send(resp); err != nil {
			return err
		}

		known = current.Snapshot
		current, err = c.waitForVersionAfter(ctx, current)
		if err != nil {
			return err
		}
	}
}

// waitForVersionAfter returns the latest version, once that has another number than v.
func (m *manager) waitForVersionAfter(ctx context.Context, v *version) (*version, error) {
	for number := v.Version; v.Version == number; v = m.latest.Load() {
		select {
		case <-v.replaced:
		case <-m.done:
			return nil, errcode.Unavailable.Errorf("%s is no longer watched: it is gone, or the daemon is stopping", m.root)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return v, nil
}
