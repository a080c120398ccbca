package install

import (
	"maps"
	"path/filepath"
	"slices"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/proto/errcode"
)

// Undo plans removing coord's entry and hooks, and bringing back the entries
// that it replaced or shared. Whatever else changed since then stays.
func Undo(opts Options) (*Plan, error) {
	if len(opts.Editors) == 0 {
		opts.Editors = editors.All()
	}
	p, err := newPlan(&opts)
	if err != nil {
		return nil, err
	}
	p.isUndo = true

	for _, s := range p.Steps {
		s.Err = s.undo()
		if s.Err == nil {
			s.Err = checkAllWritable(s.Files, opts.DryRun)
		}
	}
	for _, name := range opts.Share {
		if !p.mayRestore(name) {
			return nil, errcode.NotFound.Errorf(
				"`coord init --share` moved no server %q here; if it had --project, give that again", name)
		}
	}

	p.dropUnchanged() // A step that failed has restored nothing, so its servers stay shared.
	if err := p.unshare(&opts); err != nil {
		return nil, err
	}
	p.dropUnchanged()
	return p, checkAllWritable(p.Files(), opts.DryRun)
}

// mayRestore reports whether a step brings a server back, or has failed and so might have.
func (p *Plan) mayRestore(name string) bool {
	return slices.ContainsFunc(p.Steps, func(s *Step) bool {
		return s.Err != nil || slices.ContainsFunc(s.moves, func(m movedEntry) bool { return m.name() == name })
	})
}

func (s *Step) undo() error {
	for _, m := range slices.Backward(s.journal.Moves) {
		if s.shouldRestore(m) {
			s.moves = append(s.moves, m)
		}
	}
	for _, m := range s.moves {
		if err := s.restore(m); err != nil {
			return err
		}
	}
	if len(s.opts.Share) > 0 {
		return nil
	}

	if err := s.unwireEntry(); err != nil {
		return err
	}
	if err := s.unwireHooks(); err != nil {
		return err
	}
	for _, f := range s.Files {
		f.removeIfEmpty()
	}
	return nil
}

func (s *Step) shouldRestore(m movedEntry) bool {
	if m.Editor != s.Editor.Name || m.Project != s.opts.projectScope() {
		return false
	}
	if len(s.opts.Share) == 0 {
		return true
	}
	return m.SharedIn == s.opts.sharedPath() && slices.Contains(s.opts.Share, m.name())
}

// restore puts an entry back, unless the user has made another of that name.
func (s *Step) restore(m movedEntry) error {
	if !exists(filepath.Dir(m.File)) { // Its checkout is gone.
		return nil
	}
	f, err := s.open(m.File, false)
	if err != nil {
		return err
	}
	t := serverTable{Step: s, file: f, keys: m.Keys[:len(m.Keys)-1]}

	entry := t.entryWithVariables(m)
	if err := t.deleteSuccessor(m); err != nil {
		return err
	}
	if f.doc.Get(m.Keys...) != nil {
		return nil
	}
	if err := f.set(m.Keys, entry); err != nil {
		return err
	}
	if m.SharedIn != "" {
		return t.checkUnshare(m)
	}
	return nil
}

// entryWithVariables returns a moved entry with the variables that its successor took over.
func (t serverTable) entryWithVariables(m movedEntry) map[string]any {
	env := map[string]any{}
	for _, variable := range m.Env {
		if value := t.file.doc.Get(t.keysOf(m.Successor, t.Editor.Entry.Env, variable)...); value != nil {
			env[variable] = value
		}
	}
	entry := maps.Clone(m.Entry)
	if len(env) > 0 {
		entry[t.Editor.Entry.Env] = env
	}
	return entry
}

// deleteSuccessor deletes the entry of coord's that took a moved entry's place, if there is one.
func (t serverTable) deleteSuccessor(m movedEntry) error {
	if m.Successor == "" {
		return nil
	}
	// An entry of coord's that the user wrote is restored by a move of its own.
	if m.Successor != m.name() && t.isRestored(m.Successor) {
		return nil
	}
	if argv := t.argv(m.Successor); len(argv) == 0 || !t.runsCoord(argv) {
		return nil
	}
	return t.deleteEntry(m.Successor)
}

// isRestored reports whether the undo brings back a replaced entry of that name.
func (t serverTable) isRestored(name string) bool {
	replaced := movedEntry{File: t.file.Path, Keys: t.keysOf(name)}
	return slices.ContainsFunc(t.moves, replaced.sameEntry)
}

// unshare takes out of this checkout's .coord.toml the entries that every
// editor has back, unless someone has changed them there.
func (p *Plan) unshare(opts *Options) error {
	var undone []movedEntry
	for _, s := range p.Steps {
		undone = append(undone, s.moves...)
	}
	remaining := withoutMoves(p.journal.Moves, undone)

	for _, m := range undone {
		sharesIt := func(other movedEntry) bool { return other.SharedIn == m.SharedIn && other.name() == m.name() }
		if m.SharedIn != opts.sharedPath() || slices.ContainsFunc(remaining, sharesIt) {
			continue
		}
		if err := p.openShared(opts); err != nil {
			return err
		}
		entry, found := findEntry(m.SharedIn, p.Shared.after(), p.Shared.checkout, m.name())
		if !found || entry.TrustDigest() != m.Digest {
			continue
		}
		if err := p.Shared.remove([]string{"servers", m.name()}); err != nil {
			return err
		}
		p.Shared.removeIfEmpty()
	}
	return nil
}
