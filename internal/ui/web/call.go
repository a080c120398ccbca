package web

// This file makes the page's RPCs, and decides which of them a visitor may make.

import (
	"context"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/rpc/access"
	"github.com/agentcoord/coord/internal/rpc/seen"
	"github.com/agentcoord/coord/internal/text/userjson"
	"github.com/agentcoord/coord/proto/errcode"
)

// fullName turns the page's name for an RPC, SERVICE.METHOD, into that of DRPC.
func fullName(call string) string { return "/coord.v1." + strings.Replace(call, ".", "/", 1) }

// authorize returns the rule of an RPC, unless that is closed to the page or to this visitor of it.
func (v *Visitor) authorize(name string) (access.Rule, error) {
	rule, err := access.Lookup(name)
	if err != nil || !rule.OpenToPage() {
		return rule, errcode.Unsupported.Errorf("the page has no call %.80q", name)
	}
	if v.Unserved != nil {
		if reason := v.Unserved(name); reason != "" {
			return rule, errcode.Unsupported.Errorf("%s", reason)
		}
	}
	if v.ReadOnly != "" && rule.Level != access.ReadOnly {
		return rule, errcode.Forbidden.Errorf("this page is read-only: %s", v.ReadOnly)
	}
	return rule, nil
}

// refusals returns the reason for each of the page's calls that this visitor cannot make.
func (v *Visitor) refusals() map[string]string {
	reasons := map[string]string{}
	for name := range access.OfPage() {
		call := strings.Replace(name, "/", ".", 1)
		if _, err := v.authorize(fullName(call)); err != nil {
			reasons[call] = err.Error()
		}
	}
	return reasons
}

// serveCall makes one RPC, from JSON and to JSON.
func serveCall(v *request) error {
	resp, err := v.call(v.r.PathValue("rpc"))
	if err != nil {
		return err
	}
	_, err = v.w.Write(userjson.Snake(resp))
	return err
}

// call makes the RPC named SERVICE.METHOD, with the body as its request.
func (v *request) call(call string) (proto.Message, error) {
	name := fullName(call)
	rule, err := v.authorize(name)
	if err != nil {
		return nil, err
	}
	method, err := rpc.LookupMethod(name)
	if err != nil {
		return nil, err
	}

	req := rpc.NewMessage(method.Input())
	caller, err := v.decode(req)
	if err != nil {
		return nil, err
	}
	if rule.NeedsSeen() && !seen.IsStated(caller) {
		return nil, errcode.Invalid.Errorf("%s does not say what the page had shown, so nothing was done; reload the page", call)
	}
	return v.invoke(v.r.Context(), name, method, req)
}

// invoke returns the response of an RPC. Of one that streams, that is the first.
func (v *Visitor) invoke(ctx context.Context, name string, method protoreflect.MethodDescriptor, req proto.Message) (proto.Message, error) {
	resp := rpc.NewMessage(method.Output())
	if !method.IsStreamingServer() {
		return resp, v.Conn.Invoke(ctx, name, rpc.Encoding{}, req, resp)
	}

	stream, err := v.Conn.NewStream(ctx, name, rpc.Encoding{})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	if err := stream.MsgSend(req, rpc.Encoding{}); err != nil {
		return nil, err
	}
	return resp, stream.MsgRecv(resp, rpc.Encoding{})
}
