package servers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/internal/text/shellwords"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/upstream"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

type callStream = coordv1.DRPCServerService_CallServerToolStream

// CallServerTool implements [coordv1.DRPCServerServiceServer].
func (m *Manager) CallServerTool(req *coordv1.CallServerToolRequest, stream callStream) error {
	ctx := stream.Context()
	arguments := []byte(cmp.Or(req.GetArguments().GetText(), "{}"))
	if !json.Valid(arguments) || bytes.TrimSpace(arguments)[0] != '{' {
		return errcode.Invalid.Errorf(`a tool's arguments must be one JSON object, such as {"path":"."}`)
	}

	c, err := m.checkoutOfCall(ctx, req)
	if err != nil {
		return err
	}
	s, toolName, err := m.route(c, req)
	if err != nil {
		return err
	}
	return m.withInstance(ctx, c, s, req, func(h handle) error {
		return m.callTool(req, stream, h, toolName, arguments)
	})
}

// callTool makes a call on one instance, unless the tool is held back there.
func (m *Manager) callTool(req *coordv1.CallServerToolRequest, stream callStream, h handle, toolName string, arguments []byte) error {
	ctx := stream.Context()
	tool, held, err := m.findTool(ctx, h, toolName)
	if err != nil {
		return err
	}

	entry := logEntry{
		caller:    req.GetCaller(),
		checkout:  h.instance.server.root,
		server:    h.serverName,
		tool:      tool,
		arguments: arguments,
		began:     time.Now(),
	}
	if held {
		m.logCall(entry, "held", nil)
		return errcode.Refused.Errorf("tool %q of server %q changed after it was trusted, and is held back; "+
			"a person can see the change with `coord servers tools %[3]s` "+
			"and accept it with `coord servers trust %[3]s`",
			toolName, h.serverName, shellwords.Join(h.serverName))
	}

	// A command speaks to one server, and so in that server's own URIs.
	sharesURIs := req.GetServer() == ""
	if sharesURIs {
		arguments = withOwnURIs(h.serverName, arguments)
	}
	return m.forward(ctx, h, exchange{
		entry: entry,
		ask: func(ctx context.Context, onProgress func(json.RawMessage)) (json.RawMessage, error) {
			return h.conn.Call(ctx, tool.GetName(), tool.GetDefinition().GetText(), arguments, onProgress)
		},
		onProgress: progressRelay(req, stream),
		send: func(part answerPart) error {
			return stream.Send(&coordv1.CallServerToolResponse{Answer: part.text, Last: part.isLast, IsError: part.isError})
		},
		sharesURIs: sharesURIs,
	})
}

// progressRelay returns a function that streams a call's progress, or nil if the caller wants none.
func progressRelay(req *coordv1.CallServerToolRequest, stream callStream) func(json.RawMessage) {
	if !req.GetProgress() {
		return nil
	}
	return func(params json.RawMessage) {
		text := strings.ToValidUTF8(string(params), "\uFFFD")
		// If the caller has gone, the stream's context says so.
		_ = stream.Send(&coordv1.CallServerToolResponse{Progress: &coordv1.Json{Text: text}})
	}
}

// checkoutOfCall returns the caller's checkout. A command, which names the server,
// may follow an edit at once, so the configs are read anew for it. A bridge calls what
// it was offered, and need not wait for a scan.
func (m *Manager) checkoutOfCall(ctx context.Context, req *coordv1.CallServerToolRequest) (*checkout, error) {
	m.mu.Lock()
	c := m.checkouts[req.GetCaller().GetOrigin().GetCheckout()]
	scanned := c != nil && len(c.servers) > 0
	m.mu.Unlock()

	fromCommand := req.GetServer() != ""
	if scanned && !fromCommand {
		return c, nil
	}
	return m.openCheckout(ctx, req.GetCaller(), req.GetEnviron(), fromCommand)
}

// route returns the server of a call and the tool's own name, unless the server's
// policy withholds that tool.
func (m *Manager) route(c *checkout, req *coordv1.CallServerToolRequest) (s *server, tool string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if req.GetServer() != "" {
		tool = req.GetTool()
		s, err = c.findServer(req.GetServer())
	} else {
		s, tool = c.findSharedTool(req.GetTool())
	}
	if err != nil {
		return nil, "", err
	}
	if s == nil {
		return nil, "", errcode.NotFound.Errorf("no trusted server offers the tool %q; `coord servers` lists them",
			req.GetTool())
	}

	if setting := s.policy.withheldBy(tool); setting != "" {
		return nil, "", errcode.Refused.Errorf("tool %q of server %q is withheld by %s", tool, s.name, setting)
	}
	return s, tool, nil
}

// findTool returns a tool as the instance has it, and whether it is held back.
func (m *Manager) findTool(ctx context.Context, h handle, name string) (tool *coordv1.Tool, held bool, err error) {
	m.mu.Lock()
	tools := h.instance.tools
	m.mu.Unlock()
	if tools.Named(name) == nil { // It may be newer than the last listing.
		tools, err = m.refreshTools(ctx, h.instance, h.conn)
		if err != nil {
			return nil, false, h.failure(err)
		}
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	s := h.instance.server
	if tool := tools.Named(name); tool != nil {
		return tool, m.isHeld(s, tool), nil
	}
	if slices.Contains(h.instance.leftOut, name) {
		return nil, false, errcode.Refused.Errorf("tool %q of server %q is left out since %w", name, h.serverName, upstream.ErrInvalidMarks)
	}
	var known []string
	for _, t := range m.allowedTools(s, tools) {
		known = append(known, t.GetName())
	}
	return nil, false, errcode.NotFound.Errorf("server %q has no tool %q%s", h.serverName, name, names.DidYouMean(name, known))
}
