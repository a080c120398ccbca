package scan

// This file works out what one start of an editor makes of each row.

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// judgement is the state of one call of [scanner.effectsOf].
type judgement struct {
	*scanner

	from    settings
	editor  *editors.Editor
	setup   editors.Setup
	effects map[string]*coordv1.SettingsEffect // by the id of a row
}

// effectsOf returns, by id, how a start departs from the editor's usual rules. It adds the rows that
// only such a start leads to.
func (s *scanner) effectsOf(start loadrules.Start) map[string]*coordv1.SettingsEffect {
	from := s.settingsOf(start)
	j := judgement{
		scanner: s,
		from:    from,
		editor:  start.Editor,
		setup:   from.setup(),
		effects: map[string]*coordv1.SettingsEffect{},
	}
	j.followMoves()
	for _, place := range j.setup.Places {
		for _, f := range s.findExtra(from, place) {
			j.putInPlace(f, place)
		}
	}
	s.followImports(false)

	var importers []*coordv1.Resource
	for _, r := range s.Rows {
		if c, isInPlace := j.candidate(r); isInPlace && j.judge(r, c) && r.Kind == snapshot.Instructions {
			importers = append(importers, r)
		}
	}
	j.judgeImports(importers)
	return j.effects
}

// effectOn returns the effect on a row, for the caller to add to.
func (j judgement) effectOn(r *coordv1.Resource) *coordv1.SettingsEffect {
	if j.effects[r.Id] == nil {
		j.effects[r.Id] = &coordv1.SettingsEffect{}
	}
	return j.effects[r.Id]
}

// followMoves looks for the editor's places in the home folder where its variables have put them.
func (j judgement) followMoves() {
	env := j.from.start.Environment
	if len(env) == 0 {
		return
	}
	for _, usual := range loadrules.All() {
		place, isRead := usual.As(j.editor)
		_, variable := env.Moved(j.editor, place.Pattern)
		if !isRead || variable == "" || j.from.Abs(place.Pattern) == filepath.Join(j.Home, place.Pattern[1:]) {
			continue
		}
		for _, r := range j.Rows {
			if r.Place == place.Pattern {
				j.effectOn(r).Skipped = "looks elsewhere, because " + variable + " is set"
			}
		}
		for _, r := range j.scanMoved(usual) {
			j.effects[r.Id] = &coordv1.SettingsEffect{Place: place.Pattern, Traits: uint32(place.Traits)}
		}
	}
}

// scanMoved returns the rows of a place in the home folder that a variable has moved.
func (j judgement) scanMoved(place loadrules.Place) []*coordv1.Resource {
	fixed, wildcards, hasWildcards := strings.Cut(place.Pattern, "/*")
	folder := j.from.Abs(fixed)
	pattern := "*" + wildcards
	if !hasWildcards {
		folder, pattern = filepath.Split(folder)
	}
	dir, ok := j.nodeAt(filepath.Clean(folder))
	if !ok {
		return nil
	}
	place.Pattern = "" // For any other start, its files are in no place.
	place.SkillDepth = min(place.SkillDepth, j.editor.Context.SkillDepth)
	return j.scanPlace(dir, pattern, discovery{place: place, byVariable: true})
}

// putInPlace notes that the editor finds a row in an extra place. The first such place holds, though a
// later one can add to its folders.
func (j judgement) putInPlace(f find, place editors.ExtraPlace) {
	effect := j.effectOn(f.row)
	if effect.Place == "" {
		effect.Place = snapshot.Clip(cmp.Or(place.Label, j.labelOf(place)))
		effect.Traits = uint32(place.Traits)
		effect.Prefix = snapshot.Clip(place.Prefix)
		effect.KeptBytes = j.keptBytes(f.row, place)
		effect.Skipped = ""
		for _, winner := range place.HiddenBy {
			effect.HiddenBy = append(effect.HiddenBy, snapshot.Clip(winner))
		}
	} else if len(effect.Folders) == 0 {
		return // It holds for every start already.
	}

	switch {
	case f.folder == "":
		effect.Folders = nil
	case !slices.Contains(effect.Folders, f.folder):
		effect.Folders = append(effect.Folders, f.folder)
	}
}

