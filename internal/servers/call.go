package servers

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentcoord/coord/internal/names"
	"github.com/agentcoord/coord/internal/servers/upstream"
	"github.com/agentcoord/coord/internal/snapshot"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// answerPart is how much of an answer travels in one message.
const answerPart = 1 << 20

type callStream = coordv1.DRPCServerService_CallServerToolStream

// CallServerTool implements ServerService.
func (m *Manager) CallServerTool(req *coordv1.CallServerToolRequest, stream callStream) error {
	ctx := stream.Context()
	arguments := []byte(cmp.Or(req.GetArguments().GetText(), "{}"))
	if !json.Valid(arguments) || bytes.TrimSpace(arguments)[0] != '{' {
		return errcode.Invalid.Errorf(`a tool's arguments must be one JSON object, such as {"path":"."}`)
	}
	c, s, name, err := m.route(ctx, req)
	if err != nil {
		return err
	}
	owner, err := m.owner(ctx, s, req.GetCaller())
	if err != nil {
		return err
	}
	use, err := m.acquire(ctx, c, s, req.GetEnviron(), owner)
	if err != nil {
		return err
	}
	defer m.release(use)
	tool, held, err := m.tool(ctx, use, name)
	if err != nil {
		return err
	}
	r := record{caller: req.GetCaller(), checkout: c.root, server: use.name, tool: tool, arguments: arguments, began: time.Now()}
	if held {
		m.record(r, "held", nil)
		return errcode.Refused.Errorf("tool %q of server %q changed after it was trusted, and is held back; a person can see the change with `coord servers tools %[3]s` and accept it with `coord servers trust %[3]s`",
			name, use.name, shellWord(use.name))
	}
	return m.forward(stream, use, r, req.GetProgress())
}

func (m *Manager) forward(stream callStream, use use, r record, wantsProgress bool) error {
	ctx := stream.Context()
	var onProgress func(json.RawMessage)
	if wantsProgress {
		onProgress = func(params json.RawMessage) {
			// If the caller has gone, ctx says so.
			_ = stream.Send(&coordv1.CallServerToolResponse{Progress: &coordv1.Json{Text: strings.ToValidUTF8(string(params), "\uFFFD")}})
		}
	}
	answer, err := use.conn.Call(ctx, r.tool.GetName(), r.arguments, onProgress)
	refusal, refused := errors.AsType[*jsonrpc.Error](err)
	switch {
	case refused:
		answer, _ = json.Marshal(refusal) // It was decoded from JSON.
		m.record(r, "error", answer)
	case err == nil:
		m.record(r, "ok", answer)
	case ctx.Err() != nil:
		m.record(r, "cancelled", nil)
		return ctx.Err()
	default:
		m.record(r, "failed", nil)
		return use.failed(err)
	}
	for last := false; !last; {
		n := min(len(answer), answerPart)
		last = n == len(answer)
		if err := stream.Send(&coordv1.CallServerToolResponse{Answer: answer[:n], Last: last, IsError: refused}); err != nil {
			return err
		}
		answer = answer[n:]
	}
	return nil
}

// route finds the server of a call, and the tool's own name.
func (m *Manager) route(ctx context.Context, req *coordv1.CallServerToolRequest) (c *checkout, s *server, tool string, err error) {
	// A bridge calls what it was offered. A command may follow an edit at once.
	if c, err = m.open(ctx, req.GetCaller(), req.GetServer() != ""); err != nil {
		return nil, nil, "", err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if req.GetServer() != "" {
		s, err = c.find(req.GetServer())
		return c, s, req.GetTool(), err
	}
	for _, s := range c.servers {
		if rest, ok := strings.CutPrefix(req.GetTool(), s.name+"__"); ok && s.tools.named(rest) != nil && sharedName(s.name, rest) == req.GetTool() {
			return c, s, rest, nil
		}
	}
	for _, s := range c.servers { // The rare name that had to be mended.
		for _, t := range s.tools.all() {
			if sharedName(s.name, t.GetName()) == req.GetTool() {
				return c, s, t.GetName(), nil
			}
		}
	}
	for _, s := range c.servers { // Starting the server will tell what is wrong.
		if rest, ok := strings.CutPrefix(req.GetTool(), s.name+"__"); ok {
			return c, s, rest, nil
		}
	}
	return nil, nil, "", errcode.NotFound.Errorf("no trusted server offers the tool %q; `coord servers` lists them", req.GetTool())
}

// owner names whose process serves the caller: nobody's, for a shared server. A
// session keeps its first owner, and so its state, when it takes another name.
func (m *Manager) owner(ctx context.Context, s *server, caller *coordv1.Caller) (string, error) {
	if !s.entry.PerAgent {
		return "", nil
	}
	who, err := m.opts.Roster.WhoAmI(ctx, &coordv1.WhoAmIRequest{Caller: caller})
	if err != nil {
		return "", err
	}
	session, agent := "session "+caller.GetSession(), "agent "+names.Fold(who.GetName())
	var aliases []string
	if caller.GetSession() != "" {
		aliases = append(aliases, session)
	}
	if who.GetName() != "" {
		aliases = append(aliases, agent)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if s.owners == nil {
		s.owners = map[string]string{}
	}
	owner := cmp.Or(s.owners[session], s.owners[agent], strings.Join(aliases, ", "), agent)
	for _, alias := range aliases {
		s.owners[alias] = owner
	}
	return owner, nil
}

// use is a claim on an instance, which keeps it from being stopped as idle.
type use struct {
	instance *instance
	name     string
	conn     *upstream.Conn
	mask     func(string) string
}

func (u use) failed(err error) error {
	return errcode.Refused.Errorf("server %q failed: %s", u.name, snapshot.Clip(u.mask(err.Error())))
}

// acquire returns the caller's instance once it is up, or why it is not.
func (m *Manager) acquire(ctx context.Context, c *checkout, s *server, raw []byte, owner string) (use, error) {
	env := parseEnviron(raw)
	m.mu.Lock()
	if err := s.usable(); err != nil {
		m.mu.Unlock()
		return use{}, err
	}
	if c.env == nil {
		c.env = env
	}
	in := m.instance(s, c.with(env), owner)
	in.calls++
	u := use{instance: in, name: s.name}
	m.mu.Unlock()

	var failure error
	err := m.await(ctx, func() bool {
		u.conn, u.mask, failure = in.conn, in.mask, in.failure
		return !in.starting()
	})
	if err == nil && u.conn == nil {
		err = errcode.Refused.Errorf("server %q failed: %s", u.name, cmp.Or(failure, errors.New("its entry or its trust changed; try again")))
	}
	if err != nil {
		m.release(u)
	}
	return u, err
}

func (m *Manager) release(u use) {
	m.mu.Lock()
	defer m.mu.Unlock()
	u.instance.calls--
	u.instance.usedAt = time.Now()
}

// tool returns a tool as the instance has it. One that is missing may be newer
// than the last listing.
func (m *Manager) tool(ctx context.Context, u use, name string) (tool *coordv1.Tool, held bool, err error) {
	m.mu.Lock()
	tools := u.instance.tools
	m.mu.Unlock()
	if tools.named(name) == nil {
		if tools, err = m.relist(ctx, u.instance, u.conn); err != nil {
			return nil, false, u.failed(err)
		}
	}
	if tool = tools.named(name); tool == nil {
		var all []string
		for _, t := range tools.all() {
			all = append(all, t.GetName())
		}
		return nil, false, errcode.NotFound.Errorf("server %q has no tool %q%s", u.name, name, names.Hint(name, all))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return tool, m.accepted[u.instance.server.seal.ID].holds(tool), nil
}
