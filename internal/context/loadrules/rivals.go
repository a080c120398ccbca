package loadrules

// This file has the rules by which one resource takes the place of another.

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// applyShadows hides the files that the editor skips in favour of others.
func (v *viewBuilder) applyShadows() {
	shadows := slices.Clone(v.rules.Shadows)
	visible := map[string][]*item{}   // by place
	alsoNamed := map[string][]*item{} // by their usual place, the files to which a setting leads too
	for _, it := range v.items {
		if !it.isVisible() {
			continue
		}
		visible[it.place.Pattern] = append(visible[it.place.Pattern], it)
		if it.row.Place != "" && it.row.Place != it.place.Pattern && !it.effect.GetHidesNothing() {
			alsoNamed[it.row.Place] = append(alsoNamed[it.row.Place], &item{row: it.row, folder: it.row.Folder})
		}
		for _, winner := range it.effect.GetHiddenBy() {
			shadow := editors.Shadow{Winner: winner, Loser: it.place.Pattern, SameFolder: true}
			if !slices.Contains(shadows, shadow) {
				shadows = append(shadows, shadow)
			}
		}
	}
	for _, shadow := range shadows {
		v.applyShadow(shadow, slices.Concat(alsoNamed[shadow.Winner], visible[shadow.Winner]), visible[shadow.Loser])
	}
}

func (v *viewBuilder) applyShadow(shadow editors.Shadow, winners, losers []*item) {
	winnerIn := map[string]*item{} // by folder
	var winnerEverywhere *item
	for _, it := range winners {
		winnerIn[it.folder] = it
		if !shadow.SameFolder && isWithin(v.launchDir, it.folder) {
			winnerEverywhere = it
		}
	}
	for _, it := range losers {
		if it.effect.GetUnshadowed() {
			continue
		}
		winner := winnerIn[it.folder]
		if winner == nil && (!shadow.AtLaunch || isWithin(v.launchDir, it.folder)) {
			winner = winnerEverywhere
		}
		if winner != nil && winner.row != it.row {
			reason := fmt.Sprintf("ignores %s here, because there is %s", path.Base(it.row.Source), winner.row.Source)
			v.setState(it, Shadowed, reason)
		}
	}
}

// applyNames keeps one skill, subagent or command of each name, where the editor does.
func (v *viewBuilder) applyNames() {
	for _, rule := range v.rules.NameRules {
		winners := map[string]*item{}
		for _, it := range v.byPrecedence(rule) {
			name := it.effect.GetPrefix() + NameIn(v.editor, it.row)
			if winner := winners[name]; winner != nil {
				v.setState(it, Shadowed, fmt.Sprintf("takes the %s of that name from %s", winner.row.Kind, winner.row.Source))
			} else {
				winners[name] = it
			}
		}
	}
}

// NameIn returns the name under which an editor knows a skill, a subagent or a command.
func NameIn(e *editors.Editor, r *coordv1.Resource) string {
	if nameOf := e.Context.NameOf; nameOf != nil {
		return nameOf(r.Kind, r.Source, r.Name)
	}
	return r.Name
}

// byPrecedence returns the resources of a rule's kinds that the editor finds as it starts, the winner first.
func (v *viewBuilder) byPrecedence(rule editors.NameRule) []*item {
	rivals := slices.DeleteFunc(slices.Clone(v.items), func(it *item) bool {
		isOfKind := it.row.Kind == rule.Kind || it.row.Kind == rule.AlsoKind
		isFound := it.place.Pattern != "" && it.isVisible() && !it.place.Has(editors.WhenUsed) && !it.effect.GetUnlisted()
		return !isOfKind || !isFound || !isWithin(v.launchDir, it.folder)
	})
	slices.SortStableFunc(rivals, func(a, b *item) int {
		if a.row.Kind != b.row.Kind {
			if a.row.Kind == rule.Kind {
				return -1
			}
			return 1
		}
		byPlace := cmp.Compare(placeRank(rule, a), placeRank(rule, b))
		byFolder := cmp.Compare(folderDepth(b.folder), folderDepth(a.folder))
		if rule.OutermostWins {
			byFolder = -byFolder
		}
		if rule.FolderFirst && a.folder != "" && b.folder != "" {
			return cmp.Or(byFolder, byPlace)
		}
		return cmp.Or(byPlace, byFolder)
	})
	return rivals
}

func placeRank(rule editors.NameRule, it *item) int {
	if i := slices.Index(rule.Order, it.place.Pattern); i >= 0 {
		return i
	}
	return math.MaxInt
}

// folderDepth is 0 for the checkout's root, and negative above it.
func folderDepth(folder string) int {
	if folder == "." || folder == "" {
		return 0
	}
	parts := strings.Split(folder, "/")
	if parts[0] == ".." {
		return -len(parts)
	}
	return len(parts)
}
