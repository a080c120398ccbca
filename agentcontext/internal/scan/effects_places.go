package scan

// This file notes the places that one start of an editor has beside its usual ones.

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
	return j.scanPlace(dir, pattern, discovery{place: place})
}

// putInPlace notes that the editor finds a row in an extra place. The first such place holds, though a
// later one can add to its folders.
func (j judgement) putInPlace(f find, place editors.ExtraPlace) {
	effect := j.effectOn(f.row)
	if effect.Place == "" {
		effect.Place = snapshot.Clip(cmp.Or(place.Label, labelOf(place)))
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
func labelOf(place editors.ExtraPlace) string {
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
