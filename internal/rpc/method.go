package rpc

// This file works with an RPC that is known only by its name, such as
// "/coord.v1.MessageService/Send".

import (
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"storj.io/drpc"

	"github.com/agentcoord/coord/proto/errcode"
)

// LookupMethod returns the descriptor of the RPC with that name.
func LookupMethod(name string) (protoreflect.MethodDescriptor, error) {
	fullName := strings.Replace(strings.TrimPrefix(name, "/"), "/", ".", 1)
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(fullName))
	if method, ok := found.(protoreflect.MethodDescriptor); ok {
		return method, nil
	}
	return nil, UnknownMethodError(name)
}

// UnknownMethodError returns the error for a call to an RPC that this program lacks.
func UnknownMethodError(name string) error {
	return errcode.Unsupported.Errorf("this coord has no call %.200q; a newer release may have it", name)
}

// ServiceName returns the short name of an RPC's service, such as "MessageService".
func ServiceName(name string) string {
	service, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	return service[strings.LastIndexByte(service, '.')+1:]
}

// IsLocal reports whether an RPC is about one machine, so that only the daemon
// there can answer it. A hub answers all others.
func IsLocal(name string) bool {
	switch ServiceName(name) {
	case "ActivityService", "AgentSocket", "ConflictService", "ContextService", "DaemonService", "FleetService",
		"HandoverService", "HookService", "LandService", "LinkService", "LintService", "LoginService", "PaneService",
		"ServerService", "StaleService", "WorkService":
		return true
	}
	return false
}

// NewMessage returns an empty message of a type that a [LookupMethod] takes or returns.
func NewMessage(desc protoreflect.MessageDescriptor) proto.Message {
	// The lookup cannot fail, since a type is registered together with its methods.
	messageType, _ := protoregistry.GlobalTypes.FindMessageByName(desc.FullName())
	return messageType.New().Interface()
}

// Encoding is the protobuf encoding for DRPC. Generated code has a private copy of
// it in each file, and this one is for calls that are made without generated code.
type Encoding struct{}

// Marshal implements [drpc.Encoding].
func (Encoding) Marshal(msg drpc.Message) ([]byte, error) {
	return proto.Marshal(msg.(proto.Message)) //nolint:forcetypeassert // All our messages are protobuf.
}

// Unmarshal implements [drpc.Encoding].
func (Encoding) Unmarshal(data []byte, msg drpc.Message) error {
	return proto.Unmarshal(data, msg.(proto.Message)) //nolint:forcetypeassert // All our messages are protobuf.
}
