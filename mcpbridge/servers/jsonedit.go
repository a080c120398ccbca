package servers

// This file changes single texts in a server's JSON, and keeps all else as it was sent:
// decoding it whole would drop unknown fields or round numbers.

import (
	"bytes"
	"encoding/json"
)

// An edit returns a changed JSON value. It returns one of another type than it expects as it is.
type edit func(json.RawMessage) json.RawMessage

// edits are by the name of an object's member.
type edits map[string]edit

func editText(change func(string) string) edit {
	return func(value json.RawMessage) json.RawMessage {
		var text *string
		if json.Unmarshal(value, &text) != nil || text == nil {
			return value
		}
		changed := change(*text)
		if changed == *text {
			return value
		}
		return encode(changed)
	}
}

func editMembers(byName edits) edit {
	return func(value json.RawMessage) json.RawMessage {
		var members map[string]json.RawMessage
		if json.Unmarshal(value, &members) != nil {
			return value
		}
		isChanged := false
		for name, change := range byName {
			if before := members[name]; before != nil {
				members[name] = change(before)
				isChanged = isChanged || !bytes.Equal(before, members[name])
			}
		}
		if !isChanged {
			return value
		}
		return encode(members)
	}
}

func editItems(change edit) edit {
	return func(value json.RawMessage) json.RawMessage {
		var items []json.RawMessage
		if json.Unmarshal(value, &items) != nil {
			return value
		}
		isChanged := false
		for i, before := range items {
			items[i] = change(before)
			isChanged = isChanged || !bytes.Equal(before, items[i])
		}
		if !isChanged {
			return value
		}
		return encode(items)
	}
}

// encode is for values that were made of text or decoded JSON, and so cannot fail to encode.
func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value) //nolint:errchkjson // See above.
	return text
}
