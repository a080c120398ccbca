package checkouts

import (
	"cmp"
	"context"
	"path"
	"strings"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/context/diff"
	"github.com/agentcoord/coord/internal/context/history"
	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Register serves those calls of the ContextService that only read a snapshot. Where a
// request to a daemon gives a checkout's root, a request to a hub names a linked checkout.
func (r *Registry) Register(mux drpc.Mux) error {
	mux = rpc.OnlyMethods(mux,
		"/coord.v1.ContextService/GetSnapshot",
		"/coord.v1.ContextService/GetContent",
		"/coord.v1.ContextService/ListSnapshots",
		"/coord.v1.ContextService/DiffSnapshots",
		"/coord.v1.ContextService/GetClientView",
	)
	return coordv1.DRPCRegisterContextService(mux, &contextService{registry: r})
}

// contextService answers from the snapshots that the hub has pulled.
type contextService struct {
	coordv1.DRPCContextServiceUnimplementedServer

	registry *Registry
}

// load returns a snapshot of the named checkout. An empty ref means the current one.
func (s *contextService) load(ctx context.Context, checkout, ref string) (*coordv1.Snapshot, error) {
	c, err := s.registry.findCheckout(ctx, checkout)
	if err != nil {
		return nil, err
	}
	return s.registry.loadSnapshot(ctx, c, ref)
}

// launchDir returns an absolute folder relative to the named checkout. One outside it stands for its root.
func (s *contextService) launchDir(ctx context.Context, checkout, dir string) (string, error) {
	c, err := s.registry.findCheckout(ctx, checkout)
	if err != nil {
		return "", err
	}
	if below, ok := strings.CutPrefix(dir, c.GetPath()+"/"); ok {
		return path.Clean(below), nil
	}
	return ".", nil
}

func (s *contextService) GetSnapshot(
	ctx context.Context, req *coordv1.GetSnapshotRequest,
) (*coordv1.GetSnapshotResponse, error) {
	load := func(ref string) (*coordv1.Snapshot, error) { return s.load(ctx, req.GetCheckout(), ref) }
	return snapshot.Page(req, load)
}

func (s *contextService) GetContent(
	ctx context.Context, req *coordv1.GetContentRequest,
) (*coordv1.GetContentResponse, error) {
	snap, err := s.load(ctx, req.GetCheckout(), req.GetRef())
	if err != nil {
		return nil, err
	}
	return s.registry.history.Content(ctx, snap, req.GetId(), req.GetId())
}

func (s *contextService) ListSnapshots(
	ctx context.Context, req *coordv1.ListSnapshotsRequest,
) (*coordv1.ListSnapshotsResponse, error) {
	list := &coordv1.ListCheckoutHistoryRequest{Checkout: req.GetCheckout(), Limit: req.GetLimit()}
	resp, err := s.registry.History(ctx, list)
	return &coordv1.ListSnapshotsResponse{Snapshots: resp.GetSnapshots()}, err
}

func (s *contextService) DiffSnapshots(
	ctx context.Context, req *coordv1.DiffSnapshotsRequest,
) (*coordv1.DiffSnapshotsResponse, error) {
	to, err := s.load(ctx, req.GetCheckout(), req.GetTo())
	if err != nil {
		return nil, err
	}
	previous := versionRef(max(1, to.GetVersion()-1))
	from, err := s.load(ctx, req.GetCheckout(), cmp.Or(req.GetFrom(), previous))
	if err != nil {
		return nil, err
	}
	launchDir, err := s.launchDir(ctx, req.GetCheckout(), req.GetLaunchDir())
	if err != nil {
		return nil, err
	}
	opts := diff.Options{Client: req.GetClient(), LaunchDir: launchDir}
	return s.registry.history.Diff(ctx, from, to, opts, req.GetBrief())
}

func (s *contextService) GetClientView(
	ctx context.Context, req *coordv1.GetClientViewRequest,
) (*coordv1.GetClientViewResponse, error) {
	editor, err := editors.ByName(req.GetClient())
	if err != nil {
		return nil, err
	}
	snap, err := s.load(ctx, req.GetCheckout(), req.GetRef())
	if err != nil {
		return nil, err
	}
	launchDir, err := s.launchDir(ctx, req.GetCheckout(), req.GetLaunchDir())
	if err != nil {
		return nil, err
	}
	return history.View(snap, loadrules.Start{Editor: editor, Dir: launchDir}), nil
}
