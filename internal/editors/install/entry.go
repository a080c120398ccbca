package install

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/editors/toolrules"
	"github.com/agentcoord/coord/internal/text/confedit"
	"github.com/agentcoord/coord/proto/errcode"
)

// entryName is the name of coord's entry, and so part of its tools' names.
const entryName = toolrules.BridgeName

// wireEntry adds coord to the editor's MCP servers, or updates its entry there.
func (s *Step) wireEntry() error {
	t, ok, err := s.ownTable()
	if err != nil {
		return err
	}
	if !ok {
		s.addNote("it has no project settings for MCP servers; `coord init --client %s` adds coord to your own", s.Editor.Name)
		return nil
	}
	if config, err := mcpconfig.Parse(t.file.Path, t.file.before, s.opts.Checkout); err == nil {
		for _, warning := range config.Warnings {
			s.addNote("%s: %s", t.file.Path, warning)
		}
	}

	name, found := t.find(s.runsCoord)
	oldEntry := t.entry(name)
	oldText := t.file.after()
	entry, err := t.ensureCoordEntry()
	if err != nil {
		return err
	}
	if err := t.forwardSetupVariables(entry); err != nil {
		return err
	}
	if err := t.passFolder(entry); err != nil {
		return err
	}
	// An entry that coord did not write is the user's, so an undo gives it back.
	if found && !t.file.inJournal && t.file.after() != oldText {
		t.recordReplaced(name, oldEntry, name)
	}
	return nil
}

// passFolder has an entry of the user's settings tell the bridge which folder is open, if the
// editor can do that. Such an entry may be started in the home folder.
func (t serverTable) passFolder(entry string) error {
	shape := t.Editor.Entry
	if shape.Folder == "" || t.file.checkout != "" || t.passesVariable(entry, editors.FolderVariable) {
		return nil
	}
	return t.file.set(t.keysOf(entry, shape.Env, editors.FolderVariable), shape.Folder)
}

// unwireEntry removes coord's entry, unless the undo has just given the user's own back.
func (s *Step) unwireEntry() error {
	for _, path := range s.opts.paths(s.Editor.Servers, s.opts.Project) {
		f, err := s.open(path, s.opts.Project)
		if err != nil {
			return err
		}
		t := s.topTable(f)
		if name, _ := t.find(s.runsCoord); name == entryName && !t.isRestored(name) {
			if err := f.remove(t.keysOf(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// ensureCoordEntry gives the table an up-to-date entry for coord, with at least these
// tool sets, and returns its name. What the user added to the entry stays.
func (t serverTable) ensureCoordEntry(toolSets ...string) (string, error) {
	name, found := t.find(t.runsCoord)
	if !found {
		if t.file.doc.Get(t.keysOf(entryName)...) != nil {
			return "", errcode.Exists.Errorf("%s has a server %q that is not coord; rename it and try again",
				t.file.Path, entryName)
		}
		entry := t.newEntry(withToolSets(t.withChosenTools(nil), toolSets))
		return entryName, t.file.set(t.keysOf(entryName), entry)
	}

	var flags []string
	if argv := t.argv(name); t.isProgram(argv[0]) { // The arguments of a shell or launcher are no flags of coord.
		flags = usersFlags(argv[1:])
	}
	for _, field := range t.commandFields(withToolSets(t.withChosenTools(flags), toolSets)) {
		if err := t.file.set(t.keysOf(name, field.Key), field.Value); err != nil {
			return "", err
		}
	}
	return name, nil
}

// newEntry returns an entry that runs `coord mcp` with more flags, as the editor spells it.
func (t serverTable) newEntry(flags []string) confedit.Table {
	var entry confedit.Table
	if kind := t.Editor.Entry.Type; kind != "" {
		entry = append(entry, confedit.Field{Key: "type", Value: kind})
	}
	if t.Editor.Entry.Labelled {
		entry = append(entry, confedit.Field{Key: "name", Value: entryName}, confedit.Field{Key: "enabled", Value: true})
	}
	return append(entry, t.commandFields(flags)...)
}

// commandFields returns the part of [serverTable.newEntry] that holds the command line.
func (t serverTable) commandFields(flags []string) confedit.Table {
	argv := slices.Concat([]string{t.programFor(t.file), "mcp"}, t.opts.Flags, flags)
	shape := t.Editor.Entry
	if shape.Args == "" {
		return confedit.Table{{Key: shape.Command, Value: argv}}
	}
	return confedit.Table{{Key: shape.Command, Value: argv[0]}, {Key: shape.Args, Value: argv[1:]}}
}

// programFor returns how a file names coord. A project's file must work on any machine.
func (s *Step) programFor(f *File) string {
	if f.checkout != "" {
		return "coord"
	}
	return s.opts.Program
}

// runsCoord reports whether a command line starts coord's bridge.
func (s *Step) runsCoord(argv []string) bool {
	spec := mcpconfig.Spec{Command: argv[0], Args: argv[1:]}
	return spec.IsCoord() || s.isProgram(argv[0]) && slices.Contains(argv, "mcp")
}

// isProgram reports whether path is coord, or a copy under a name such as coord-dev.
func (s *Step) isProgram(path string) bool {
	name, _, _ := strings.Cut(filepath.Base(path), "-")
	return name == "coord" || path == s.opts.Program
}
