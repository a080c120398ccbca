package agentsocket

import (
	"cmp"

	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// withCaller returns a copy of a request, with the empty parts of its Caller filled
// in. A request that has no Caller is returned as it is. The original is not changed,
// since with a key in it, sending it a second time would be taken for a retry.
func (c *Client) withCaller(msg drpc.Message) drpc.Message {
	req, ok := msg.(interface {
		proto.Message
		GetCaller() *coordv1.Caller
	})
	if !ok {
		return msg
	}

	given := req.GetCaller()
	caller := &coordv1.Caller{
		Key:     given.GetKey(),
		Session: cmp.Or(given.GetSession(), c.opts.Session),
		Name:    cmp.Or(given.GetName(), c.opts.Name),
		Bound:   cmp.Or(given.GetBound(), c.opts.Bound),
		Origin:  c.fillOrigin(given.GetOrigin()),
		AgentId: given.GetAgentId(),
		Seen:    given.GetSeen(),
	}
	if caller.GetKey() == "" {
		// Keys in time order keep the store's index of them compact.
		caller.Key = uuid.Must(uuid.NewV7()).String()
	}
	return rpc.WithField(req, "caller", protoreflect.ValueOfMessage(caller.ProtoReflect()))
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
	return s.Stream.MsgSend(s.client.withCaller(msg), enc)
}