// labelOf returns a place's pattern, unless that would tell a hub of the user's folders.
func (j judgement) labelOf(place editors.ExtraPlace) string {
	if filepath.IsLocal(place.Pattern) && !strings.HasPrefix(place.Pattern, "~") {
		return place.Pattern
	}
	return "a path in its settings"
}

// keptBytes returns where the editor cuts a file off, or 0 if it keeps all of it.
func (j judgement) keptBytes(r *coordv1.Resource, place editors.ExtraPlace) int64 {
	kept := min(r.SizeBytes, cmp.Or(place.MaxBytes, r.SizeBytes))
	if place.MaxLines > 0 {
		content, _ := j.Content(r.ContentHash)
		lines := strings.SplitAfterN(string(content), "\n", int(place.MaxLines)+1)
		if rest := lines[len(lines)-1]; len(lines) > int(place.MaxLines) && strings.TrimSpace(rest) != "" {
			kept = min(kept, int64(len(content)-len(rest)))
		}
	}
	if kept == r.SizeBytes {
		return 0
	}
	return kept
}

// candidate describes a row to the editor, and reports whether it is in one of the editor's places.
func (j judgement) candidate(r *coordv1.Resource) (c editors.Candidate, isInPlace bool) {
	effect := j.effects[r.Id]
	usual := loadrules.Find(r.Place)
	if effect.GetPlace() != "" {
		c = j.describe(r)
		c.Place = effect.Place
		c.Name = effect.Prefix + c.Name
		if len(effect.Folders) > 0 {
			c.Folder = effect.Folders[0]
		}
		return c, true
	}
	if usual == nil || usual.Pattern == loadrules.OwnConfig || effect.GetSkipped() != "" {
		return c, false
	}
	if _, isRead := usual.As(j.editor); !isRead {
		return c, false
	}
	c = j.describe(r)
	c.Place = r.Place
	c.Folder = r.Folder
	return c, true
}

// describe returns what a candidate has in any place.
func (j judgement) describe(r *coordv1.Resource) editors.Candidate {
	o := j.origins[r.Id]
	return editors.Candidate{
		Kind:      r.Kind,
		Path:      o.node.path,
		Target:    o.node.real,
		Name:      r.Name,
		Header:    o.file.header.Fields,
		IsLenient: o.file.header.YAMLError != "",
		Size:      o.file.size,
	}
}

// whySkipped asks the editor about a candidate.
func (j judgement) whySkipped(c editors.Candidate) string {
	if j.setup.Skip == nil {
		return ""
	}
	return snapshot.Clip(j.setup.Skip(c))
}

// judge notes what the settings say of a row in one of the editor's places, and reports whether it is read.
func (j judgement) judge(r *coordv1.Resource, c editors.Candidate) bool {
	if why := j.whySkipped(c); why != "" {
		j.effectOn(r).Skipped = why
		return false
	}
	budget := j.setup.InstructionBudget
	if r.Kind == snapshot.Instructions && c.Folder != "" && budget != 0 && budget != j.editor.Context.InstructionBudget {
		j.effectOn(r).Budget = budget
	}
	if config := j.origins[r.Id].file.config; config != nil {
		for _, entry := range config.Entries {
			j.judgeServer(r, c, entry.Name, entry.Disabled)
		}
	}
	return true
}

func (j judgement) judgeServer(config *coordv1.Resource, c editors.Candidate, name string, isDisabled bool) {
	c.Kind = snapshot.MCPServer
	c.Name = j.effects[config.Id].GetPrefix() + name
	if why := j.whySkipped(c); why != "" {
		effect := j.effectOn(config)
		effect.SkippedServers = withEntry(effect.SkippedServers, snapshot.Clip(name), why)
	} else if isDisabled && !slices.Contains(j.setup.SwitchedOn, name) {
		effect := j.effectOn(config)
		effect.DisabledServers = append(effect.DisabledServers, snapshot.Clip(name))
	}
}

// withEntry adds to a map that may be nil.
func withEntry(m map[string]string, key, value string) map[string]string {
	if m == nil {
		m = map[string]string{}
	}
	m[key] = value
	return m
}
