package scan

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/text/confedit"
)

// markdownExtensions are those of the files that can have front matter and imports.
// A name such as ".cursorrules" is all extension.
var markdownExtensions = sync.OnceValue(func() []string {
	extensions := []string{".md", ".markdown", ".txt"}
	for _, p := range loadrules.All() {
		if ext := filepath.Ext(p.Pattern); p.Kind == snapshot.Instructions && !slices.Contains(extensions, ext) {
			extensions = append(extensions, ext)
		}
	}
	return extensions
})

// parse reads the header and imports of anything but an MCP config.
func (f *file) parse(path, text, kind string) {
	f.tokens = snapshot.EstimateTokens(text)
	switch ext := strings.ToLower(filepath.Ext(path)); {
	case ext == ".toml" && kind != snapshot.Instructions:
		f.parseTOML(text)
	case slices.Contains(markdownExtensions(), ext):
		f.parseMarkdown(text, kind)
	}
}

func (f *file) parseMarkdown(text, kind string) {
	var err error
	f.header, err = parseFrontmatter(text)
	switch {
	case kind == snapshot.Instructions:
		// Plain Markdown may start with a rule, and Cursor writes its globs
		// without quotes, so a header that is not YAML is no fault here.
		f.parseImports(text)
	case err != nil:
		f.malformed = err.Error()
	case f.header.YAMLError != "" && kind != snapshot.Command:
		f.warnings = []string{"the front matter is not strict YAML (" + f.header.YAMLError + "), " +
			"so strict editors will skip this file; put the value in quotes"}
	}
}

func (f *file) parseImports(text string) {
	if !strings.Contains(text, "@") {
		return
	}
	f.imports = cloneAll(FindImports(text))
	f.ownImports = map[*editors.Editor][]string{}
	for _, e := range editors.All() {
		if find := e.Context.FindImports; find != nil {
			paths := find(text)
			f.ownImports[e] = cloneAll(paths[:min(len(paths), maxImports)])
		}
	}
}

// cloneAll copies the parts of a text, which lets the whole be freed.
func cloneAll(parts []string) []string {
	var copies []string
	for _, part := range parts {
		copies = append(copies, strings.Clone(part))
	}
	return copies
}

// parseTOML reads a subagent or command that is written in TOML.
func (f *file) parseTOML(text string) {
	var fields struct{ Name, Description string }
	err := confedit.CheckTOML(text)
	if err == nil {
		err = toml.Unmarshal([]byte(text), &fields)
	}
	f.header.Name = fields.Name
	f.header.Description = fields.Description
	f.header.Fields = map[string]string{"name": fields.Name, "description": fields.Description}

	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		err = fmt.Errorf("line %d: %w", line, err)
	}
	if err != nil {
		f.malformed = err.Error()
	}
}

func (f *file) parseConfig(path, text, checkout string, isUserConfig bool) {
	cfg, err := mcpconfig.Parse(path, text, checkout)
	if err != nil {
		f.malformed = err.Error()
		return
	}
	f.config = cfg
	f.warnings = cfg.Warnings
	if isUserConfig && cfg.KeepsState { // Its bytes change all the time, so only its servers count.
		f.hash = cfg.Digest
		f.size = 0
	}
}
