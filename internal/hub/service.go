package hub

import (
	"context"

	"storj.io/drpc/drpcconn"

	"github.com/agentcoord/coord/internal/host/buildinfo"
	"github.com/agentcoord/coord/internal/hub/checkouts"
	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// service is the HubService of one workspace. Package checkouts answers the calls
// that are about checkouts.
type service struct {
	hub       *Hub
	workspace *workspace
}

func (s service) GetHub(ctx context.Context, _ *coordv1.GetHubRequest) (*coordv1.GetHubResponse, error) {
	a := admissionOf(ctx)
	return &coordv1.GetHubResponse{
		Id:        s.hub.store.hubID,
		Version:   buildinfo.Version(),
		Api:       buildinfo.API,
		Workspace: s.workspace.name,
		Kind:      a.principal.Kind,
		Name:      a.principal.Name,
		Person:    a.scope.Person,
	}, nil
}

func (s service) ListWorkspaces(
	ctx context.Context, req *coordv1.ListWorkspacesRequest,
) (*coordv1.ListWorkspacesResponse, error) {
	principal := admissionOf(ctx).principal
	return s.hub.store.ListWorkspaces(ctx, func(name string) bool {
		return principal.MayAccess(name) && (req.GetName() == "" || req.GetName() == name)
	})
}

// Announce takes a daemon's list of its checkouts. Before it answers, the hub pulls
// the snapshots that it lacks, by calls in the other direction of the same tunnel.
func (s service) Announce(ctx context.Context, req *coordv1.AnnounceRequest) (*coordv1.AnnounceResponse, error) {
	link := admissionOf(ctx).link
	if link == nil {
		return nil, errcode.Refused.Errorf(
			"the hub pulls snapshots back over a daemon's link, and this call came another way; see: coord hub link")
	}
	link.hasAnnounced.Store(true)

	daemon := rpc.NewPool(func(context.Context) (*drpcconn.Conn, error) { return link.tunnel.Open() })
	defer daemon.Close()
	resp, err := s.workspace.checkouts.Announce(ctx, req, checkouts.Link{
		Replica: s.hub.replicaID,
		ID:      link.id,
		Source:  coordv1.NewDRPCSourceServiceClient(daemon),
	})

	s.hub.metrics.snapshots.Add(float64(resp.GetSnapshots()))
	s.hub.metrics.contentBytes.Add(float64(resp.GetContentBytes()))
	return resp, err
}

func (s service) ListCheckoutHistory(
	ctx context.Context, req *coordv1.ListCheckoutHistoryRequest,
) (*coordv1.ListCheckoutHistoryResponse, error) {
	return s.workspace.checkouts.History(ctx, req)
}

func (s service) DiffCheckouts(
	ctx context.Context, req *coordv1.DiffCheckoutsRequest,
) (*coordv1.DiffCheckoutsResponse, error) {
	return s.workspace.checkouts.Diff(ctx, req)
}

func (s service) ListUploads(
	ctx context.Context, req *coordv1.ListUploadsRequest,
) (*coordv1.ListUploadsResponse, error) {
	return s.workspace.checkouts.ListUploads(ctx, req)
}

func (s service) EraseUploads(
	ctx context.Context, req *coordv1.EraseUploadsRequest,
) (*coordv1.EraseUploadsResponse, error) {
	return s.workspace.checkouts.EraseUploads(ctx, req)
}
