package mcpbridge

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// maxDepth is how deeply an argument can nest.
	maxDepth = 64
	// maxArgument is the size of the largest argument, once it is decoded.
	maxArgument = 1 << 20
	// maxInteger is the largest whole number that every JSON reader keeps exactly.
	maxInteger = 1<<53 - 1
	// maxUnknown is the most unknown arguments that are searched for synonyms, or named in a result.
	maxUnknown = 16
)

// args holds the checked arguments of a call. One that was left out or null is
// absent, and reads as its zero value.
type args map[string]any

func (a args) has(name string) bool { return a[name] != nil }

func (a args) text(name string) string          { return argument[string](a, name) }
func (a args) number(name string) float64       { return argument[float64](a, name) }
func (a args) integer(name string) int64        { return int64(a.number(name)) }
func (a args) list(name string) []string        { return argument[[]string](a, name) }
func (a args) object(name string) *coordv1.Json { return argument[*coordv1.Json](a, name) }

// options returns the members of an options argument, and nil if it is a plain flag.
func (a args) options(name string) args { return argument[args](a, name) }

// flag returns fallback if the argument is absent. An object of options counts as true.
func (a args) flag(name string, fallback bool) bool {
	if value, ok := a[name].(bool); ok {
		return value
	}
	return fallback || a.has(name)
}

func argument[T any](a args, name string) T {
	value, _ := a[name].(T)
	return value
}

// parseArgs checks raw against params. It also returns the names of the arguments that it has
// no use for. Those are no error, since some editors add their own.
func parseArgs(raw json.RawMessage, params []param) (_ args, unknown []string, _ error) {
	given, err := splitArgs(raw)
	if err != nil {
		return nil, nil, err
	}
	unknown = renameArgs(given, params)

	parsed := make(args, len(given))
	for _, p := range params {
		text := given[p.name]
		if text == nil {
			if p.isRequired {
				return nil, nil, p.invalid("is required")
			}
			continue
		}

		value, err := p.parse(text)
		if err != nil {
			return nil, nil, err
		}
		parsed[p.name] = value
	}
	return parsed, unknown, nil
}

// splitArgs returns the JSON of each argument that is not null, by its name.
func splitArgs(raw json.RawMessage) (map[string]json.RawMessage, error) {
	// The maps are made here, since the decoder would make each with room for 64.
	given := map[string]json.RawMessage{}
	if len(raw) > 0 && unmarshal(raw, &given) != nil {
		return nil, errcode.Invalid.Errorf("the arguments must be a JSON object")
	}
	maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return isAbsent(value) })

	// Agent Mesh clients wrap all their arguments in one.
	if inner := given["params"]; inner != nil {
		delete(given, "params")
		wrapped := map[string]json.RawMessage{}
		_ = unmarshal(inner, &wrapped) // If it is no object, it wraps nothing.
		for name, value := range wrapped {
			if given[name] == nil && !isAbsent(value) {
				given[name] = value
			}
		}
	}
	return given, nil
}

// renameArgs gives each missing param the argument that has another spelling of its name, or a
// synonym. It returns the names that are left over, in order.
func renameArgs(given map[string]json.RawMessage, params []param) (unknown []string) {
	for name := range given {
		if !slices.ContainsFunc(params, func(p param) bool { return p.name == name }) {
			unknown = append(unknown, name)
		}
	}
	slices.Sort(unknown)

	adopt := func(p param, word string) {
		if i := indexLoosely(unknown, word); i >= 0 && given[p.name] == nil && !p.needsExactName {
			given[p.name] = given[unknown[i]]
			unknown = slices.Delete(unknown, i, i+1)
		}
	}
	if len(unknown) == 0 || len(unknown) > maxUnknown {
		return unknown
	}
	for _, p := range params {
		adopt(p, p.name)
	}
	for _, p := range params {
		for _, synonym := range synonymsOf(p.name) {
			adopt(p, synonym)
		}
	}
	return unknown
}

