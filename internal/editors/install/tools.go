package install

// This file gives coord's entry the tool sets that the user chose.

import (
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/toolsets"
)

// withChosenTools makes --tools name the sets of [Options.Tools], if there are any.
func (s *Step) withChosenTools(args []string) []string {
	chosen := s.opts.Tools
	if len(chosen) == 0 {
		return args
	}
	if s.hasSharedServers() && !toolsets.Includes(chosen, toolsets.Servers) {
		chosen = append(slices.Clone(chosen), toolsets.Servers)
	}
	args, _ = cutFlag(args, "--tools")
	if slices.Equal(chosen, []string{toolsets.Core}) {
		return args
	}
	return append(args, "--tools", strings.Join(chosen, ","))
}

// hasSharedServers reports whether the editor has given up servers that it now reaches only through coord.
func (s *Step) hasSharedServers() bool {
	return slices.ContainsFunc(s.journal.Moves, func(m movedEntry) bool { return m.Editor == s.Editor.Name && m.SharedIn != "" })
}

// forwardSetupVariables has the editor pass its bridge what the agents of a lead need, since they
// get the bridge's environment. Only the names are written.
func (t serverTable) forwardSetupVariables(entry string) error {
	shape := t.Editor.Entry
	if !toolsets.Includes(t.opts.Tools, toolsets.Fleet) || (shape.Forward == "" && !shape.HidesSecrets) {
		return nil
	}

	var added []string
	for _, name := range slices.Sorted(slices.Values(t.opts.Variables)) {
		if !editors.IsSetupVariable(name) || t.passesVariable(entry, name) {
			continue
		}
		if err := t.forwardVariable(entry, name); err != nil {
			return err
		}
		added = append(added, name)
	}
	if len(added) > 0 {
		t.addNote("it now passes these variables to coord, for the agents that it creates: %s", strings.Join(added, ", "))
	}
	return nil
}

// passesVariable reports whether an entry sets a variable, or names it to be passed on.
func (t serverTable) passesVariable(entry, name string) bool {
	isNamed := func(item any) bool {
		if table, ok := item.(map[string]any); ok {
			item = table["name"]
		}
		return item == name
	}
	isSet := t.file.doc.Get(t.keysOf(entry, t.Editor.Entry.Env, name)...) != nil
	return isSet || slices.ContainsFunc(t.forwarded(entry), isNamed)
}

func (t serverTable) forwardVariable(entry, name string) error {
	shape := t.Editor.Entry
	if shape.Forward == "" {
		return t.file.set(t.keysOf(entry, shape.Env, name), "${"+name+":-}")
	}
	return t.file.set(t.keysOf(entry, shape.Forward), append(t.forwarded(entry), name))
}

// forwarded returns an entry's list of the variables that are passed on.
func (t serverTable) forwarded(entry string) []any {
	list, _ := t.entry(entry)[t.Editor.Entry.Forward].([]any)
	return slices.Clone(list)
}
