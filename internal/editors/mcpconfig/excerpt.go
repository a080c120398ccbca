package mcpconfig

import (
	"io"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/text/confedit"
	"github.com/agentcoord/coord/internal/text/textfile"
)

// Excerpt reads a config in JSON, and returns the small part of it that coord has
// a use for. An editor may keep its whole history in the same file as its servers.
func Excerpt(r io.Reader, checkout string) (string, error) {
	var paths [][]string
	for _, e := range editors.All() {
		if e.Config.Syntax == editors.JSON {
			paths = append(paths, usedPaths(&e.Config, checkout)...)
		}
	}
	return confedit.Excerpt(textfile.NewReader(r), paths)
}

// usedPaths returns the paths of keys that coord reads in a config of that format.
func usedPaths(format *editors.ConfigFormat, checkout string) [][]string {
	paths := [][]string{{format.Table}}
	if format.MistakenTable != "" {
		paths = append(paths, []string{format.MistakenTable})
	}
	if len(format.PerCheckoutFiles) > 0 {
		paths = append(paths, []string{ProjectsKey, checkout, format.Table})
	}
	for _, key := range format.PerCheckoutKeys {
		paths = append(paths, []string{key}, []string{ProjectsKey, checkout, key})
	}
	for _, key := range format.RuleKeys {
		paths = append(paths, []string{key})
	}
	return paths
}
