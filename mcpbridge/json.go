package mcpbridge

import (
	"encoding/json"
	"slices"
	"strconv"

	fastjson "github.com/segmentio/encoding/json"
)

// unmarshal decodes as the SDK does, with its library: keys match exactly, and
// raw members point into data. Data must hold one value that is not too deep, as
// any part of a decoded message does.
func unmarshal(data []byte, v any) error {
	_, err := fastjson.Parse(data, v, fastjson.DontMatchCaseInsensitiveStructFields|fastjson.DontCopyRawMessage)
	return err
}

// append writes "ok" first, and the other keys in order.
func (f fields) append(b []byte) []byte {
	keys := make([]string, 0, 16)
	for key, value := range f {
		if s, isText := value.(string); !isText || s != "" {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	if i := slices.Index(keys, "ok"); i > 0 {
		copy(keys[1:], keys[:i])
		keys[0] = "ok"
	}
	b = append(b, '{')
	for _, key := range keys {
		b = appendValue(append(fastjson.AppendEscape(comma(b), key, 0), ':'), f[key])
	}
	return append(b, '}')
}

func appendValue(b []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return fastjson.AppendEscape(b, v, 0)
	case kept:
		return fastjson.AppendEscape(b, string(v), 0)
	case int64:
		return strconv.AppendInt(b, v, 10)
	case bool:
		return strconv.AppendBool(b, v)
	case fields:
		if v == nil {
			return append(b, "null"...)
		}
		return v.append(b)
	case json.RawMessage:
		if v == nil {
			return append(b, "null"...)
		}
		return append(b, v...)
	case []fields:
		return appendList(b, v)
	case []json.RawMessage:
		return appendList(b, v)
	case []string:
		return appendList(b, v)
	}
	b, err := fastjson.Append(b, value, fastjson.SortMapKeys)
	if err != nil {
		panic(err) // a tool put something other than data in its result
	}
	return b
}

func appendList[T any](b []byte, items []T) []byte {
	b = append(b, '[')
	for _, item := range items {
		b = appendValue(comma(b), item)
	}
	return append(b, ']')
}

func comma(b []byte) []byte {
	if last := b[len(b)-1]; last == '{' || last == '[' {
		return b
	}
	return append(b, ',')
}
