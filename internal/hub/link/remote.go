package link

import (
	"context"
	"errors"
	"sync"
	"time"

	"cdr.dev/slog/v3"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/internal/rpc/tunnel"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxReconnectDelay is the longest pause between two attempts to reach the hub.
const maxReconnectDelay = 4 * time.Second

var errConnectionLost = errors.New("the connection was lost")

// remote is the hub that the workspace is linked to. It forwards the daemon's calls
// there, and keeps the hub's copy of the snapshots up to date.
type remote struct {
	*settings

	manager *Manager
	client  *tunnel.Client
	source  *source
	writes  writeGate
	// firstAttemptDone is closed once the first announcement has worked or failed.
	firstAttemptDone chan struct{}
	firstAttempt     sync.Once

	mu        sync.Mutex
	conns     map[any]*tunnel.ClientConn // The key is a client's connection to the daemon.
	connected bool
	// problem is the text of the last attempt's error, or empty.
	problem string
	// currentPerson is whom the hub last took the link for. It becomes empty when
	// that person's token is revoked.
	currentPerson string
}

func (m *Manager) newRemote(s *settings) (*remote, error) {
	r := &remote{
		settings:         s,
		manager:          m,
		source:           &source{manager: m, sharing: s.sharing},
		writes:           newWriteGate(),
		firstAttemptDone: make(chan struct{}),
		conns:            map[any]*tunnel.ClientConn{},
		currentPerson:    s.person,
	}

	// The hub can call this one service, and nothing on the daemon's own router.
	router := rpc.NewRouter(nil)
	if err := coordv1.DRPCRegisterSourceService(router, r.source); err != nil {
		return nil, err
	}
	client, err := tunnel.NewClient(s.access, tunnel.ClientOptions{Handler: router, Log: m.opts.Log})
	if err != nil {
		return nil, err
	}
	r.client = client
	return r, nil
}

// HandleRPC forwards a call to the hub, whatever its service.
func (r *remote) HandleRPC(stream drpc.Stream, name string) error {
	conn := gatedConn{Conn: r.connFor(stream.Context()), gate: r.writes}
	return rpc.Forward(conn, stream, name)
}

// connFor returns the connection to the hub for the client that makes a call. Each
// client has its own, so that the hub sees it hang up and at once ends its leases on mail.
func (r *remote) connFor(ctx context.Context) *tunnel.ClientConn {
	key := rpc.ConnectionKey(ctx)
	r.mu.Lock()
	defer r.mu.Unlock()
	if conn := r.conns[key]; conn != nil {
		return conn
	}

	conn := r.client.NewConn()
	r.conns[key] = conn
	rpc.OnHangup(ctx, func() {
		_ = conn.Close() // It cannot fail.
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.conns, key)
	})
	return conn
}

// run keeps the link up, and the hub's snapshots current, until ctx ends.
func (r *remote) run(ctx context.Context) {
	release := r.manager.opts.Hold()
	defer release()
	defer r.client.Close()
	select {
	case <-r.manager.sharingStarted:
	case <-ctx.Done():
		return
	}

	changed := make(chan struct{}, 1)
	var workers sync.WaitGroup
	defer workers.Wait()
	workers.Go(func() { r.source.watch(ctx, changed) })
	workers.Go(func() { r.followErasures(ctx) })

	_ = retry.Until(ctx, maxReconnectDelay, func() error { // It ends only with ctx.
		err := r.announceChanges(ctx, changed)
		if ctx.Err() == nil {
			r.setProblem(ctx, err)
		}
		return err
	})
}

// announceChanges connects, announces the snapshots, and announces them again at each
// change for as long as that connection lasts. It always returns an error.
func (r *remote) announceChanges(ctx context.Context, changed <-chan struct{}) error {
	lost, err := r.connect(ctx)
	if err != nil {
		r.setDisconnected()
		return err
	}
	if err := r.manager.refreshNotes(ctx); err != nil {
		return err
	}
	r.source.reset()

	for {
		announcement, problem := r.source.offer(ctx, r.machineID, r.client.Hub())
		if _, err := r.client.Hub().Announce(ctx, announcement); err != nil {
			return err
		}
		r.setProblem(ctx, problem)

		select {
		case <-changed:
		case <-lost:
			r.setDisconnected()
			return errConnectionLost
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// connect opens the tunnel, and records whom the hub takes the link for. The channel
// is closed when the tunnel ends.
func (r *remote) connect(ctx context.Context) (lost <-chan struct{}, _ error) {
	lost, err := r.client.Connect(ctx)
	if err != nil {
		return nil, err
	}
	hub, err := r.client.Hub().GetHub(ctx, &coordv1.GetHubRequest{})
	if err != nil {
		return nil, err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.connected = true
	r.currentPerson = hub.GetPerson()
	return lost, nil
}

func (r *remote) setDisconnected() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.connected = false
}

// setProblem records how an attempt to announce has ended, and logs that if it
// differs from the attempt before.
func (r *remote) setProblem(ctx context.Context, err error) {
	problem := ""
	if err != nil {
		problem = err.Error()
	}
	r.mu.Lock()
	unchanged := problem == r.problem
	r.problem = problem
	r.mu.Unlock()
	r.firstAttempt.Do(func() { close(r.firstAttemptDone) })

	switch {
	case unchanged:
	case err != nil:
		r.manager.opts.Log.Warn(ctx, "the link to the hub is in trouble", slog.Error(err))
	default:
		r.manager.opts.Log.Info(ctx, "the link to the hub is up")
	}
}

// status describes the link. A nil remote stands for a workspace that has none.
func (r *remote) status() *coordv1.LinkStatus {
	if r == nil {
		return &coordv1.LinkStatus{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	status := &coordv1.LinkStatus{
		Linked:       true,
		Urls:         r.access.GetUrls(),
		Workspace:    r.access.GetWorkspace(),
		Person:       r.currentPerson,
		ShareHome:    r.sharing.home,
		ShareIgnored: r.sharing.ignored,
		LinkedAt:     r.linkedAt,
		Connected:    r.connected,
		Error:        r.problem,
	}

	loginLapsed := r.person != "" && r.currentPerson == ""
	if loginLapsed && status.GetError() == "" {
		status.Error = "the token of " + r.person + " no longer holds; see: coord hub login"
	}
	return status
}
