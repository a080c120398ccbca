package model

import (
	"maps"
	"slices"
	"strings"
)

// Request is what an editor sent to the model.
type Request struct {
	// Index is its place in the conversation, from 0.
	Index int
	// Editor names the editor whose API it came by, such as "claude".
	Editor string
	// Text is every string in it, decoded, one to a line.
	Text string
	// Tools are the names of the tools on offer. One in a namespace is NAMESPACE__NAME.
	Tools []string
}

// Has reports whether the request holds text anywhere.
func (r Request) Has(text string) bool { return strings.Contains(r.Text, text) }

// Offers reports whether the model is told of one of coord's tools. Claude Code
// may give only its name, in the text.
func (r Request) Offers(tool string) bool {
	return r.coordToolName(tool) != "" || r.Has(coordPrefix+tool)
}

// coordPrefix is what Claude Code and Codex put before the names of coord's tools.
const coordPrefix = "mcp__coord__"

// coordToolName returns the name under which one of coord's tools is on offer, or "".
func (r Request) coordToolName(tool string) string {
	for _, name := range []string{coordPrefix + tool, "mcp_coord_" + tool, "coord_" + tool} {
		if slices.Contains(r.Tools, name) {
			return name
		}
	}
	return ""
}

// newRequest collects the strings and the tools from the payload of any of the APIs.
func newRequest(payload object) Request {
	var req Request
	var text strings.Builder

	// walk visits a value that was found under key, and within namespace if that is not empty.
	var walk func(v any, key, namespace string)
	walk = func(v any, key, namespace string) {
		switch v := v.(type) {
		case string:
			text.WriteString(v + "\n")
		case []any:
			for _, item := range v {
				walk(item, key, namespace)
			}
		case object:
			name, named := v["name"].(string)
			switch {
			case v["type"] == "namespace":
				namespace = name + "__"
			case named && isToolOffer(key, v):
				req.Tools = append(req.Tools, namespace+name)
			}
			for _, key := range slices.Sorted(maps.Keys(v)) {
				walk(v[key], key, namespace)
			}
		}
	}
	walk(payload, "", "")
	req.Text = text.String()
	return req
}

// isToolOffer reports whether an object that was found under key declares a tool.
func isToolOffer(key string, v object) bool {
	if key == "function" {
		return v["arguments"] == nil // With arguments, it is an earlier call.
	}
	return key == "tools" || key == "functionDeclarations"
}
