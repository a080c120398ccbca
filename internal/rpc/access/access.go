// Package access says who may do what. One table gives every RPC its
// permission, and the daemon, the hub and the page all enforce that table. Another
// does so for what commands do without an RPC. What has no row is refused to everyone.
//
// This package only decides. Telling who a caller is falls to package identity
// on the bus, to package guard on a machine, and to a token on a hub.
package access

import (
	"maps"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/proto/errcode"
)

// Level says who may do something. Each level admits everyone whom the one
// before it does, and the zero value is the strictest.
type Level int

const (
	// PersonOnly is refused to every agent.
	PersonOnly Level = iota
	// AnyAgent is also open to an agent that is not paused.
	AnyAgent
	// WhilePaused is also open to a paused agent.
	WhilePaused
	// ReadOnly changes nothing, and is also open to a read-only token or page.
	ReadOnly
)

// Action is something that a caller can try, and who may do it.
type Action struct {
	Level Level
	// Verb completes the sentence "only the person can ...".
	Verb string
}

// Caller is what is known of whoever tries an action.
type Caller struct {
	Name   string
	Person bool
	// PausedBy names who paused the agent. It is empty if nobody has.
	PausedBy string
}

// Check returns nil if the caller may do the action, and otherwise the refusal.
func (a Action) Check(c Caller) error {
	switch {
	case c.Person:
		return nil
	case a.Level == PersonOnly:
		return errcode.Forbidden.Errorf("only the person can %s, and never from inside an agent's session; "+
			"run this in a terminal of your own, without --as", a.Verb)
	case a.Level == AnyAgent && c.PausedBy != "":
		return errcode.Refused.Errorf(`'%s' was paused by %s and may not %s; stop here until a person runs "coord resume"`,
			c.Name, c.PausedBy, a.Verb)
	}
	return nil
}

// Rule is the permission of one RPC.
type Rule struct {
	Action

	openTo audience
	// except is nil if every request of the RPC amounts to Action.
	except exception
}

// An exception returns the action that a request amounts to, if that is not the
// action of its RPC's row. Otherwise it returns nil.
type exception func(request proto.Message) *Action

// audience is a bit set of the restricted clients that may call an RPC. A daemon's
// socket, and the token of a machine or a person, need no bit.
type audience int

const (
	// agentTokens are the hub's tokens that speak for only some agents. The RPC
	// must change nothing but as its caller.
	agentTokens audience = 1 << iota
	// page is the person's page. The RPC must not grant trust or delete history, and runs
	// only programs that the person has trusted.
	page
	// pageIfSeen is page for an RPC that changes a record. Its service must refuse a caller
	// that saw the record otherwise, as package seen says.
	pageIfSeen
)

// Lookup returns the rule of an RPC, such as "/coord.v1.MessageService/Send".
func Lookup(rpc string) (Rule, error) {
	withoutPackage := rpc[strings.LastIndexByte(rpc, '.')+1:]
	rule, ok := table()[withoutPackage]
	if !ok {
		return Rule{}, errcode.Unsupported.Errorf("this coord has no call %.200q; a newer release may have it", rpc)
	}
	return rule, nil
}

// ActionFor returns the action that one request of the RPC amounts to.
func (r Rule) ActionFor(request proto.Message) Action {
	if r.except != nil {
		if action := r.except(request); action != nil {
			return *action
		}
	}
	return r.Action
}

// OpenToAgentTokens reports whether a token for only some agents may make the call.
func (r Rule) OpenToAgentTokens() bool { return r.Level == ReadOnly || r.openTo&agentTokens != 0 }

// OpenToPage reports whether a browser may make the call through the page.
func (r Rule) OpenToPage() bool { return r.openTo&(page|pageIfSeen) != 0 }

// NeedsSeen reports whether the page must say how it had drawn the record that the call changes.
func (r Rule) NeedsSeen() bool { return r.openTo&pageIfSeen != 0 }

// OfPage returns the RPCs that are open to the page, under names such as "MessageService/Send".
func OfPage() map[string]Rule {
	open := maps.Clone(table())
	maps.DeleteFunc(open, func(_ string, r Rule) bool { return !r.OpenToPage() })
	return open
}
