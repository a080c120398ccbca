// Package mcpconfig reads the MCP server entries of every editor's config file,
// and of coord's own .coord.toml, into one form. What sets one editor's files
// apart comes from its [editors.ConfigFormat].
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

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/toolrules"
)

// maxEntries bounds the rows and processes that one file can cause.
const maxEntries = 1000

// Config is the part of one file that matters to coord.
type Config struct {
	Dialect Dialect
	// Rules are what the file says about servers outside their entries.
	Rules toolrules.Rules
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

// Parse reads the decoded text of the config file at path, which picks the dialect.
// In a file that has a section for each checkout, it reads that of checkout. An error
// means that the file as a whole is unreadable, and quotes nothing from the file.
func Parse(path, text, checkout string) (*Config, error) {
	owner := ownerOf(path)
	doc, err := decode(owner, path, text)
	if err != nil {
		return nil, err
	}
	owner = ownerByTable(owner, path, doc.root)
	rules, err := doc.readRules(owner, path, checkout)
	if err != nil {
		return nil, err
	}
	cfg := &Config{
		Dialect:    Dialect(owner.Name),
		Rules:      rules,
		Warnings:   doc.warnings,
		KeepsState: owner.Config.StateFiles.Match(path),
	}
	if err := cfg.readEntries(owner, folderOf(path, checkout), doc, sectionsOf(owner, path, doc.root, checkout)); err != nil {
		return nil, err
	}
	return cfg, nil
}

// ParseRules reads a file in which an editor keeps rules and no servers.
func ParseRules(e *editors.Editor, path, text string) (toolrules.Rules, error) {
	doc, err := decode(e, path, text)
	if err != nil {
		return toolrules.Rules{}, err
	}
	return doc.readRules(e, path, "")
}

// readEntries sets Entries and Digest from the tables in sections.
func (cfg *Config) readEntries(owner *editors.Editor, dir string, doc *document, sections []section) error {
	raw := map[string]any{}
	entries := map[string]Entry{}
	for _, section := range sections {
		table, err := doc.table(section.keys)
		if err != nil {
			return err
		}
		if len(table) > 0 && section.warning != "" {
			cfg.Warnings = append(cfg.Warnings, section.warning)
		}

		lines := doc.lines(section.keys)
		isTopLevel := section.keys == nil // Other settings stand there too.
		for name, value := range table {
			isOtherSetting := isTopLevel && !looksLikeServer(value) || isCommonSetting(&owner.Config, name, value)
			if isOtherSetting || isBuiltin(owner, value) || isSwitch(owner, value) {
				continue
			}
			raw[name] = value
			if len(raw) > maxEntries {
				return fmt.Errorf("the file is over the limit of %d servers; remove some", maxEntries)
			}
			entries[name] = readEntry(owner, dir, name, value, lines[name])
		}
	}
	cfg.Entries = slices.SortedFunc(maps.Values(entries), func(a, b Entry) int { return cmp.Compare(a.Name, b.Name) })
	cfg.Digest = digest(raw)
	return nil
}

func looksLikeServer(value any) bool {
	fields, _ := value.(map[string]any)
	return fields["command"] != nil || fields["url"] != nil || fields["httpUrl"] != nil || fields["type"] != nil
}

// isBuiltin reports whether an entry is a part of its editor, and no server.
func isBuiltin(owner *editors.Editor, value any) bool {
	kind, _ := toolrules.Lookup(value, "type").(string)
	return slices.Contains(owner.Config.BuiltinTypes, strings.ToLower(kind))
}

// isSwitch reports whether an entry only switches the server of another config on or off.
func isSwitch(owner *editors.Editor, value any) bool {
	fields, _ := value.(map[string]any)
	return owner.Config.HasSwitches && len(fields) == 1 && fields["enabled"] != nil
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
