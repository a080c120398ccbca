package install

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/text/shellwords"
	"github.com/agentcoord/coord/proto/errcode"
)

// share moves a server from every editor's settings into .coord.toml. It is all
// or nothing, since an editor that kept its entry would see each tool twice.
func (p *Plan) share(opts *Options, name string) error {
	if err := p.openShared(opts); err != nil {
		return err
	}
	var all []serverTable
	for _, s := range p.Steps {
		if s.Err != nil {
			return s.Err
		}
		tables, err := s.allTables()
		if err != nil {
			return err
		}
		all = append(all, tables...)
	}

	holders := slices.DeleteFunc(slices.Clone(all), func(t serverTable) bool { return t.entry(name) == nil })
	shared, digest, err := p.addShared(name, holders)
	if err != nil {
		return err
	}
	for _, t := range holders {
		if err := t.removeShared(name, p.Shared.Path, digest); err != nil {
			return err
		}
	}
	for _, t := range all {
		if err := t.enableSharedTools(shared.Timeouts.Tool); err != nil {
			return err
		}
	}
	return nil
}

// enableSharedTools has the table's entry for coord, if it has one, offer the
// tools of shared servers, and wait for a call at least as long as timeout.
func (t serverTable) enableSharedTools(timeout time.Duration) error {
	if _, found := t.find(t.runsCoord); !found {
		return nil
	}
	bridge, err := t.ensureCoordEntry("servers")
	if err != nil {
		return err
	}
	return t.raiseTimeout(bridge, timeout)
}

// raiseTimeout keeps the editor from giving up on a call through coord's entry
// before a shared server's own timeout has passed.
func (t serverTable) raiseTimeout(bridge string, timeout time.Duration) error {
	setting := t.Editor.Config.Timeout
	keys := t.callTimeoutKeys(bridge)
	current := setting.Default
	if count, err := strconv.ParseFloat(fmt.Sprint(t.file.doc.Get(keys...)), 64); err == nil {
		current = time.Duration(count * float64(setting.Unit))
	}
	if current == 0 || current >= timeout { // With 0, the editor has no limit.
		return nil
	}
	roundedUp := (timeout + setting.Unit - 1) / setting.Unit
	return t.file.set(keys, int64(roundedUp))
}

// callTimeoutKeys leads to an entry's timeout for one call. In an inner table of servers, the
// editor takes a timeout only as a table of phases.
func (t serverTable) callTimeoutKeys(name string) []string {
	format := &t.Editor.Config
	keys := t.keysOf(name, format.Timeout.Key)
	_, hasPhases := t.file.doc.Get(keys...).(map[string]any)
	if hasPhases || slices.Equal(t.keys, []string{format.Table, format.InnerTable}) {
		return append(keys, mcpconfig.CallPhase)
	}
	return keys
}

// openShared reads the checkout's .coord.toml, unless the plan has it already.
func (p *Plan) openShared(opts *Options) error {
	if p.Shared != nil {
		return nil
	}
	p.Shared = &File{Path: opts.sharedPath(), checkout: opts.Checkout}
	return p.Shared.read(p.journal, readWhole)
}

// addShared gives .coord.toml one entry that can stand for that of each holder. It
// returns that entry, and its digest unless it was there before.
func (p *Plan) addShared(name string, holders []serverTable) (_ mcpconfig.Entry, digest string, _ error) {
	shared, wasThere := findEntry(p.Shared.Path, p.Shared.after(), p.Shared.checkout, name)
	if !wasThere && len(holders) == 0 {
		return shared, "", errcode.NotFound.Errorf("no editor's settings have a server %q; `coord servers` lists them", name)
	}

	source := p.Shared.Path // the file from which shared comes
	for i, t := range holders {
		entry, err := t.readShareable(name)
		if err != nil {
			return shared, "", errcode.Refused.Errorf("cannot share %q of %s: %w", name, t.file.Path, err)
		}
		if !wasThere {
			if i == 0 {
				shared = entry
				source = t.file.Path
			}
			shared.Timeouts = shared.Timeouts.Shortest(entry.Timeouts)
			shared.OAuth = cmp.Or(shared.OAuth, entry.OAuth)
		}
		if what := describeDifference(shared, entry); what != "" {
			return shared, "", errcode.Conflict.Errorf(
				"%q differs between %s and %s in %s; make them equal, or pick one editor with --client",
				name, source, t.file.Path, what)
		}
	}
	if wasThere {
		return shared, "", nil
	}

	fields, err := shared.Fields()
	if err != nil {
		return shared, "", err
	}
	err = p.Shared.set([]string{"servers", name}, fields)
	return shared, shared.TrustDigest(), err
}

// describeDifference says why the shared entry cannot stand for an editor's, or returns "".
func describeDifference(shared, entry mcpconfig.Entry) string {
	entry.PerAgent = entry.PerAgent || shared.PerAgent
	loginDiffers := entry.OAuth.Conflicts(shared.OAuth) || cmp.Or(shared.OAuth, entry.OAuth) != shared.OAuth
	entry.OAuth = shared.OAuth
	switch {
	case loginDiffers:
		return "its settings for a login"
	case entry.Digest() != shared.Digest():
		return "what it runs"
	case entry.TrustDigest() != shared.TrustDigest():
		return "the tools that it allows"
	case shared.Timeouts.Shortest(entry.Timeouts) != shared.Timeouts:
		return "its timeouts"
	}
	return ""
}

var errDisabled = errors.New("it is disabled there; enable or remove it")

// readShareable returns an entry, or the reason for which it must stay with its editor.
func (t serverTable) readShareable(name string) (mcpconfig.Entry, error) {
	entry, err := t.parseEntry(name)
	switch {
	case err != nil:
		return entry, err
	case entry.IsCoord():
		return entry, errors.New("it is coord itself")
	case len(entry.Unhonoured) > 0:
		return entry, fmt.Errorf("coord does not honour its %s; leave the server with its editor, or remove that from the entry",
			quoteAll(entry.Unhonoured))
	case entry.Unexpanded != "":
		return entry, fmt.Errorf("%q holds a placeholder that only its editor fills in; use an environment variable in its place",
			entry.Unexpanded)
	case entry.Err != nil:
		return entry, errors.New("the entry is broken; `coord servers` says how")
	case entry.Disabled:
		return entry, errDisabled
	case strings.Contains(fmt.Sprint(t.entry(name)), "${input:"):
		return entry, errors.New("coord cannot prompt for an ${input:…}; use an environment variable in its place")
	}
	if where := entry.LiteralSecret(); where != "" {
		return entry, fmt.Errorf("%s looks like a secret, and .coord.toml is part of the repository; "+
			"use a placeholder for an environment variable", where)
	}
	return entry, t.checkRules(name)
}

func quoteAll(keys []string) string {
	words := make([]string, len(keys))
	for i, key := range keys {
		words[i] = strconv.Quote(key)
	}
	return strings.Join(words, ", ")
}

// removeShared takes an entry out of the table once the file sharedIn has it.
func (t serverTable) removeShared(name, sharedIn, digest string) error {
	m := t.newMove(name, t.entry(name))
	m.SharedIn = sharedIn
	m.Digest = digest
	t.moves = append(t.moves, m)

	if servedAllProjects := t.file.checkout == "" && t.keys[0] != mcpconfig.ProjectsKey; servedAllProjects {
		t.addNote("%q leaves %s, and so your other projects; `coord init --undo --share %s` moves it back",
			name, t.file.Path, shellwords.Join(name))
	}
	return t.deleteEntry(name)
}
