package scan

// This file works out what one start of an editor makes of each row.

import (
	"path/filepath"
	"slices"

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

// wouldSkip is [Result.WouldSkip].
func (s *scanner) wouldSkip(start loadrules.Start, row, like *coordv1.Resource) string {
	j := judgement{scanner: s, editor: start.Editor, setup: s.settingsOf(start).setup()}
	c := j.describe(like)
	c.Path = filepath.Join(s.Checkout, row.Source)
	if row.Kind == snapshot.Skill {
		c.Path = filepath.Join(c.Path, "SKILL.md")
	}
	c.Place = row.Place
	c.Folder = row.Folder
	return j.whySkipped(c)
}

// effectOn returns the effect on a row, for the caller to add to.
func (j judgement) effectOn(r *coordv1.Resource) *coordv1.SettingsEffect {
	if j.effects[r.Id] == nil {
		j.effects[r.Id] = &coordv1.SettingsEffect{}
	}
	return j.effects[r.Id]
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
		Name:      loadrules.NameIn(j.editor, r),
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
	if j.setup.Unlisted != nil && j.setup.Unlisted(c) {
		j.effectOn(r).Unlisted = true
	}
	if j.setup.Unconfined && c.Folder != "" && (len(r.Imports) > 0 || r.TargetFolder != "") {
		j.effectOn(r).Unconfined = true
	}
	j.judgeShadows(r, c)
	if key := j.editor.Context.GlobsKey; key != "" && r.OnDemand && c.Header[key] == "" {
		j.effectOn(r).Always = true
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

// judgeShadows notes where the editor's rules on which file hides which do not hold for a row.
func (j judgement) judgeShadows(r *coordv1.Resource, c editors.Candidate) {
	for _, shadow := range j.editor.Context.Shadows {
		if j.setup.NoShadows && shadow.Loser == c.Place {
			j.effectOn(r).Unshadowed = true
		}
		if shadow.Winner == r.Place && c.Place != r.Place {
			usual := c
			usual.Place = r.Place
			usual.Folder = r.Folder
			j.effectOn(r).HidesNothing = j.whySkipped(usual) != ""
		}
	}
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