func isAbsent(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// parse checks the JSON of one argument, and returns it in the form that [args] holds.
func (p param) parse(raw json.RawMessage) (any, error) {
	if p.kind == kindOptions && raw[0] == '{' {
		members, _, err := parseArgs(raw, p.members)
		return members, err
	}

	// A decoder would quietly put U+FFFD in place of bad UTF-8 or of half a pair.
	if !utf8.Valid(raw) {
		return nil, p.invalid("is not valid UTF-8; encode binary data, as with base64")
	}
	if hasLoneSurrogate(raw) {
		return nil, p.invalid("holds half of a UTF-16 surrogate pair, so it is not valid UTF-8; " +
			"was it cut inside a character?")
	}

	raw = p.fromString(raw)
	switch p.kind {
	case kindText:
		return p.parseText(raw)
	case kindInteger, kindNumber:
		return p.parseNumber(raw)
	case kindList:
		return p.parseList(raw)
	case kindObject:
		return p.parseObject(raw)
	default:
		return decode[bool](p, raw, "true or false")
	}
}

// fromString returns what a string stands for where another type is due: "5" for 5, "true" for
// true, and "a" for ["a"]. It returns any other value as it is.
func (p param) fromString(raw json.RawMessage) json.RawMessage {
	var s string
	if p.kind == kindText || p.kind == kindObject || raw[0] != '"' || unmarshal(raw, &s) != nil {
		return raw
	}
	inner := json.RawMessage(strings.TrimSpace(s))
	isJSON := !isAbsent(inner) && json.Valid(inner) && !hasLoneSurrogate(inner)
	switch {
	case p.kind != kindList && isJSON:
		return inner
	case p.kind != kindList || s == "":
		return raw
	case isJSON && unmarshal(inner, new([]string)) == nil:
		return inner
	default:
		return slices.Concat([]byte("["), raw, []byte("]"))
	}
}

func (p param) parseText(raw json.RawMessage) (string, error) {
	s, err := decode[string](p, raw, "a string")
	switch {
	case err != nil:
		return "", err
	case s == "" && p.rejectsEmpty:
		return "", p.invalid("must not be empty")
	case p.choices == nil:
		return s, p.checkSize(len(s))
	}
	choice, found := findChoice(p.choices, s)
	if !found {
		return "", p.invalid("must be one of %s, not %.40q", strings.Join(p.choices, ", "), s)
	}
	return choice, nil
}

func (p param) parseNumber(raw json.RawMessage) (float64, error) {
	n, err := decode[float64](p, raw, "a number")
	switch {
	case err != nil:
		return 0, err
	case p.isBounded && (n < p.min || n > p.max):
		return 0, p.invalid("must be from %.16g to %.16g, not %.40s", p.min, p.max, raw)
	case p.kind == kindInteger && (n != math.Trunc(n) || math.Abs(n) > maxInteger):
		return 0, p.invalid("must be a whole number of at most 15 digits, not %.40s", raw)
	}
	return n, nil
}

func (p param) parseList(raw json.RawMessage) ([]string, error) {
	items, err := decode[[]string](p, raw, "a list of strings")
	switch {
	case err != nil:
		return nil, err
	case len(items) == 0 && p.rejectsEmpty:
		return nil, p.invalid("must not be empty")
	}
	return items, p.checkSize(len(raw))
}

func (p param) parseObject(raw json.RawMessage) (*coordv1.Json, error) {
	isAccepted := raw[0] == '{' || p.acceptsAnyValue || (raw[0] == '"' && p.acceptsText)
	if !isAccepted {
		return nil, p.invalid("must be an object, not %.40s", raw)
	}
	if outlineOf(raw).maxDepth > maxDepth {
		return nil, errcode.TooLarge.Errorf("argument %q nests deeper than the limit of %d levels; flatten it",
			p.name, maxDepth)
	}
	return &coordv1.Json{Text: string(raw)}, p.checkSize(len(raw))
}

// decode reads an argument as a T. Want names that type in the error.
func decode[T any](p param, raw json.RawMessage, want string) (T, error) {
	var value T
	if err := unmarshal(raw, &value); err != nil {
		return value, p.invalid("must be %s, not %.40s", want, raw)
	}
	return value, nil
}

func (p param) checkSize(n int) error {
	if n > maxArgument {
		return errcode.TooLarge.Errorf("argument %q is %d bytes, over the limit of 1 MiB; put it in a file and send the path",
			p.name, n)
	}
	return nil
}

// invalid returns an error that begins with the argument's name.
func (p param) invalid(format string, a ...any) error {
	return errcode.Invalid.Errorf("argument %q "+format, append([]any{p.name}, a...)...)
}
