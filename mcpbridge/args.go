package mcpbridge

import (
	"encoding/json"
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
)

// args holds the checked arguments of a call. One that was left out or null is
// absent, and reads as its zero value.
type args map[string]any

func (a args) has(name string) bool { return a[name] != nil }

func (a args) text(name string) string    { v, _ := a[name].(string); return v }
func (a args) number(name string) float64 { v, _ := a[name].(float64); return v }
func (a args) integer(name string) int64  { return int64(a.number(name)) }
func (a args) list(name string) []string  { v, _ := a[name].([]string); return v }

func (a args) object(name string) *coordv1.Json { v, _ := a[name].(*coordv1.Json); return v }

// options returns the members of an options argument, and nil if it is a flag.
func (a args) options(name string) args { v, _ := a[name].(args); return v }

// flag returns fallback if the argument is absent.
func (a args) flag(name string, fallback bool) bool {
	if v, ok := a[name].(bool); ok {
		return v
	}
	return fallback || a.has(name)
}

// parseArgs checks raw against params. Unknown arguments are ignored, since
// some editors add their own.
func parseArgs(raw json.RawMessage, params []param) (args, error) {
	// Left nil, each would be made with room for 64.
	given, wrapped := map[string]json.RawMessage{}, map[string]json.RawMessage{}
	if len(raw) > 0 && unmarshal(raw, &given) != nil {
		return nil, errcode.Invalid.Errorf("the arguments must be a JSON object")
	}
	// Agent Mesh clients wrap all their arguments in one.
	if inner := given["params"]; inner != nil {
		_ = unmarshal(inner, &wrapped) // if it is no object, it is one more unknown argument
	}
	parsed := make(args, len(given))
	for _, p := range params {
		value := given[p.name]
		if absent(value) {
			value = wrapped[p.name]
		}
		if absent(value) {
			if p.needed {
				return nil, p.invalid("is required")
			}
			continue
		}
		v, err := p.parse(value)
		if err != nil {
			return nil, err
		}
		parsed[p.name] = v
	}
	return parsed, nil
}

func absent(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

func (p param) parse(raw json.RawMessage) (any, error) {
	if p.kind == kindOptions && raw[0] == '{' {
		return parseArgs(raw, p.members)
	}
	// A decoder would quietly put U+FFFD in place of either of these.
	if !utf8.Valid(raw) {
		return nil, p.invalid("is not valid UTF-8; encode binary data, as with base64")
	}
	if hasLoneSurrogate(raw) {
		return nil, p.invalid("holds half of a UTF-16 surrogate pair, so it is not valid UTF-8; was it cut inside a character?")
	}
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

func (p param) parseText(raw json.RawMessage) (string, error) {
	s, err := decode[string](p, raw, "a string")
	switch {
	case err != nil:
		return "", err
	case s == "" && p.nonEmpty:
		return "", p.invalid("must not be empty")
	case p.choices != nil && !slices.Contains(p.choices, s):
		return "", p.invalid("must be one of %s, not %.40q", strings.Join(p.choices, ", "), s)
	}
	return s, p.checkSize(len(s))
}

func (p param) parseNumber(raw json.RawMessage) (float64, error) {
	n, err := decode[float64](p, raw, "a number")
	switch {
	case err != nil:
		return 0, err
	case p.bounded && (n < p.min || n > p.max):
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
	case len(items) == 0 && p.nonEmpty:
		return nil, p.invalid("must not be empty")
	}
	return items, p.checkSize(len(raw))
}

func (p param) parseObject(raw json.RawMessage) (*coordv1.Json, error) {
	if raw[0] != '{' && !p.loose {
		return nil, p.invalid("must be an object, not %.40s", raw)
	}
	var o outline
	if o.scan(raw); o.deepest > maxDepth {
		return nil, errcode.TooLarge.Errorf("argument %q nests deeper than the limit of %d levels; flatten it", p.name, maxDepth)
	}
	return &coordv1.Json{Text: string(raw)}, p.checkSize(len(raw))
}

func decode[T any](p param, raw json.RawMessage, want string) (v T, err error) {
	if unmarshal(raw, &v) != nil {
		return v, p.invalid("must be %s, not %.40s", want, raw)
	}
	return v, nil
}

func (p param) checkSize(n int) error {
	if n > maxArgument {
		return errcode.TooLarge.Errorf("argument %q is %d bytes, over the limit of 1 MiB; put it in a file and send the path", p.name, n)
	}
	return nil
}

func (p param) invalid(format string, a ...any) error {
	return errcode.Invalid.Errorf("argument %q "+format, append([]any{p.name}, a...)...)
}
