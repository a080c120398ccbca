package install

import (
	"fmt"
	"slices"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/editors/rulefiles"
	"github.com/agentcoord/coord/internal/editors/toolrules"
	"github.com/agentcoord/coord/proto/errcode"
)

// checkRules refuses a server that the editor's rules would restrict less once it is shared.
func (s *Step) checkRules(name string) error {
	const wayOut = "leave the server with its editor, or give its entry a disabled_tools list in place of the rule"
	all, err := s.checkUnrestricted(name, wayOut)
	if err != nil {
		return err
	}
	if setting := toolrules.GainedApproval(all, name); setting != "" {
		return fmt.Errorf("by %s, %s would run its tools without asking, as it does coord's; "+
			"narrow that to coord's own tools, or allow this server's too", setting, s.Editor.Title)
	}
	return nil
}

// checkUnshare refuses an entry that comes back from .coord.toml and would allow more
// than it has come to allow there.
func (t serverTable) checkUnshare(m movedEntry) error {
	name := m.name()
	for _, f := range t.ruleFiles() {
		if setting := f.Rules.SharedDenial(name); setting != "" {
			return errcode.Refused.Errorf("cannot move %q back: %s of %s would no longer match its tools; "+
				"write that rule with the server's own name and try again", name, setting, f.Path)
		}
	}

	file := &File{Path: m.SharedIn}
	if err := file.read(t.journal, readWhole); err != nil {
		return err
	}
	shared, present := findEntry(file.Path, file.before, file.checkout, name)
	if !present {
		return nil
	}
	restored, err := t.parseEntry(name)
	if err != nil {
		return err
	}
	restored.PerAgent = shared.PerAgent

	const wayOut = "add the server there yourself with the same limits, or take them out of .coord.toml, and try again"
	switch {
	case shared.Err != nil:
		return errcode.Refused.Errorf("cannot move %q back: %w; mend or remove that entry and try again", name, shared.Err)
	case shared.Disabled:
		return errcode.Refused.Errorf("cannot move %q back: it is disabled in %s, and would be enabled in %s; "+wayOut,
			name, file.Path, m.File)
	case !restored.Filter.Within(shared.Filter):
		return errcode.Refused.Errorf("cannot move %q back: its filter of tools in %s would be lost in %s; "+wayOut,
			name, file.Path, m.File)
	case restored.Digest() != shared.Digest():
		t.addNote("%q comes back as it was before it was shared; %s has it with other settings", name, file.Path)
	}
	return nil
}

// checkUnrestricted returns the editor's rules, or an error if one of them restricts a
// server by its name. wayOut tells the user what to do about that.
func (s *Step) checkUnrestricted(name, wayOut string) ([]toolrules.Rules, error) {
	var all []toolrules.Rules
	for _, f := range s.ruleFiles() {
		if f.Err != nil {
			return nil, fmt.Errorf("the editor's rules cannot be read: %w; mend the file and try again", f.Err)
		}
		if setting := f.Rules.DisabledBy(name); setting != "" {
			return nil, fmt.Errorf("it is switched off by %s of %s; enable or remove it", setting, f.Path)
		}
		if setting := f.Rules.AnyRestriction(name); setting != "" {
			return nil, fmt.Errorf("%s of %s would no longer match its tools; %s", setting, f.Path, wayOut)
		}
		all = append(all, f.Rules)
	}
	return all, nil
}

// ruleFiles returns the rules beside the editor's servers, and those in other files.
func (s *Step) ruleFiles() []rulefiles.File {
	files := rulefiles.Read(s.Editor, rulefiles.Places(s.Editor, s.opts.Checkout, s.opts.Getenv))
	configs := slices.Concat(s.opts.paths(s.Editor.Servers, false), s.opts.paths(s.Editor.Servers, true))
	for _, f := range s.Files {
		if !slices.Contains(configs, f.Path) {
			continue
		}
		config, err := mcpconfig.Parse(f.Path, f.before, s.opts.Checkout)
		if err != nil {
			files = append(files, rulefiles.File{Path: f.Path, Err: f.wrapError(err)})
			continue
		}
		files = append(files, rulefiles.File{Path: f.Path, Rules: config.Rules})
	}
	return files
}
