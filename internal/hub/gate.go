package hub

import (
	"context"
	"fmt"
	"strings"
	"time"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/hub/auth"
	"github.com/agentcoord/coord/internal/identity"
	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/proto/errcode"
)

var errStopping = errcode.Unavailable.Errorf("this replica of the hub is stopping")

// gate is the one way from any interface to a workspace's services. Whom a call
// may act as is left to package identity, which sees who it turns out to be.
type gate struct{ *visit }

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
	in := &stamped{visit: g.visit}
	defer func(began time.Time) { h.metrics.Call(name, codeOf(err, in.answered), time.Since(began)) }(time.Now())
	if g.principal.Kind == auth.Agent && !openToAgents(name) {
		return errcode.Forbidden.Errorf("%s needs a machine's or a person's token, and this is an agent's", name)
	}

	ctx, cancel := until(stream.Context(), h.life)
	defer cancel()
	defer context.AfterFunc(g.ctx, cancel)()
	if err = g.ctx.Err(); err == nil {
		err = h.limits.of(g.principal.ID).calls.Wait(ctx)
	}
	if err == nil {
		ctx = identity.WithScope(context.WithValue(ctx, visitKey{}, g.visit), &g.scope)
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
	case g.principal.Kind == auth.Machine && g.scope.Person == "" && strings.Contains(err.Error(), "person") && !strings.Contains(err.Error(), "hub login") &&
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
