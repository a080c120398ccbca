package servers

// This file gives the resources of each server URIs of their own, since two servers can
// use one URI for different things.

import (
	"bytes"
	"encoding/json"
	"net/url"
	"strings"
)

// sharedURIRoot begins the URI of every resource of a shared server.
const sharedURIRoot = "coord://servers/"

// uriPrefix is what stands before a server's own URI. That follows as it is, so that a
// template for it is still a template.
func uriPrefix(server string) string { return sharedURIRoot + url.PathEscape(server) + "/" }

// splitSharedURI undoes [uriPrefix].
func splitSharedURI(shared string) (server, own string, ok bool) {
	rest, hasRoot := strings.CutPrefix(shared, sharedURIRoot)
	escaped, own, hasOwn := strings.Cut(rest, "/")
	server, err := url.PathUnescape(escaped)
	return server, own, hasRoot && hasOwn && err == nil
}

// withOwnURIs returns a tool's arguments with the server's own URI in place of each text
// that is a shared URI of that server. So a model can hand back a link that it was given.
func withOwnURIs(server string, arguments []byte) []byte {
	opening := []byte(`"` + uriPrefix(server))
	if !bytes.Contains(arguments, opening) {
		return arguments
	}
	var out []byte
	for {
		before, after, found := bytes.Cut(arguments, opening)
		if !found {
			return append(out, arguments...)
		}
		out = append(out, before...)
		if isInsideText := bytes.HasSuffix(before, []byte(`\`)); isInsideText {
			out = append(out, opening...)
		} else {
			out = append(out, '"')
		}
		arguments = after
	}
}

// withSharedURIs returns the result of a tool, a prompt or a resource with a shared URI for
// each resource that it holds or links to. A link to the web is left for the client to follow.
func withSharedURIs(server string, result json.RawMessage) json.RawMessage {
	if !bytes.Contains(result, []byte(`"uri"`)) {
		return result
	}
	share := editText(func(own string) string { return uriPrefix(server) + own })
	shareLink := editText(func(own string) string {
		if strings.HasPrefix(own, "https://") || strings.HasPrefix(own, "http://") {
			return own
		}
		return uriPrefix(server) + own
	})

	resource := editMembers(edits{"uri": share})
	block := editMembers(edits{"uri": shareLink, "resource": resource})
	return editMembers(edits{
		"content":  editItems(block),
		"messages": editItems(editMembers(edits{"content": block})),
		"contents": editItems(resource),
	})(result)
}
