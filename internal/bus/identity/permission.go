package identity

import (
	"context"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/rpc/access"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

type actionKey struct{}

// WithAction returns the context in which to serve a request of the named RPC.
// Under it, [Write] holds the caller to the RPC's row in the table of permissions.
// It does so inside the write's own transaction, which costs no second one, and
// lets no write in after a pause has been committed.
func WithAction(ctx context.Context, rpc string, request proto.Message) (context.Context, error) {
	rule, err := access.Lookup(rpc)
	if err != nil {
		return nil, err
	}
	return context.WithValue(ctx, actionKey{}, rule.ActionFor(request)), nil
}

// actionOf returns the action that [WithAction] has set. A write that came by no
// RPC has none, and only the person may make it.
func actionOf(ctx context.Context) access.Action {
	if action, ok := ctx.Value(actionKey{}).(access.Action); ok {
		return action
	}
	return access.Action{Level: access.PersonOnly, Verb: "make a write that has no permission"}
}

// authorize refuses a call that its actor may not make.
func authorize(q store.Querier, me *Actor, c *coordv1.Caller, action access.Action) error {
	me.addEnclosingFleetAgent(c.GetOrigin())
	if err := me.Authorize(q, action); err != nil {
		return err
	}

	isCommand := c.GetSession() == ""
	if isCommand && len(me.enclosingIDs) > 0 && action.Level == access.WhilePaused {
		// What a paused agent may still do, it may do only to its own mail, files and task.
		enclosing, err := me.enclosingPauseState(q)
		if err != nil {
			return err
		}
		if err := access.ActAsAnother.Check(enclosing); err != nil {
			return err
		}
	}
	if me.posesAsPerson {
		return errcode.Forbidden.Errorf("only the person can act as '%s', and never from inside an agent's session; "+
			"give the agent's own name with --as", me.Name)
	}
	if isCommand && me.borrowsName && action.Level != access.ReadOnly {
		return checkHasNoSession(q, me.Agent)
	}
	return nil
}

// checkHasNoSession keeps an agent from taking the mail and the files of one that has
// a session of its own. A name that only shells use is anybody's to give.
func checkHasNoSession(q store.Querier, a *Agent) error {
	hasConversation, err := store.Value[bool](q.Row(`SELECT EXISTS (SELECT 1 FROM sessions
		WHERE ws = $1 AND agent_id = $2 AND conversation <> '' AND left_at = 0)`, a.ID))
	if err != nil {
		return err
	}
	if a.Attached || hasConversation {
		return errcode.Forbidden.Errorf("'%s' is live in another session, and one agent may not act as another; "+
			"leave out --as and COORD_AGENT, or send it a message", a.Name)
	}
	return nil
}

// Authorize returns nil if the actor may do the action, and otherwise the refusal.
func (a *Actor) Authorize(q store.Querier, action access.Action) error {
	if a.IsPerson() || action.Level >= access.WhilePaused {
		return nil
	}
	caller, err := a.pauseState(q)
	if err != nil {
		return err
	}
	err = action.Check(caller)
	hasMachineToken := a.lacksPersonToken && a.scope.Person == "" && a.Token() == ""
	if action.Level == access.PersonOnly && hasMachineToken {
		return errcode.Forbidden.Errorf("only the person can %s, and a machine's token speaks for no person; "+
			"first run: coord hub login", action.Verb)
	}
	return err
}
