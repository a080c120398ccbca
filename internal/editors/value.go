package editors

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/agentcoord/coord/internal/editors/toolrules"
)

// Value is a part of a settings file. The zero value is unset. Asked for another type than it
// has, a value answers as an unset one does.
type Value struct{ decoded any }

// ValueOf wraps what a decoder of JSON, TOML or YAML has returned.
func ValueOf(decoded any) Value { return Value{decoded} }

// IsSet reports whether the file has the value.
func (v Value) IsSet() bool { return v.decoded != nil }

// Get returns the value at a path of keys.
func (v Value) Get(keys ...string) Value {
	for _, key := range keys {
		table, _ := v.decoded.(map[string]any)
		v = Value{table[key]}
	}
	return v
}

// Keys returns the sorted keys of a table.
func (v Value) Keys() []string {
	table, _ := v.decoded.(map[string]any)
	return slices.Sorted(maps.Keys(table))
}

// Items returns the members of a list.
func (v Value) Items() []Value {
	list, _ := v.decoded.([]any)
	items := make([]Value, len(list))
	for i, item := range list {
		items[i] = Value{item}
	}
	return items
}

// Text returns a string, or "".
func (v Value) Text() string {
	text, _ := v.decoded.(string)
	return text
}

// Strings returns the strings in a list, or a single string as a list of one.
func (v Value) Strings() []string { return toolrules.Strings(v.decoded) }

// IsTrue reports whether the value is the boolean true.
func (v Value) IsTrue() bool { return v.decoded == true }

// IsFalse reports whether the value is the boolean false.
func (v Value) IsFalse() bool { return v.decoded == false }

// Int returns a whole number, and whether the value is one.
func (v Value) Int() (int64, bool) {
	switch n := v.decoded.(type) {
	case int:
		return int64(n), true
	case int64:
		return n, true
	case float64:
		return int64(n), n == float64(int64(n))
	case json.Number:
		whole, err := n.Int64()
		return whole, err == nil
	}
	return 0, false
}

// Layers are an editor's settings files, each of which overrides those before it.
type Layers []Value

// ReadLayers reads the files at paths.
func ReadLayers(s Settings, paths ...string) Layers {
	layers := make(Layers, len(paths))
	for i, path := range paths {
		layers[i] = s.Read(path)
	}
	return layers
}

// Last returns a setting from the last layer that has it.
func (layers Layers) Last(keys ...string) Value {
	for _, layer := range slices.Backward(layers) {
		if v := layer.Get(keys...); v.IsSet() {
			return v
		}
	}
	return Value{}
}

// Joined returns the strings that all layers have for a setting.
func (layers Layers) Joined(keys ...string) []string {
	var all []string
	for _, layer := range layers {
		all = append(all, layer.Get(keys...).Strings()...)
	}
	return all
}

// Keys returns the sorted keys that a table has in any layer.
func (layers Layers) Keys(keys ...string) []string {
	var all []string
	for _, layer := range layers {
		all = append(all, layer.Get(keys...).Keys()...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}
