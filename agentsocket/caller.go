package agentsocket

import (
	"cmp"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// fillCaller returns a copy of given, whose empty parts come from the client's options.
func (c *Client) fillCaller(given *coordv1.Caller) *coordv1.Caller {
	return &coordv1.Caller{
		Key:     given.GetKey(),
		Session: cmp.Or(given.GetSession(), c.opts.Session),
		Name:    cmp.Or(given.GetName(), c.opts.Name),
		Bound:   cmp.Or(given.GetBound(), c.opts.Bound),
		Origin:  c.fillOrigin(given.GetOrigin()),
		AgentId: given.GetAgentId(),
		Seen:    given.GetSeen(),
	}
}

// fillOrigin returns a copy of given, whose empty parts say where this process runs.
func (c *Client) fillOrigin(given *coordv1.Origin) *coordv1.Origin {
	own := c.ownOrigin()
	origin := &coordv1.Origin{
		Host:         cmp.Or(given.GetHost(), own.GetHost()),
		Login:        cmp.Or(given.GetLogin(), own.GetLogin()),
		Checkout:     cmp.Or(given.GetCheckout(), c.Checkout()),
		Lineage:      given.GetLineage(),
		Client:       cmp.Or(given.GetClient(), c.opts.Editor),
		Thread:       cmp.Or(given.GetThread(), own.GetThread()),
		Conversation: given.GetConversation(),
	}
	if len(origin.GetLineage()) == 0 {
		origin.Lineage = c.ownLineage()
	}
	return origin
}

// A callerStream fills in the Caller of each request that it sends.
type callerStream struct {
	drpc.Stream

	client *Client
}

// MsgSend implements [drpc.Stream].
func (s callerStream) MsgSend(msg drpc.Message, enc drpc.Encoding) error {
	return s.Stream.MsgSend(rpc.WithCaller(msg, s.client.fillCaller), enc)
}
