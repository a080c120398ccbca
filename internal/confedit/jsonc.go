package confedit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tailscale/hujson"
)

const maxDepth = 64

// ReadJSONC returns the syntax tree of JSON that may have comments and trailing
// commas, and its value, in which a number is a json.Number. A text with no value
// is an empty object. No error quotes the text, which may hold secrets.
func ReadJSONC(text string) (tree hujson.Value, value any, err error) {
	if err := checkDepth(text); err != nil {
		return tree, nil, err
	}
	// The newline ends a comment on the last line.
	if tree, err = hujson.Parse([]byte(withObject(text + "\n"))); err != nil {
		cause := strings.TrimPrefix(err.Error(), "hujson: ")
		if at, _, quotes := strings.Cut(cause, "invalid literal"); quotes {
			cause = at + "a value is not valid JSON; check its quotes and backslashes"
		}
		return tree, nil, errors.New(cause)
	}
	standard := tree.Clone()
	standard.Standardize()
	dec := json.NewDecoder(bytes.NewReader(standard.Pack()))
	dec.UseNumber()
	err = dec.Decode(&value)
	return tree, value, err
}

// withObject gives a text that has only comments, or nothing, an empty object.
func withObject(text string) string {
	if _, err := hujson.Parse([]byte("{}" + text + "\n")); err == nil {
		return text + "{}\n"
	}
	return text
}

// checkDepth comes before hujson, whose parser has no limit and ends the process
// when its stack is full.
func checkDepth(text string) error {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			i += len(line)
		case strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest[2:], "*/")
			i += len(comment) + len("/*/")
		case rest[0] == ']' || rest[0] == '}':
			depth--
		case rest[0] == '[' || rest[0] == '{':
			if depth++; depth > maxDepth {
				return fmt.Errorf("line %d: nested past the depth limit of %d", 1+strings.Count(text[:i], "\n"), maxDepth)
			}
		}
	}
	return nil
}
