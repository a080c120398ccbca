package servers

// This file gathers the prompts, the resources or the templates of all shared servers
// into one list.

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"cdr.dev/slog/v3"
	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/mcpbridge/servers/internal/upstream"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// An editor asks for these lists before its first turn, so one slow server must not hold them up.
const (
	// startWait is how long a listing waits for servers that are starting.
	startWait = time.Second
	// listTimeout is how long it waits for a server's list.
	listTimeout = 5 * time.Second
)

// The methods that ask for the lists.
const (
	listPrompts   = "prompts/list"
	listResources = "resources/list"
	listTemplates = "resources/templates/list"
)

// A sharedList is a kind of list, as one server has it.
type sharedList struct {
	upstream.List

	isOffered bool
	// share gives an item the name or the URI that it has in a bridge.
	share edit
}

// list describes the list that one of those methods asks for. The caller holds m.mu.
func (s *server) list(method string) sharedList {
	name := s.name
	has := s.info.Capabilities
	shareURI := editText(func(own string) string { return uriPrefix(name) + own })
	list := sharedList{List: upstream.List{Method: method}, isOffered: has.Resources != nil}
	switch method {
	case listPrompts:
		list.Key = "prompts"
		list.isOffered = has.Prompts != nil
		list.share = editMembers(edits{"name": editText(func(own string) string { return sharedName(name, own) })})
	case listResources:
		list.Key = "resources"
		list.share = editMembers(edits{"uri": shareURI})
	case listTemplates:
		list.Key = "resourceTemplates"
		list.share = editMembers(edits{"uriTemplate": shareURI})
	}
	return list
}

// ListShared implements [coordv1.DRPCServerServiceServer].
func (m *Manager) ListShared(ctx context.Context, req *coordv1.ListSharedRequest) (*coordv1.ListSharedResponse, error) {
	if !slices.Contains([]string{listPrompts, listResources, listTemplates}, req.GetMethod()) {
		return nil, errcode.Invalid.Errorf("%q asks for no list of a shared server", req.GetMethod())
	}
	c, err := m.addBridgeEnviron(ctx, req.GetCaller(), req.GetEnviron())
	if err != nil {
		return nil, err
	}
	m.awaitFirstStarts(ctx, c)

	m.mu.Lock()
	servers := c.sharingServers()
	m.mu.Unlock()
	lists := make([][]*coordv1.Json, len(servers))
	var listings sync.WaitGroup
	for i, s := range servers {
		listings.Go(func() { lists[i] = m.listShared(ctx, c, s, req) })
	}
	listings.Wait()

	resp := &coordv1.ListSharedResponse{}
	room := sharedToolsBudget
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, s := range servers {
		leftOut := 0
		for _, item := range lists[i] {
			if room -= proto.Size(item); room < 0 {
				leftOut++
				continue
			}
			resp.Items = append(resp.Items, item)
		}
		s.cuts.noteNoRoom(s.list(req.GetMethod()).Key, leftOut)
	}
	return resp, nil
}

// awaitFirstStarts gives a moment to the servers that have yet to say what they offer. The
// bridges hear of one that takes longer once it is up.
func (m *Manager) awaitFirstStarts(ctx context.Context, c *checkout) {
	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	_ = m.waitUntil(ctx, func() bool {
		return !slices.ContainsFunc(c.servers, func(s *server) bool { return s.isStarting() && s.changes == listChanges{} })
	})
}

// listShared returns one server's part of a list, with shared names and URIs.
func (m *Manager) listShared(ctx context.Context, c *checkout, s *server, req *coordv1.ListSharedRequest) []*coordv1.Json {
	m.mu.Lock()
	list := s.list(req.GetMethod())
	m.mu.Unlock()
	if !list.isOffered {
		return nil
	}

	var shared []*coordv1.Json
	for _, item := range m.currentItems(ctx, c, s, list.List, req) {
		shared = append(shared, &coordv1.Json{Text: strings.ToValidUTF8(string(list.share(item)), "\uFFFD")})
	}
	return shared
}

// currentItems asks the server, since not every one announces its changes. For one that is
// not up, or does not answer, it returns the last items that it gave.
func (m *Manager) currentItems(ctx context.Context, c *checkout, s *server, list upstream.List, req *coordv1.ListSharedRequest) []json.RawMessage {
	ctx, cancel := withTimeout(ctx, listTimeout)
	defer cancel()
	owner, _ := m.ownerFor(ctx, s, req.GetCaller()) // Without one, the instance of all agents serves.

	m.mu.Lock()
	last, isKnown := s.lists[list.Method]
	in := s.runningInstance(c.envOf(req.GetEnviron()), owner)
	if in == nil {
		if !isKnown && s.primary != nil && s.primary.stopped {
			m.ensureInstance(s, c.env, noOwner) // The bridges list again once it is up.
		}
		m.mu.Unlock()
		return last
	}
	h := in.handle()
	m.mu.Unlock()
	defer m.release(h)

	items, err := h.conn.List(ctx, list)
	if err != nil {
		m.opts.Log.Debug(ctx, "MCP server gave no whole list", slog.Error(h.failure(err)))
		if !errors.Is(err, upstream.ErrOverLimit) && !upstream.IsServerError(err) {
			return last
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	s.cuts.noteListing(list.Key, len(items), err)
	if in == s.primary { // What another instance lists may be one agent's own.
		s.lists[list.Method] = items
	}
	return items
}

// listChanges says when a server's lists last may have changed, in nanoseconds of the clock.
// Unlike a count, that does not repeat after a restart of the daemon.
type listChanges struct {
	prompts   int64
	resources int64
}

// changedNow returns the times of lists that may all have changed.
func changedNow() listChanges {
	now := time.Now().UnixNano()
	return listChanges{prompts: now, resources: now}
}

// forgetLists drops what a server has listed for a login that is gone, and tells the bridges.
func (m *Manager) forgetLists(s *server) {
	m.mu.Lock()
	defer m.mu.Unlock()
	clear(s.lists)
	clear(s.cuts)
	s.changes = changedNow()
	m.broadcast()
}

// describeShared returns what a bridge has to know of a server, beside its tools. The caller holds m.mu.
func (m *Manager) describeShared(s *server) *coordv1.SharedServer {
	shared := &coordv1.SharedServer{Name: s.name, Instructions: m.acceptedInstructions(s)}
	if s.info.Capabilities.Prompts != nil {
		shared.PromptsVersion = s.changes.prompts
	}
	if s.info.Capabilities.Resources != nil {
		shared.ResourcesVersion = s.changes.resources
	}
	return shared
}
