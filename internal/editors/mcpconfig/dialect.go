package mcpconfig

import (
	"fmt"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/editors"
)

// Dialect is the format of a config file. It is the name of the editor that owns
// the file, or [Coord].
type Dialect string

// Coord is the dialect of .coord.toml.
const Coord Dialect = "coord"

// ProjectsKey is the key under which a config can have a section for each checkout.
const ProjectsKey = "projects"

// coordOwner describes .coord.toml as if it were an editor's config.
var coordOwner = editors.Editor{
	Name: string(Coord),
	Config: editors.ConfigFormat{
		Syntax:  editors.TOML,
		Files:   editors.FilePatterns{".coord.toml"},
		Table:   "servers",
		Timeout: editors.TimeoutSetting{Key: "tool_timeout_sec", Unit: time.Second},
	},
}

// ownerOf returns the editor whose config is at path. A file that no editor claims
// goes to the first that has the syntax of its extension.
func ownerOf(path string) *editors.Editor {
	if coordOwner.Config.Files.Match(path) {
		return &coordOwner
	}
	syntax := editors.SyntaxOf(path)
	var first *editors.Editor
	for _, e := range editors.All() {
		if e.Config.Syntax != syntax {
			continue
		}
		if e.Config.Files.Match(path) {
			return e
		}
		if first == nil {
			first = e
		}
	}
	return first
}

// ownerByTable corrects [ownerOf] for a file that no editor claims, once its content is known.
func ownerByTable(assumed *editors.Editor, path string, root map[string]any) *editors.Editor {
	if assumed.Config.Files.Match(path) || root[assumed.Config.Table] != nil {
		return assumed
	}
	for _, e := range editors.All() {
		if e.Config.AnyName && e.Config.Syntax == assumed.Config.Syntax && root[e.Config.Table] != nil {
			return e
		}
	}
	return assumed
}

// section is a place in a file that may hold a table of servers.
type section struct {
	// keys lead to the table. If they are nil, it is the file's top level.
	keys []string
	// warning is given if the table has entries, since the editor does not look there.
	warning string
}

// sectionsOf lists where a file keeps its servers. An entry in a later section
// replaces one of its name in an earlier.
func sectionsOf(owner *editors.Editor, path string, root map[string]any, checkout string) []section {
	format := &owner.Config
	usual := section{keys: []string{format.Table}}
	switch {
	case format.PerCheckoutFiles.Match(path):
		return []section{usual, {keys: []string{ProjectsKey, checkout, format.Table}}}
	case format.TableIsOptional && root[format.Table] == nil && root[format.MistakenTable] == nil:
		return []section{{keys: nil}}
	case format.MistakenTable != "":
		warning := fmt.Sprintf("servers are listed under %q, but %s reads only %q",
			format.MistakenTable, owner.Name, format.Table)
		mistaken := section{keys: []string{format.MistakenTable}, warning: warning}
		return slices.Concat([]section{mistaken}, innerSections(format, root), []section{usual})
	}
	return []section{usual}
}

// innerSections returns the table of servers inside the usual one, if the file has that.
func innerSections(format *editors.ConfigFormat, root map[string]any) []section {
	if !HasInnerTable(format, root[format.Table]) {
		return nil
	}
	return []section{{keys: []string{format.Table, format.InnerTable}}}
}

// HasInnerTable reports whether a config's usual table of servers holds another.
func HasInnerTable(format *editors.ConfigFormat, usual any) bool {
	members, _ := usual.(map[string]any)
	return isCommonSetting(format, format.InnerTable, members[format.InnerTable])
}

// isCommonSetting reports whether a member of the table of servers concerns them all, and is
// not a server that happens to have its name.
func isCommonSetting(format *editors.ConfigFormat, name string, value any) bool {
	fields, isTable := value.(map[string]any)
	_, hasType := fields["type"].(string)
	_, hasSwitch := fields["enabled"].(bool)
	isReserved := format.InnerTable != "" && (name == format.InnerTable || name == format.Timeout.Key)
	return isReserved && isTable && !hasType && !hasSwitch
}
