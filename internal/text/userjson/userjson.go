// Package userjson writes protobuf messages as the JSON that users see.
//
// It differs from protojson where scripts and models would trip: 64-bit numbers
// stay numbers, false, 0 and [] are written, the output is the same every time,
// and a [coordv1.Json] is the value that it holds.
package userjson

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Snake returns m with snake_case keys. Every field is there, except for a
// message or an optional field that is not set, and for one that [IsInternal].
func Snake(m proto.Message) json.RawMessage {
	return encoder{}.appendMessage(nil, m.ProtoReflect())
}

// Terse is [Snake] without empty strings, for readers who pay by the token.
func Terse(m proto.Message) json.RawMessage {
	return encoder{omitEmptyStrings: true}.appendMessage(nil, m.ProtoReflect())
}

// Camel is [Terse] with camelCase keys.
func Camel(m proto.Message) json.RawMessage {
	return encoder{omitEmptyStrings: true, camelCase: true}.appendMessage(nil, m.ProtoReflect())
}

// encoder appends the JSON of messages to a buffer.
type encoder struct {
	omitEmptyStrings bool
	camelCase        bool
}

func (e encoder) appendMessage(b []byte, m protoreflect.Message) []byte {
	if raw, ok := m.Interface().(*coordv1.Json); ok {
		return appendRaw(b, raw.GetText())
	}
	b = append(b, '{')
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		f := fields.Get(i)
		if e.omits(m, f) {
			continue
		}
		b = appendKey(b, e.key(f))
		b = e.appendField(b, f, m.Get(f))
	}
	return append(b, '}')
}

// IsInternal reports whether a field, such as "coord.v1.Task.parties", is only for coord's own
// services, and so is never written.
func IsInternal(field protoreflect.FullName) bool {
	switch field {
	case "coord.v1.Task.parties",
		"coord.v1.Resource.uses", "coord.v1.Resource.depth", "coord.v1.Resource.target_folder",
		"coord.v1.Snapshot.search", "coord.v1.Snapshot.environments":
		return true
	}
	return false
}

// omits reports whether a field of m is left out.
func (e encoder) omits(m protoreflect.Message, f protoreflect.FieldDescriptor) bool {
	switch {
	case IsInternal(f.FullName()):
		return true
	case f.FullName() == "coord.v1.Task.landed": // A script can then test for the key.
		return !m.Has(f)
	}
	isText := f.Kind() == protoreflect.StringKind && !f.IsList()
	optional := f.HasPresence() || (e.omitEmptyStrings && isText)
	return optional && !m.Has(f)
}

func (e encoder) key(f protoreflect.FieldDescriptor) string {
	if e.camelCase {
		return f.JSONName()
	}
	return string(f.Name())
}

func (e encoder) appendField(b []byte, f protoreflect.FieldDescriptor, v protoreflect.Value) []byte {
	switch {
	case f.IsList():
		b = append(b, '[')
		for i := range v.List().Len() {
			b = appendComma(b)
			b = e.appendValue(b, v.List().Get(i))
		}
		return append(b, ']')
	case f.IsMap():
		b = append(b, '{')
		for _, k := range sortedKeys(v.Map()) {
			b = appendKey(b, k.String())
			b = e.appendValue(b, v.Map().Get(k))
		}
		return append(b, '}')
	default:
		return e.appendValue(b, v)
	}
}

func (e encoder) appendValue(b []byte, v protoreflect.Value) []byte {
	switch x := v.Interface().(type) {
	case protoreflect.Message:
		return e.appendMessage(b, x)
	case string:
		return appendString(b, x)
	case []byte:
		return appendString(b, base64.StdEncoding.EncodeToString(x))
	case int64:
		return strconv.AppendInt(b, x, 10)
	default: // This leaves booleans and the other numbers.
		return append(b, v.String()...)
	}
}

func sortedKeys(m protoreflect.Map) []protoreflect.MapKey {
	keys := make([]protoreflect.MapKey, 0, m.Len())
	for k := range m.Range {
		keys = append(keys, k)
	}
	slices.SortFunc(keys, func(a, b protoreflect.MapKey) int { return strings.Compare(a.String(), b.String()) })
	return keys
}
