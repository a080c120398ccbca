package hub

import (
	"context"
	"crypto/rand"
	"net/http"
	"sync/atomic"
	"time"

	"cdr.dev/slog/v3"
	"storj.io/drpc/drpcconn"

	"github.com/agentcoord/coord/internal/buildinfo"
	"github.com/agentcoord/coord/internal/hub/auth"
	"github.com/agentcoord/coord/internal/hub/checkouts"
	"github.com/agentcoord/coord/internal/hub/tunnel"
	"github.com/agentcoord/coord/internal/retry"
	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// link is an open tunnel.
type link struct {
	id        string
	tunnel    *tunnel.Tunnel
	announced atomic.Bool
}

func (h *Hub) serveTunnel(w http.ResponseWriter, r *http.Request) {
	if !h.workers.enter() {
		h.refuse(w, errStopping)
		return
	}
	defer h.workers.leave()
	v, err := h.admitTunnel(r)
	if err != nil {
		h.refuse(w, err)
		return
	}
	defer v.Close()
	t, err := tunnel.Upgrade(w, r)
	if err != nil {
		return
	}
	v.link, v.scope.Cut = &link{id: rand.Text(), tunnel: t}, t.Done()
	h.metrics.Links.Add(1)
	defer h.metrics.Links.Add(-1)

	// The tunnel ends before its calls do, so that they know it for a cut.
	defer context.AfterFunc(v.ctx, func() { _ = t.Close() })()
	err = rpc.Serve(h.lines, h.opts.Log, t, gate{v})
	h.opts.Log.Debug(v.ctx, "a tunnel ended", slog.F("token", v.Principal.Name), slog.Error(err))
	if v.link.announced.Load() { // after a drain, the replica's end says the same
		_ = retry.Until(h.life, 10*time.Second, func() error { return v.space.checkouts.Leave(h.life, v.link.id) })
	}
}

// admitTunnel lets a person's token come along with a machine's. One that no
// longer holds costs the link only its person.
func (h *Hub) admitTunnel(r *http.Request) (*Visit, error) {
	p, err := h.verify(r.Context(), bearer(r))
	if err != nil {
		return nil, err
	}
	v, err := h.enter(h.lines, p, workspaceOf(r), p.Kind != auth.Agent)
	token := r.Header.Get(tunnel.PersonHeader)
	if err != nil || token == "" || p.Kind == auth.Agent {
		return v, err
	}
	switch person, err := h.door.Verify(r.Context(), token); {
	case errcode.Of(err) == errcode.Unauthenticated:
	case err != nil:
		v.Close()
		return nil, err
	case person.Kind == auth.Person && person.MayEnter(v.Workspace):
		ctx, leavePerson := h.door.While(v.ctx, person)
		leave := v.leave
		v.ctx, v.leave, v.scope.Person = ctx, func() { leavePerson(); leave() }, person.Name
	}
	return v, nil
}

// service is the HubService of one workspace.
type service struct {
	hub   *Hub
	space *space
}

func visitOf(ctx context.Context) *Visit {
	return ctx.Value(visitKey{}).(*Visit) //nolint:forcetypeassert // the gate put it there
}

func (s service) GetHub(ctx context.Context, _ *coordv1.GetHubRequest) (*coordv1.GetHubResponse, error) {
	v := visitOf(ctx)
	return &coordv1.GetHubResponse{
		Id: s.hub.store.id, Version: buildinfo.Version(), Workspace: v.Workspace, Kind: v.Principal.Kind, Name: v.Principal.Name, Person: v.scope.Person,
	}, nil
}

func (s service) ListWorkspaces(ctx context.Context, req *coordv1.ListWorkspacesRequest) (*coordv1.ListWorkspacesResponse, error) {
	p := visitOf(ctx).Principal
	return s.hub.store.Workspaces(ctx, func(name string) bool { return p.MayEnter(name) && (req.GetName() == "" || req.GetName() == name) })
}

func (s service) ListCheckoutHistory(ctx context.Context, req *coordv1.ListCheckoutHistoryRequest) (*coordv1.ListCheckoutHistoryResponse, error) {
	return s.space.checkouts.History(ctx, req)
}

func (s service) DiffCheckouts(ctx context.Context, req *coordv1.DiffCheckoutsRequest) (*coordv1.DiffCheckoutsResponse, error) {
	return s.space.checkouts.Diff(ctx, req)
}

func (s service) Announce(ctx context.Context, req *coordv1.AnnounceRequest) (*coordv1.AnnounceResponse, error) {
	l := visitOf(ctx).link
	if l == nil {
		return nil, errcode.Refused.Errorf("the hub pulls snapshots back over a daemon's link, and this call came another way; see: coord hub link")
	}
	l.announced.Store(true)
	back := rpc.NewPool(func(context.Context) (*drpcconn.Conn, error) {
		conn, err := l.tunnel.Open()
		if err != nil {
			return nil, rpc.ErrLost
		}
		return rpc.NewConn(conn), nil
	})
	defer back.Close()
	resp, err := s.space.checkouts.Announce(ctx, req, checkouts.Link{Replica: s.hub.replica, ID: l.id, Source: coordv1.NewDRPCSourceServiceClient(back)})
	s.hub.metrics.Snapshots.Add(int64(resp.GetSnapshots()))
	s.hub.metrics.ContentBytes.Add(resp.GetContentBytes())
	return resp, err
}
