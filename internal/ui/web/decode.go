package web

// This file reads a request from the browser, less what a browser does not get to say.

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// decode reads the body into req, and returns its caller. Who acts, and with which
// environment, is for the server to say.
func (v *request) decode(req proto.Message) (*coordv1.Caller, error) {
	body, err := io.ReadAll(http.MaxBytesReader(v.w, v.r.Body, rpc.MaxMessageSize))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return nil, errcode.TooLarge.Errorf("the request is over the limit of %d MiB", rpc.MaxMessageSize>>20)
	}
	if err != nil {
		return nil, errcode.Invalid.Errorf("read the request: %w", err)
	}
	caller, err := unmarshal(body, req)
	if err != nil {
		return nil, errcode.Invalid.Errorf("read the request: %w", err)
	}
	if running, ok := req.(interface{ GetCommand() []string }); ok && len(running.GetCommand()) > 0 {
		return nil, errcode.Forbidden.Errorf(`the page starts only the commands of roles; give another to "coord fleet" in a terminal`)
	}

	setIfDeclared(req, "caller", protoreflect.ValueOfMessage(caller.ProtoReflect()))
	setIfDeclared(req, "environ", protoreflect.ValueOfBytes(v.Environ))
	setListIfDeclared(req, "variables", v.Variables)
	return caller, nil
}

// unmarshal puts all of body but its caller into req. Of the caller it returns only the key and what was seen.
func unmarshal(body []byte, req proto.Message) (*coordv1.Caller, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(body, &fields); err != nil {
		return nil, err
	}
	var given struct {
		Key  string         `json:"key"`
		Seen map[string]any `json:"seen"`
	}
	if text, ok := fields["caller"]; ok {
		if err := json.Unmarshal(text, &given); err != nil {
			return nil, err
		}
	}
	delete(fields, "caller")

	caller := &coordv1.Caller{Key: given.Key}
	if len(given.Seen) > 0 {
		text, err := json.Marshal(given.Seen)
		if err != nil {
			return nil, err
		}
		caller.Seen = &coordv1.Json{Text: string(text)}
	}
	rest, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	return caller, protojson.Unmarshal(rest, req)
}

func setIfDeclared(req proto.Message, name protoreflect.Name, value protoreflect.Value) {
	m := req.ProtoReflect()
	if field := m.Descriptor().Fields().ByName(name); field != nil {
		m.Set(field, value)
	}
}

func setListIfDeclared(req proto.Message, name protoreflect.Name, values []string) {
	m := req.ProtoReflect()
	field := m.Descriptor().Fields().ByName(name)
	if field == nil {
		return
	}
	m.Clear(field)
	for _, value := range values {
		m.Mutable(field).List().Append(protoreflect.ValueOfString(value))
	}
}
