package hub

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/hub/auth"
	"github.com/agentcoord/coord/internal/identity"
	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

var errStopping = errcode.Unavailable.Errorf("this replica of the hub is stopping")

// gate is the one way from any interface to a workspace's services. Whom a call
// may act as is left to package identity, which sees who it turns out to be.
type gate struct{ *Visit }

type visitKey struct{}

func (g gate) HandleRPC(stream drpc.Stream, name string) (err error) {
	if _, err := rpc.Method(name); err != nil {
		return err
	}
	h := g.hub
	if !h.calls.enter() {
		return errStopping
	}
	defer h.calls.leave()
	in := &stamped{visit: g.Visit}
	defer func(began time.Time) { h.metrics.Call(name, codeOf(err, in.answered), time.Since(began)) }(time.Now())
	if g.Principal.Kind == auth.Agent && !openToAgents(name) {
		return errcode.Forbidden.Errorf("%s needs a machine's or a person's token, and this is an agent's", name)
	}

	ctx, cancel := until(stream.Context(), h.life)
	defer cancel()
	defer context.AfterFunc(g.ctx, cancel)()
	if err = g.ctx.Err(); err == nil {
		err = h.limits.of(g.Principal.ID).calls.Wait(ctx)
	}
	if err == nil {
		ctx = identity.WithScope(context.WithValue(ctx, visitKey{}, g.Visit), &g.scope)
		in.Stream = rpc.WithContext(ctx, stream)
		err = g.space.router.HandleRPC(in, name)
	}
	return g.explain(err)
}

// codeOf does not count a client that left once it had its answer as a failure.
func codeOf(err error, answered bool) uint64 {
	const unknown = 2 // gRPC's, since ours is also that of success
	if code := errcode.Of(err); code != errcode.Unknown || err == nil || answered {
		return uint64(code)
	}
	return unknown
}

func (g gate) explain(err error) error {
	switch code := errcode.Of(err); {
	case err == nil:
	case code == errcode.Unknown && g.ended() != nil:
		if g.link != nil { // its client connects again, with a fresh token if it can
			return errcode.Unavailable.Errorf("%s", g.ended().Error())
		}
		return g.ended()
	case g.Principal.Kind == auth.Machine && g.scope.Person == "" && strings.Contains(err.Error(), "person") && !strings.Contains(err.Error(), "hub login") &&
		(code == errcode.Forbidden || code == errcode.Refused):
		return fmt.Errorf("%w (a machine's token speaks for no person; see: coord hub login)", err)
	}
	return err
}

// openToAgents lists the calls for a token that speaks for only some agents: those
// that change nothing, or nothing but as their caller. A new service starts closed.
func openToAgents(name string) bool {
	method := name[strings.LastIndexByte(name, '/')+1:]
	switch rpc.Service(name) {
	case "AgentService", "MessageService", "ApprovalService", "ReservationService", "NoteService", "SearchService", "AuditService":
		return true
	case "TaskService":
		return method != "ReportStall"
	case "HubService":
		return method != "Announce"
	case "MaskingService":
		return method == "GetMasking"
	}
	return rpc.IsLocal(name) // which noMachine answers
}

// noMachine answers the calls that no workspace on a hub has.
type noMachine struct{}

func (noMachine) HandleRPC(_ drpc.Stream, name string) error {
	return errcode.Unsupported.Errorf("a hub has no checkout of its own, so %s needs a daemon; run coord in the repository, and link that", name)
}

// stamped is a stream whose requests say who makes them as the token does.
type stamped struct {
	drpc.Stream
	visit    *Visit
	answered bool
}

func (s *stamped) MsgSend(msg drpc.Message, enc drpc.Encoding) error {
	s.answered = true
	return s.Stream.MsgSend(msg, enc)
}

func (s *stamped) MsgRecv(msg drpc.Message, enc drpc.Encoding) error {
	if err := s.Stream.MsgRecv(msg, enc); err != nil {
		return err
	}
	if req, ok := msg.(interface {
		proto.Message
		GetCaller() *coordv1.Caller
	}); ok {
		m := req.ProtoReflect()
		m.Set(m.Descriptor().Fields().ByName("caller"), protoreflect.ValueOfMessage(s.visit.stamp(req.GetCaller()).ProtoReflect()))
	}
	if alerts, ok := msg.(*coordv1.WatchAlertsRequest); ok && s.visit.scope.Person != "" {
		alerts.Person = s.visit.scope.Person
	}
	if s.visit.Principal.Kind == auth.Agent {
		s.visit.confineLease(msg)
	}
	return nil
}

func (v *Visit) stamp(c *coordv1.Caller) *coordv1.Caller {
	if c == nil {
		c = &coordv1.Caller{}
	}
	if c.Origin == nil {
		c.Origin = &coordv1.Origin{}
	}
	o := c.Origin
	switch {
	case v.Principal.Kind == auth.Agent:
		// It cannot pass for a command in another's editor, or take over its session.
		c.Origin = &coordv1.Origin{Host: o.Host, Checkout: o.Checkout, Client: o.Client}
		if c.Session != "" {
			c.Session = v.own(c.Session)
		}
	case v.scope.Person != "":
		if c.Name != "" && c.Name == o.Login {
			c.Name = v.scope.Person
		}
		o.Login = v.scope.Person
	}
	if c.Session+c.Name+c.Bound+c.AgentId+c.Origin.Login == "" && len(c.Origin.Lineage) == 0 {
		c.Name = v.Principal.Actor()
	}
	return c
}

// confineLease keeps a token to the leases of its own reads. A lease's id is the
// key of its read.
func (v *Visit) confineLease(msg drpc.Message) {
	switch req := msg.(type) {
	case *coordv1.ReadRequest:
		if req.Caller.Key == "" {
			req.Caller.Key = rand.Text()
		}
		req.Caller.Key = v.own(req.Caller.Key)
	case *coordv1.ConfirmRequest:
		req.Lease = v.own(req.Lease)
	case *coordv1.ReleaseRequest:
		req.Lease = v.own(req.Lease)
	}
}

// own moves an id that the client chose among those of its token.
func (v *Visit) own(id string) string {
	prefix := v.Principal.ID + ":"
	return prefix + strings.TrimPrefix(id, prefix)
}
