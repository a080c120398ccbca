package mcpconfig

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
	"github.com/tailscale/hujson"
	"go.yaml.in/yaml/v3"

	"github.com/agentcoord/coord/internal/confedit"
)

// document is a decoded file that still knows where its keys stood.
type document struct {
	root     map[string]any
	line     func(keys []string) int
	warnings []string
}

func decode(d Dialect, path string, text []byte) (*document, error) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return &document{}, nil
	case d == Coord || d == Codex:
		return decodeTOML(text)
	case d == Goose:
		return decodeYAML(text)
	}
	return decodeJSON(d, path, text)
}

// table returns the table at keys, or nil if there is none.
func (doc *document) table(keys []string) (map[string]any, error) {
	table := doc.root
	for i, key := range keys {
		next, ok := table[key].(map[string]any)
		if !ok && table[key] != nil {
			return nil, atLine(doc.line(keys[:i+1]), fmt.Errorf("%q must map server names to their settings", key))
		}
		table = next
	}
	return table, nil
}

func atLine(line int, err error) error {
	if line == 0 {
		return err
	}
	return fmt.Errorf("line %d: %w", line, err)
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

func decodeJSON(d Dialect, path string, text []byte) (*document, error) {
	if err := confedit.CheckDepth(string(text)); err != nil {
		return nil, err
	}
	// The newline ends a comment on the last line.
	tree, err := hujson.Parse(append(slices.Clip(text), '\n'))
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), "hujson: ")
		if before, _, quotes := strings.Cut(cause, "invalid literal"); quotes { // It may be a secret.
			cause = before + "a value is not valid JSON; check its quotes and backslashes"
		}
		return nil, errors.New(cause)
	}
	doc := &document{line: func(keys []string) int { return jsonLine(text, tree, keys) }}
	switch {
	case d == Claude && !tree.IsStandard() && (isNamed(path, ".mcp.json") || isNamed(path, ".claude.json")):
		doc.warnings = []string{"Claude Code ignores this file: it takes no comments or trailing commas"}
	case d == Gemini && hasTrailingComma(&tree):
		doc.warnings = []string{"Gemini CLI refuses this file: it takes no trailing commas"}
	}
	standard := tree.Clone()
	standard.Standardize()
	dec := json.NewDecoder(bytes.NewReader(standard.Pack()))
	dec.UseNumber()
	if err := dec.Decode(&doc.root); err != nil {
		return nil, atLine(lineAt(text, tree.StartOffset), errors.New("the file must hold one JSON object"))
	}
	return doc, nil
}

func hasTrailingComma(tree *hujson.Value) bool {
	for v := range tree.All() {
		switch v := v.Value.(type) {
		case *hujson.Object:
			if n := len(v.Members); n > 0 && v.Members[n-1].Value.AfterExtra != nil {
				return true
			}
		case *hujson.Array:
			if n := len(v.Elements); n > 0 && v.Elements[n-1].AfterExtra != nil {
				return true
			}
		}
	}
	return false
}

func jsonLine(text []byte, v hujson.Value, keys []string) int {
	offset := 0
	for _, key := range keys {
		object, ok := v.Value.(*hujson.Object)
		if !ok {
			break
		}
		for _, m := range object.Members { // Of two equal keys, the last counts.
			if name, ok := m.Name.Value.(hujson.Literal); ok && name.String() == key {
				v, offset = m.Value, m.Name.StartOffset
			}
		}
	}
	return lineAt(text, offset)
}

func decodeTOML(text []byte) (*document, error) {
	doc := &document{line: func(keys []string) int { return tomlLine(text, keys) }}
	if err := toml.Unmarshal(text, &doc.root); err != nil {
		line, cause := 0, strings.TrimPrefix(err.Error(), "toml: ")
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = at.Position()
		}
		cause, _, _ = strings.Cut(cause, ": strconv.") // The rest quotes the value.
		return nil, atLine(line, errors.New(cause))
	}
	return doc, nil
}

// tomlLine finds the first table header or assignment at or below keys.
func tomlLine(text []byte, keys []string) int {
	var p unstable.Parser
	var table []string
	for p.Reset(text); p.NextExpression(); {
		expr := p.Expression()
		var path []string
		if expr.Kind == unstable.KeyValue {
			path = slices.Clone(table)
		}
		offset := 0
		for it := expr.Key(); it.Next(); {
			path, offset = append(path, string(it.Node().Data)), int(it.Node().Raw.Offset)
		}
		if expr.Kind != unstable.KeyValue {
			table = path
		}
		if len(path) >= len(keys) && slices.Equal(path[:len(keys)], keys) {
			return lineAt(text, offset)
		}
	}
	return 0
}

func decodeYAML(text []byte) (*document, error) {
	var tree yaml.Node
	if err := yaml.Unmarshal(text, &tree); err != nil {
		cause := strings.TrimPrefix(err.Error(), "yaml: ")
		cause, _, _ = strings.Cut(cause, " '") // The rest may quote a value.
		return nil, errors.New(cause)
	}
	if len(tree.Content) == 0 {
		return &document{}, nil
	}
	top := tree.Content[0]
	doc := &document{line: func(keys []string) int { return yamlLine(top, keys) }}
	if err := top.Decode(&doc.root); err != nil {
		return nil, atLine(top.Line, errors.New("the file must hold one YAML mapping, with no key given twice"))
	}
	return doc, nil
}

func yamlLine(node *yaml.Node, keys []string) (line int) {
	for _, key := range keys {
		pairs := node.Content
		for i := 0; i+1 < len(pairs); i += 2 {
			if pairs[i].Value == key {
				node, line = pairs[i+1], pairs[i].Line
			}
		}
	}
	return line
}
