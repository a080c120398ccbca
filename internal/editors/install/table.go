package install

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/text/confedit"
)

// serverTable is a table in a file in which the step's editor lists MCP servers.
type serverTable struct {
	*Step

	file *File
	keys []string // lead from the top of the file to the table
}

// topTable returns the table at the top level of one of the editor's configs.
func (s *Step) topTable(f *File) serverTable {
	return serverTable{Step: s, file: f, keys: []string{s.Editor.Config.Table}}
}

// ownTable returns the table that gets coord's entry, if the editor has one in this scope.
func (s *Step) ownTable() (_ serverTable, ok bool, _ error) {
	path := s.opts.activePath(s.Editor.Servers, s.opts.Project)
	if path == "" {
		return serverTable{}, false, nil
	}
	f, err := s.open(path, s.opts.Project)
	if err != nil {
		return serverTable{}, false, err
	}
	return s.topTable(f), true, nil
}

// allTables returns the tables from which the editor takes servers in this checkout.
// It goes on past a file that cannot be read, and returns the first such error.
func (s *Step) allTables() (all []serverTable, firstErr error) {
	for _, project := range []bool{false, true} {
		for _, path := range s.opts.paths(s.Editor.Servers, project) {
			f, err := s.open(path, project)
			if err != nil {
				if firstErr == nil {
					firstErr = err
				}
				continue
			}
			// A file is in both scopes if the checkout is the home folder.
			if !slices.ContainsFunc(all, func(t serverTable) bool { return t.file == f }) {
				all = append(all, s.tablesIn(f)...)
			}
		}
	}
	return all, firstErr
}

// tablesIn returns the tables that a config has: for all checkouts, and for this one.
func (s *Step) tablesIn(f *File) []serverTable {
	format := &s.Editor.Config
	forCheckout := serverTable{Step: s, file: f, keys: []string{mcpconfig.ProjectsKey, s.opts.Checkout, format.Table}}
	tables := []serverTable{s.topTable(f), forCheckout}
	if mcpconfig.HasInnerTable(format, f.doc.Get(format.Table)) {
		tables = append(tables, serverTable{Step: s, file: f, keys: []string{format.Table, format.InnerTable}})
	}
	return slices.DeleteFunc(tables, func(t serverTable) bool { return f.doc.Get(t.keys...) == nil })
}

// keysOf returns the whole path of keys to something in the table.
func (t serverTable) keysOf(keys ...string) []string { return slices.Concat(t.keys, keys) }

// entry returns the settings of a server as they are written, or nil.
func (t serverTable) entry(name string) map[string]any {
	entry, _ := t.file.doc.Get(t.keysOf(name)...).(map[string]any)
	return entry
}

// deleteEntry leaves the table in place even if that was its last entry.
func (t serverTable) deleteEntry(name string) error {
	err := t.file.doc.Delete(t.keysOf(name)...)
	return t.file.wrapError(err)
}

// argv returns the command line of an entry as it is written.
func (t serverTable) argv(name string) []string {
	entry := t.entry(name)
	var argv []string
	for _, key := range []string{t.Editor.Entry.Command, t.Editor.Entry.Args} {
		switch value := entry[key].(type) {
		case nil:
		case []any:
			for _, word := range value {
				argv = append(argv, fmt.Sprint(word))
			}
		default:
			argv = append(argv, fmt.Sprint(value))
		}
	}
	return argv
}

// find returns the name of the first entry whose command line matches. It tries
// coord's usual name before the others.
func (t serverTable) find(match func(argv []string) bool) (name string, found bool) {
	entries, _ := t.file.doc.Get(t.keys...).(map[string]any)
	names := append([]string{entryName}, slices.Sorted(maps.Keys(entries))...)
	for _, name := range names {
		if argv := t.argv(name); len(argv) > 0 && match(argv) {
			return name, true
		}
	}
	return "", false
}

// parseEntry parses an entry by itself, since another table of its file may have one of that name.
func (t serverTable) parseEntry(name string) (mcpconfig.Entry, error) {
	alone, _ := confedit.Parse(t.file.Path, "") // An empty text always parses.
	if err := alone.Set([]string{t.Editor.Config.Table, name}, t.entry(name)); err != nil {
		return mcpconfig.Entry{}, err
	}
	entry, ok := findEntry(t.file.Path, alone.Text(), t.opts.Checkout, name)
	if !ok {
		return entry, errors.New("it is not an MCP server")
	}
	return entry, nil
}

// findEntry parses the text of a config, and returns its entry of that name.
func findEntry(path, text, checkout, name string) (mcpconfig.Entry, bool) {
	config, err := mcpconfig.Parse(path, text, checkout)
	if err != nil {
		return mcpconfig.Entry{}, false
	}
	for _, entry := range config.Entries {
		if entry.Name == name {
			return entry, true
		}
	}
	return mcpconfig.Entry{}, false
}

// newMove starts the journal's record of an entry that leaves the table.
func (t serverTable) newMove(name string, entry map[string]any) movedEntry {
	return movedEntry{
		Editor:  t.Editor.Name,
		Project: t.opts.projectScope(),
		File:    t.file.Path,
		Keys:    t.keysOf(name),
		Entry:   entry,
	}
}
