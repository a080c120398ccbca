package rpc

import (
	"github.com/google/uuid"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"storj.io/drpc"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// NewKey returns a key for one write. Keys are in time order, which keeps the store's
// index of them compact.
func NewKey() string { return uuid.Must(uuid.NewV7()).String() }

// WithCaller returns a copy of a request whose Caller has a key. Complete makes that
// Caller, as a new value, from the request's own, which may be nil. A request whose type
// has no Caller is returned as it is.
//
// The original is not changed, since with a key in it, sending it a second time would
// be taken for a retry.
func WithCaller(msg drpc.Message, complete func(given *coordv1.Caller) *coordv1.Caller) drpc.Message {
	req, ok := msg.(interface {
		proto.Message
		GetCaller() *coordv1.Caller
	})
	if !ok {
		return msg
	}
	caller := complete(req.GetCaller())
	if caller.GetKey() == "" {
		caller.Key = NewKey()
	}
	return WithField(req, "caller", protoreflect.ValueOfMessage(caller.ProtoReflect()))
}
