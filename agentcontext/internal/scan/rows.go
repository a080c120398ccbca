package scan

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxGlobs keeps a rule's row within one message.
const maxGlobs = 100

// addRow returns the row for a file, which it makes unless there is one. It returns
// nil once the scan is over its limit.
func (s *scanner) addRow(n node, how discovery) *coordv1.Resource {
	kind := how.place.Kind
	path := n.path
	isSkillFolder := kind == snapshot.Skill && isSkillEntry(n.path)
	if isSkillFolder {
		path = filepath.Dir(n.path)
	}
	source := validUTF8(s.relative(path))
	id := snapshot.ID(kind, source)
	if r := s.rowsByID[id]; r != nil {
		if r.Place == "" && r.SourcePath == "" {
			r.SourcePath = how.source
		}
		return r
	}
	if len(s.Rows) >= snapshot.MaxResources {
		s.overflow()
		return nil
	}

	r := &coordv1.Resource{Id: id, Kind: kind, Source: source, Scope: snapshot.User, SourcePath: how.source, Depth: how.depth}
	if IsInside(s.Checkout, path) {
		r.Scope = snapshot.Workspace
		r.Portable = how.portable && !n.ignored
		if kind == snapshot.Instructions && n.real != n.path && IsInside(s.Checkout, n.real) {
			r.TargetFolder = validUTF8(s.relative(filepath.Dir(n.real)))
		}
	}
	if how.source == "" && how.place.Pattern != "" { // It is in a usual place.
		r.Folder = validUTF8(how.folder)
		if !differsInCaseOnly(n, how) {
			r.Place = how.place.Pattern
		}
	}
	s.rowsByID[id] = r
	s.Rows = append(s.Rows, r)

	f := s.read(n, kind)
	s.origins[id] = origin{node: n, file: f}
	fillRow(r, f, how.place)
	switch {
	case isSkillFolder && f.hash != "":
		s.addSkillFiles(r, n, f)
	case f.config != nil:
		s.addConfig(r, f.config)
	}
	if len(f.imports) > 0 && how.hops < loadrules.MaxHops {
		s.pending = append(s.pending, importer{row: r, node: n, paths: f.imports, hops: how.hops})
	}
	return r
}

// addConfig adds the config of a row, before those that are aside unless it is one of them.
func (s *scanner) addConfig(r *coordv1.Resource, parsed *mcpconfig.Config) {
	isUsual := r.SourcePath != "" || r.Place != "" && (r.Folder == "" || r.Folder == ".")
	config := snapshot.Config{Config: parsed, ID: r.Id, Source: r.Source, Scope: r.Scope, Aside: !isUsual}
	at := slices.IndexFunc(s.Configs, func(c snapshot.Config) bool { return c.Aside })
	if at < 0 || config.Aside {
		at = len(s.Configs)
	}
	s.Configs = slices.Insert(s.Configs, at, config)
}

// differsInCaseOnly reports whether a file such as docs/agents.md is one that no editor
// finds here. It is a row all the same, so that hashes are equal on all machines: where
// the file system ignores letter case, as on macOS, editors do load it.
func differsInCaseOnly(n node, how discovery) bool {
	dir, name := filepath.Split(n.path)
	return how.folder != "." && name == strings.ToLower(how.place.Pattern) && !exists(dir+how.place.Pattern)
}

// validUTF8 replaces the invalid bytes in a path, which no string in a message may have.
func validUTF8(path string) string { return strings.ToValidUTF8(path, "\ufffd") }

// fillRow gives a row what was learnt from reading its file.
func fillRow(r *coordv1.Resource, f *file, place loadrules.Place) {
	r.ContentHash = f.hash
	r.SizeBytes = f.size
	r.Tokens = f.tokens
	r.Description = snapshot.Clip(f.header.Description)

	status, message := f.status(r.Kind)
	r.Status = status
	r.Error = snapshot.Clip(message)
	if f.invalidBytes != nil {
		markReplaced(r, f.invalidBytes.Error())
	}

	switch base := filepath.Base(r.Source); r.Kind {
	case snapshot.Skill:
		r.Name = snapshot.Clip(cmp.Or(f.header.Name, base))
	case snapshot.Subagent, snapshot.Command:
		r.Name = snapshot.Clip(cmp.Or(f.header.Name, nameFromFile(base)))
	case snapshot.Instructions:
		for _, glob := range f.header.Globs[:min(len(f.header.Globs), maxGlobs)] {
			r.Globs = append(r.Globs, snapshot.Clip(glob))
		}
		appliesAlways := f.header.Always || slices.Contains(r.Globs, "**")
		isNarrowed := len(r.Globs) > 0 || place.Has(editors.OptIn)
		r.OnDemand = place.Has(editors.Rule) && isNarrowed && !appliesAlways
	}
}

// status returns the status of the file's row, with its error or its warnings.
func (f *file) status(kind string) (status, message string) {
	switch {
	case f.problem != nil:
		return f.problem.status, f.problem.text
	case f.malformed != "":
		return snapshot.Invalid, f.malformed
	case f.secret && kind != snapshot.MCPConfig:
		return snapshot.Excluded, "it may hold secrets, so it is hashed but never stored or shown"
	}
	return snapshot.OK, strings.Join(f.warnings, "; ")
}

// nameFromFile returns the name of the subagent or command in a file whose header gives none.
func nameFromFile(fileName string) string {
	name := strings.TrimSuffix(fileName, filepath.Ext(fileName))
	for _, e := range editors.All() {
		for _, suffix := range e.Context.NameSuffixes {
			name = strings.TrimSuffix(name, suffix)
		}
	}
	return name
}

// markReplaced says in a row that its text differs from its bytes. The status
// stays, since editors load such a file and the hashes cover the status.
func markReplaced(r *coordv1.Resource, where string) {
	if r.BytesReplaced {
		return
	}
	r.BytesReplaced = true
	warning := "invalid bytes are replaced with U+FFFD (" + where + ")"
	if r.Error != "" {
		warning += "; " + r.Error
	}
	r.Error = snapshot.Clip(warning)
}
