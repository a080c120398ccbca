package servers

// This file has the RPCs that start servers and list them or their tools.

import (
	"context"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// sharedToolsBudget is the room for all shared tools of a checkout, which travel in one message.
const sharedToolsBudget = rpc.MaxMessageSize * 3 / 4

// ListServers implements [coordv1.DRPCServerServiceServer].
func (m *Manager) ListServers(ctx context.Context, req *coordv1.ListServersRequest) (*coordv1.ListServersResponse, error) {
	c, err := m.openCheckout(ctx, req.GetCaller(), req.GetEnviron(), true)
	if err != nil {
		return nil, err
	}
	all := func(*server) bool { return true }
	m.startServers(c, req.GetEnviron(), all)
	resp := &coordv1.ListServersResponse{}
	resp.Servers = m.describeOnceStarted(ctx, c, req.GetTimeoutMs(), all)

	snap, err := snapshot.Fetch(ctx, m.opts.Contexts, &coordv1.GetSnapshotRequest{Checkout: c.root})
	for _, r := range snap.GetResources() {
		if r.GetKind() == snapshot.MCPConfig && r.GetError() != "" {
			resp.Problems = append(resp.Problems, r.GetSource()+": "+r.GetError())
		}
	}
	return resp, err
}

// startServers takes a command's environment as the checkout's, and starts the chosen
// servers that have not run with it or that failed.
func (m *Manager) startServers(c *checkout, environ []byte, isChosen func(*server) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	c.env = c.env.With(proc.UnpackEnv(environ))
	m.startNewServers(c)
	for _, s := range c.servers {
		if s.isBlocked() || !isChosen(s) {
			continue
		}
		if s.primary.reportedErr != nil || !s.primaryUses(c.env) {
			m.ensureInstance(s, c.env, noOwner)
		}
	}
}

// describeOnceStarted describes the chosen servers when none is starting, or the time is up.
func (m *Manager) describeOnceStarted(ctx context.Context, c *checkout, timeoutMs int64, isChosen func(*server) bool) []*coordv1.Server {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(timeoutMs)*time.Millisecond)
	defer cancel()
	// If the wait fails, a server that is still starting is described as that.
	_ = m.waitUntil(ctx, func() bool {
		return !slices.ContainsFunc(c.servers, func(s *server) bool { return isChosen(s) && s.isStarting() })
	})

	m.mu.Lock()
	defer m.mu.Unlock()
	var described []*coordv1.Server
	for _, s := range c.servers {
		if isChosen(s) {
			described = append(described, m.describe(s))
		}
	}
	return described
}

// ListServerTools implements [coordv1.DRPCServerServiceServer].
func (m *Manager) ListServerTools(ctx context.Context, req *coordv1.ListServerToolsRequest) (*coordv1.ListServerToolsResponse, error) {
	c, err := m.openCheckout(ctx, req.GetCaller(), req.GetEnviron(), true)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	s, err := c.findServer(req.GetServer())
	m.mu.Unlock()
	if err != nil {
		return nil, err
	}

	var tools *snapshot.ToolSet
	err = m.withHandle(ctx, c, s, req.GetEnviron(), noOwner, func(h handle) (err error) {
		// The server is asked anew, since not every one announces its changes.
		if tools, err = m.refreshTools(ctx, h.instance, h.conn); err != nil {
			return h.failure(err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	return &coordv1.ListServerToolsResponse{Tools: m.allowedTools(s, tools), Held: m.describeHeldTools(s)}, nil
}

// OfferEnvironment implements [coordv1.DRPCServerServiceServer].
func (m *Manager) OfferEnvironment(ctx context.Context, req *coordv1.OfferEnvironmentRequest) (*coordv1.OfferEnvironmentResponse, error) {
	_, err := m.addBridgeEnviron(ctx, req.GetCaller(), req.GetEnviron())
	return &coordv1.OfferEnvironmentResponse{}, err
}

// addBridgeEnviron gives a bridge's checkout the variables that it lacks, and starts
// the servers that have not run with those.
func (m *Manager) addBridgeEnviron(ctx context.Context, caller *coordv1.Caller, environ []byte) (*checkout, error) {
	c, err := m.openCheckout(ctx, caller, environ, false)
	if err != nil {
		return nil, err
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	c.env = proc.UnpackEnv(environ).With(c.env)
	m.startNewServers(c)
	for _, s := range c.servers {
		if !s.isBlocked() && !s.primaryUses(c.env) {
			m.ensureInstance(s, c.env, noOwner)
		}
	}
	return c, nil
}

// WatchSharedTools implements [coordv1.DRPCServerServiceServer].
func (m *Manager) WatchSharedTools(req *coordv1.WatchSharedToolsRequest, stream coordv1.DRPCServerService_WatchSharedToolsStream) error {
	ctx := stream.Context()
	c, err := m.addBridgeEnviron(ctx, req.GetCaller(), req.GetEnviron())
	if err != nil {
		return err
	}

	var sent *coordv1.WatchSharedToolsResponse
	for {
		var current *coordv1.WatchSharedToolsResponse
		err := m.waitUntil(ctx, func() bool {
			current = m.sharedTools(c)
			return sent == nil || !proto.Equal(current, sent)
		})
		if err != nil {
			return err
		}
		if err := stream.Send(current); err != nil {
			return err
		}
		sent = current
	}
}

// sharedTools lists the tools that agents may call, and then their servers, as far as they
// fit the budget. The caller holds m.mu.
func (m *Manager) sharedTools(c *checkout) *coordv1.WatchSharedToolsResponse {
	resp := &coordv1.WatchSharedToolsResponse{}
	room := sharedToolsBudget
	for _, s := range c.servers {
		if s.tools == nil && s.isStarting() {
			resp.Starting = true
		}
		leftOut := 0
		for _, t := range m.allowedTools(s, s.tools) {
			switch size := proto.Size(t); {
			case t.GetHeld() || t.GetName() == "":
			case size > room:
				leftOut++
			default:
				resp.Tools = append(resp.Tools, t)
				room -= size
			}
		}
		s.cuts.noteNoRoom("tools", leftOut)
	}
	for _, s := range c.sharingServers() {
		shared := m.describeShared(s)
		room -= proto.Size(shared)
		s.cuts.note("server", room < 0, "its instructions are left out, and its lists are not followed, "+noRoom())
		if room >= 0 {
			resp.Servers = append(resp.Servers, shared)
		}
	}
	return resp
}
