package lint

import (
	"path"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
)

// document is a text that may reach a model, or a config.
type document struct {
	// row is the resource that it belongs to.
	row  *row
	file string
	text string
}

// documents returns the files of the judged rows, with the pages of each skill. Where links give a file
// several names, it is there once, under its own if that is among them.
func (c *checkout) documents() []document {
	var docs []document
	firstWithHash := map[string][]int{}
	add := func(r *row, file, hash string) {
		doc := document{row: r, file: file, text: c.text(file, hash)}
		if doc.text == "" {
			return
		}
		for _, i := range firstWithHash[hash] {
			if c.realPath(docs[i].file) == c.realPath(file) {
				if !c.isLinked(file) {
					docs[i] = doc
				}
				return
			}
		}
		firstWithHash[hash] = append(firstWithHash[hash], len(docs))
		docs = append(docs, doc)
	}

	for _, r := range c.judged {
		if len(r.Files) == 0 {
			add(r, r.Source, r.ContentHash)
		}
		for _, f := range r.Files {
			if isMarkdown(f.Path) {
				add(r, path.Join(r.Source, f.Path), f.ContentHash)
			}
		}
	}
	return docs
}

// isSettings reports whether a document has names and values, and no prose.
func (d document) isSettings() bool {
	return d.row.Kind == snapshot.MCPConfig || d.row.Status == snapshot.Excluded
}

func isMarkdown(file string) bool {
	switch strings.ToLower(path.Ext(file)) {
	case ".md", ".mdc", ".markdown":
		return true
	}
	return false
}

// bodyOffset returns where a text goes on after its front matter.
func bodyOffset(text string) int {
	offset := 0
	for line := range strings.Lines(text) {
		isMark := strings.TrimSpace(line) == "---"
		switch {
		case offset == 0 && !isMark:
			return 0
		case offset > 0 && isMark:
			return offset + len(line)
		}
		offset += len(line)
	}
	return 0
}
