// Package mcpconfig reads the MCP server entries of every editor's config file,
// and of coord's own .coord.toml, into one form.
//
// It is pure: it takes text and returns values. Each editor's placeholders are
// rewritten into coord's on the way in, so that entries from different files
// can be compared, moved and expanded by one rule.
package mcpconfig

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxEntries bounds the rows and processes that one file can cause.
const maxEntries = 1000

// Config is the MCP part of one file.
type Config struct {
	// Entries are sorted by name. A broken entry is among them, with its Err.
	Entries []Entry
	// Warnings concern the whole file, such as a comment that its editor rejects.
	Warnings []string
	// Digest is a hash of the server entries alone.
	Digest string
	// KeepsState says that the editor also writes its own state to the file,
	// so that Digest should stand in for the hash of its bytes.
	KeepsState bool
}

// Entry is one configured server.
type Entry struct {
	Spec

	Name     string
	Disabled bool
	Warnings []string
	// Err says why the entry cannot be used. It names the line and quotes no value.
	Err error
}

// Parse reads the decoded text of the config file at path, which picks the
// dialect. Checkout selects the project's section in ~/.claude.json. An error
// means that the file as a whole is unreadable; it quotes nothing from the file.
func Parse(path, text, checkout string) (*Config, error) {
	d := DialectOf(path)
	doc, err := decode(d, path, text)
	if err != nil {
		return nil, err
	}
	cfg := &Config{Warnings: doc.warnings, KeepsState: keepsState(path)}
	raw := map[string]any{}
	entries := map[string]Entry{}
	for _, at := range sections(d, path, doc.root, checkout) {
		table, err := doc.table(at.keys)
		if err != nil {
			return nil, err
		}
		if len(table) > 0 && at.warning != "" {
			cfg.Warnings = append(cfg.Warnings, at.warning)
		}
		lines := doc.lines(at.keys)
		for name, value := range table {
			if (at.keys == nil && !looksLikeServer(value)) || (d == Goose && builtIntoGoose(value)) {
				continue
			}
			if raw[name] = value; len(raw) > maxEntries {
				return nil, fmt.Errorf("the file is over the limit of %d servers; remove some", maxEntries)
			}
			entries[name] = readEntry(d, name, value, lines[name])
		}
	}
	cfg.Entries = slices.SortedFunc(maps.Values(entries), func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	cfg.Digest = digest(raw)
	return cfg, nil
}

func looksLikeServer(value any) bool {
	m, _ := value.(map[string]any)
	return m["command"] != nil || m["url"] != nil || m["httpUrl"] != nil || m["type"] != nil
}

// builtIntoGoose reports whether an extension is part of goose and no server.
func builtIntoGoose(value any) bool {
	m, _ := value.(map[string]any)
	kind, _ := m["type"].(string)
	return slices.Contains([]string{"builtin", "platform", "frontend", "inline_python"}, strings.ToLower(kind))
}

// digest hashes decoded config data, whatever its key order was.
func digest(v any) string {
	text, err := json.Marshal(v)
	if err != nil { // TOML and YAML have values that JSON lacks, such as NaN.
		text = fmt.Appendf(nil, "%#v", v)
	}
	sum := sha256.Sum256(append([]byte("coord mcp config v1\x00"), text...))
	return hex.EncodeToString(sum[:])
}
