package mcpbridge

import (
	"encoding/json"
	"slices"
)

// A param describes one argument of a tool. The schema that clients see and the
// check of what they send both come from it, so the two cannot drift apart.
type param struct {
	name string
	doc  string
	kind kind

	// The methods of param set the rest, and say what each means.
	isRequired      bool
	isExpected      bool
	rejectsEmpty    bool
	isUnlisted      bool
	acceptsAnyValue bool
	acceptsText     bool
	needsExactName  bool
	choices         []string
	isBounded       bool
	min, max        float64

	// members are the arguments inside one of kindOptions.
	members []param
}

// A kind is a JSON type. There is none for "anything", because some editors
// drop every tool of a server whose schema has such an argument.
type kind string

const (
	kindText    kind = "string"
	kindInteger kind = "integer"
	kindNumber  kind = "number"
	kindFlag    kind = "boolean"
	kindObject  kind = "object"
	// kindList is a list of strings.
	kindList kind = "array"
	// kindOptions is a flag, or an object that turns the flag on and gives details.
	kindOptions kind = "options"
)

// These declare an optional argument of each kind. A call reads it with the method
// of [args] that has the same name.

func text(name, doc string) param    { return param{name: name, doc: doc, kind: kindText} }
func integer(name, doc string) param { return param{name: name, doc: doc, kind: kindInteger} }
func number(name, doc string) param  { return param{name: name, doc: doc, kind: kindNumber} }
func flag(name, doc string) param    { return param{name: name, doc: doc, kind: kindFlag} }
func list(name, doc string) param    { return param{name: name, doc: doc, kind: kindList} }
func object(name, doc string) param  { return param{name: name, doc: doc, kind: kindObject} }

func options(name, doc string, members ...param) param {
	return param{name: name, doc: doc, kind: kindOptions, members: members}
}

// required rejects a call that leaves p out or empty.
func (p param) required() param {
	p.isRequired = true
	return p.nonEmpty()
}

// expected has the schema require p, and leaves a call without it to the tool.
func (p param) expected() param {
	p.isExpected = true
	return p.nonEmpty()
}

// nonEmpty rejects a call that gives p as an empty text or list.
func (p param) nonEmpty() param {
	p.rejectsEmpty = true
	return p
}

// unlisted keeps p out of the short schema. It is accepted all the same.
func (p param) unlisted() param {
	p.isUnlisted = true
	return p
}

// orAnyValue accepts any JSON for an object. The schema still says "object": see [kind].
func (p param) orAnyValue() param {
	p.acceptsAnyValue = true
	return p
}

// orText accepts a string for an object. The schema still says "object".
func (p param) orText() param {
	p.acceptsText = true
	return p
}

// exactName takes no other spelling and no synonym for p's name.
func (p param) exactName() param {
	p.needsExactName = true
	return p
}

// oneOf rejects any other text than the choices.
func (p param) oneOf(choices ...string) param {
	p.choices = choices
	return p
}

// between bounds a number. Codex strips bounds from a schema, so the ones that
// a model is likely to meet belong in the doc too.
func (p param) between(lowest, highest float64) param {
	p.isBounded = true
	p.min = lowest
	p.max = highest
	return p
}

// schemaDetail says how much the schemas of the built-in tools show.
type schemaDetail int

const (
	// shortSchema has no unlisted arguments and no bounds, since every model pays
	// for the schemas in every conversation.
	shortSchema schemaDetail = iota
	// fullSchema also has the arguments that a bound connection has no need of.
	fullSchema
)

// inputSchema returns the JSON Schema of a tool's arguments.
func inputSchema(params []param, detail schemaDetail) json.RawMessage {
	if detail == shortSchema {
		params = slices.DeleteFunc(slices.Clone(params), func(p param) bool { return p.isUnlisted })
	}
	return objectSchema(params, detail).appendJSON(nil)
}

func objectSchema(params []param, detail schemaDetail) fields {
	properties := make(fields, len(params))
	var required []string
	for _, p := range params {
		properties[p.name] = p.schema(detail)
		if p.isRequired || p.isExpected {
			required = append(required, p.name)
		}
	}

	schema := fields{"type": string(kindObject), "properties": properties}
	if required != nil {
		schema["required"] = required
	}
	return schema
}

func (p param) schema(detail schemaDetail) fields {
	schema := fields{"type": string(p.kind), "description": p.doc}
	switch {
	case p.choices != nil:
		schema["enum"] = p.choices
	case p.kind == kindList:
		schema["items"] = fields{"type": string(kindText)}
	case p.kind == kindOptions:
		delete(schema, "type")
		schema["anyOf"] = []fields{{"type": string(kindFlag)}, objectSchema(p.members, detail)}
	case p.isBounded && detail == fullSchema:
		schema["minimum"] = p.min
		schema["maximum"] = p.max
	}
	return schema
}
