package mcpbridge

import (
	"encoding/json"
	"slices"
)

// A param describes one argument of a tool. The schema that clients see and the
// check of what they send both come from it, so the two cannot drift apart.
type param struct {
	name, doc string
	kind      kind
	needed    bool // it must be given
	nonEmpty  bool // if it is given, it must not be empty
	hidden    bool
	loose     bool // an object that can also be any other value
	choices   []string
	bounded   bool
	min, max  float64
	members   []param
}

// A kind is a JSON type. There is none for "anything", because some editors
// drop every tool of a server whose schema has such an argument.
type kind string

const (
	kindText    kind = "string"
	kindInteger kind = "integer"
	kindNumber  kind = "number"
	kindFlag    kind = "boolean"
	kindList    kind = "array" // of strings
	kindObject  kind = "object"
	kindOptions kind = "options" // a flag, or an object that turns it on and tunes it
)

func text(name, doc string) param    { return param{name: name, doc: doc, kind: kindText} }
func integer(name, doc string) param { return param{name: name, doc: doc, kind: kindInteger} }
func number(name, doc string) param  { return param{name: name, doc: doc, kind: kindNumber} }
func flag(name, doc string) param    { return param{name: name, doc: doc, kind: kindFlag} }
func list(name, doc string) param    { return param{name: name, doc: doc, kind: kindList} }
func object(name, doc string) param  { return param{name: name, doc: doc, kind: kindObject} }

func options(name, doc string, members ...param) param {
	return param{name: name, doc: doc, kind: kindOptions, members: members}
}

// required refuses a call that leaves p out or empty.
func (p param) required() param { p.needed, p.nonEmpty = true, true; return p }

// filled refuses a call that gives p as the empty text.
func (p param) filled() param { p.nonEmpty = true; return p }

// unlisted keeps p out of the short schema. It is accepted all the same.
func (p param) unlisted() param { p.hidden = true; return p }

// orAnyValue accepts any JSON for an object, which no schema may say.
func (p param) orAnyValue() param { p.loose = true; return p }

func (p param) oneOf(choices ...string) param { p.choices = choices; return p }

// between bounds a number. Codex strips bounds from a schema, so the ones that
// a model is likely to meet belong in the doc too.
func (p param) between(lowest, highest float64) param {
	p.bounded, p.min, p.max = true, lowest, highest
	return p
}

// schema returns a tool's input schema. The short one, which every model pays
// for in every conversation, has no unlisted arguments and no bounds.
func schema(params []param, full bool) json.RawMessage {
	if !full {
		params = slices.DeleteFunc(slices.Clone(params), func(p param) bool { return p.hidden })
	}
	return objectSchema(params, full).append(nil)
}

func objectSchema(params []param, full bool) fields {
	properties := make(fields, len(params))
	var required []string
	for _, p := range params {
		properties[p.name] = p.schema(full)
		if p.needed {
			required = append(required, p.name)
		}
	}
	s := fields{"type": string(kindObject), "properties": properties}
	if required != nil {
		s["required"] = required
	}
	return s
}

func (p param) schema(full bool) fields {
	s := fields{"type": string(p.kind), "description": p.doc}
	switch {
	case p.choices != nil:
		s["enum"] = p.choices
	case p.kind == kindList:
		s["items"] = fields{"type": string(kindText)}
	case p.kind == kindOptions:
		s["type"], s["anyOf"] = "", []fields{{"type": string(kindFlag)}, objectSchema(p.members, full)}
	case p.bounded && full:
		s["minimum"], s["maximum"] = p.min, p.max
	}
	return s
}
