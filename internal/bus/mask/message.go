package mask

import (
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// isReference reports whether a field names something, and would no longer find it if
// masked. Every other field is masked, so a new one is covered by default.
func isReference(field protoreflect.Name) bool {
	switch field {
	case "caller", "name", "new_name", "agent", "person", "holder", "from", "to", "source", "target", "approver_role", "role",
		"room", "members", "created_by", "senders", "mentions", "inbox", "read_by",
		"id", "ids", "held_ids", "lease", "page", "thread", "reply_to", "depends_on", "add_dependencies", "remove_dependencies",
		"paths", "repository", "checkout", "host", "tmux_target",
		"branch", "base", "commit", "files", "builds_on", "landed", "onto",
		"editor", "model":
		return true
	}
	return strings.HasSuffix(string(field), "_id") || strings.HasSuffix(string(field), "_hash")
}

// maskMessage masks, in place, every text in a message and in those inside it.
func (m *masker) maskMessage(msg protoreflect.Message) (err error) {
	if value, ok := msg.Interface().(*coordv1.Json); ok {
		if value.GetText() != "" && !json.Valid([]byte(value.GetText())) {
			return errcode.Invalid.Errorf("a value is not valid JSON, so it cannot be masked and nothing was stored; mend it")
		}
		value.Text, err = m.mask(value.GetText(), true)
		return err
	}
	msg.Range(func(field protoreflect.FieldDescriptor, v protoreflect.Value) bool {
		if !isReference(field.Name()) {
			err = m.maskField(msg, field, v)
		}
		return err == nil
	})
	return err
}

func (m *masker) maskField(msg protoreflect.Message, field protoreflect.FieldDescriptor, v protoreflect.Value) (err error) {
	switch {
	case field.IsList():
		list := v.List()
		for i := range list.Len() {
			if err := m.maskValue(list.Get(i), func(masked protoreflect.Value) { list.Set(i, masked) }); err != nil {
				return err
			}
		}
	case field.IsMap():
		v.Map().Range(func(key protoreflect.MapKey, item protoreflect.Value) bool {
			err = m.maskValue(item, func(masked protoreflect.Value) { v.Map().Set(key, masked) })
			return err == nil
		})
	default:
		err = m.maskValue(v, func(masked protoreflect.Value) { msg.Set(field, masked) })
	}
	return err
}

// maskValue masks a message in place, and hands a masked string to set.
func (m *masker) maskValue(v protoreflect.Value, set func(protoreflect.Value)) error {
	switch x := v.Interface().(type) {
	case protoreflect.Message:
		return m.maskMessage(x)
	case string:
		masked, err := m.mask(x, isDocument(x))
		if err != nil {
			return err
		}
		set(protoreflect.ValueOfString(masked))
	}
	return nil
}
