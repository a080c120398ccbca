package loadrules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// View says what the editor does with each row, the most visible first.
func (s Start) View(rows []*coordv1.Resource) []*coordv1.ResourceLoad {
	s.Dir = path.Clean(s.Dir)
	v := &viewBuilder{
		editor:    s.Editor,
		rules:     &s.Editor.Context,
		launchDir: s.Dir,
		byID:      make(map[string]*item, len(rows)),
	}
	effectOn := s.Effects()
	loads := make([]*coordv1.ResourceLoad, len(rows))
	for i, r := range rows {
		it := v.newItem(r, effectOn(r))
		loads[i] = it.load
		v.items = append(v.items, it)
		v.byID[r.Id] = it

		state, reason := v.initialState(it)
		v.setState(it, state, reason)
	}

	v.applyShadows()
	v.applyNames()
	v.applyBudget()
	v.applyImports()
	v.applyConfigs()

	slices.SortStableFunc(loads, func(a, b *coordv1.ResourceLoad) int { return cmp.Compare(rank(a.State), rank(b.State)) })
	return loads
}

// viewBuilder is the state of one call of [Start.View].
type viewBuilder struct {
	editor    *editors.Editor
	rules     *editors.ContextRules
	launchDir string

	items []*item
	byID  map[string]*item
}

// An item is a row as one editor finds it.
type item struct {
	row    *coordv1.Resource
	load   *coordv1.ResourceLoad
	effect *coordv1.SettingsEffect // It may be nil.
	// place has no pattern if the editor does not look there.
	place  editors.Place
	folder string
	// confined says that its imports must stay inside the launch folder.
	confined bool
}

func (it *item) isVisible() bool { return IsVisible(it.load.State) }

func (v *viewBuilder) newItem(r *coordv1.Resource, effect *coordv1.SettingsEffect) *item {
	it := &item{
		row:    r,
		load:   &coordv1.ResourceLoad{Id: r.Id, Kind: r.Kind, Source: r.Source},
		effect: effect,
		folder: r.Folder,
	}
	if effect.GetPlace() != "" {
		it.place = editors.Place{Pattern: effect.Place, Traits: editors.Traits(effect.Traits)}
		it.folder = v.bestFolder(effect.Folders)
	} else if usual := Find(r.Place); usual != nil {
		if place, isRead := usual.As(v.editor); isRead {
			it.place = place
		}
	}
	it.confined = v.rules.ConfinesImports && it.folder != "" && !effect.GetUnconfined()
	return it
}

// bestFolder picks the nearest of some folders that holds the launch folder, or else the first.
func (v *viewBuilder) bestFolder(folders []string) string {
	best := ""
	for i, folder := range folders {
		if i == 0 || isWithin(v.launchDir, folder) {
			best = folder
		}
	}
	return best
}

// setState gives a row its state and its cost in tokens. The reason is the rest
// of a sentence that starts with the editor's title.
func (v *viewBuilder) setState(it *item, state, reason string) {
	it.load.State = state
	it.load.Reason = ""
	it.load.KeptBytes = 0
	if reason != "" {
		it.load.Reason = v.editor.Title + " " + reason
	}

	switch {
	case state == Loaded:
		it.load.Tokens = it.row.Tokens
	case state == OnDemand && v.isListedAtStart(it):
		it.load.Tokens = snapshot.EstimateTokens(it.row.Name + it.row.Description)
	default:
		it.load.Tokens = 0
	}
}

// isListedAtStart reports whether the editor gives the model a row's name and
// description before the row is used.
func (v *viewBuilder) isListedAtStart(it *item) bool {
	hasDescription := it.row.Kind == snapshot.Skill || it.row.Kind == snapshot.Subagent ||
		it.row.Kind == snapshot.Command && v.rules.ListsCommands
	return hasDescription && !it.effect.GetUnlisted() && it.place.Pattern != "" && isWithin(v.launchDir, it.folder)
}

// initialState returns a row's state as if there were no other rows.
func (v *viewBuilder) initialState(it *item) (state, reason string) {
	r := it.row
	switch {
	case r.Kind == snapshot.Note, r.Place == "" && r.SourcePath != "" && it.place.Pattern == "":
		return OnDemand, "gets it through coord"
	case it.place.Pattern == "" || it.place.Has(editors.Unread):
		return Ignored, whyUnread(r)
	case it.effect.GetSkipped() != "":
		return Ignored, it.effect.Skipped
	case r.ContentHash == "":
		return Ignored, "may not get it: " + r.Error
	case it.effect.GetPlace() == "" && int(r.Depth) > v.rules.SkillDepth:
		return Ignored, "does not look so deep for skills"
	}
	if reason := v.whyOutOfReach(it); reason != "" {
		return Ignored, reason
	}
	if it.confined && it.place.Has(editors.Rule) && r.TargetFolder != "" && !v.isInLaunchFolder(r) {
		return Ignored, outsideLaunchFolder
	}

	isNarrowed := r.OnDemand && !it.effect.GetAlways() && (it.effect.GetPlace() == "" || it.place.Has(editors.Rule))
	switch {
	case !isWithin(v.launchDir, it.folder):
		return OnDemand, "loads it when it works in " + describeFolder(it.folder)
	case isNarrowed && len(r.Globs) > 0:
		return OnDemand, "loads it for " + strings.Join(r.Globs, ", ")
	case isNarrowed, it.place.Has(editors.WhenUsed), r.Kind != snapshot.Instructions && r.Kind != snapshot.MCPConfig:
		return OnDemand, "loads it when it is used"
	}
	return Loaded, ""
}

// whyUnread explains a row that is in none of the editor's places.
func whyUnread(r *coordv1.Resource) string {
	switch {
	case r.Kind == snapshot.Incoming:
		return "does not see it before the worktree is synced"
	case r.Kind == snapshot.MCPServer:
		return "reads no config that lists it"
	case r.Place != "":
		return "does not read " + r.Place
	case DiffersInCaseOnly(r):
		return "looks for this name in capitals, and the file system tells the two apart"
	case r.Kind != snapshot.Instructions || slices.ContainsFunc(r.Uses, namesPlace):
		return "has no setting here that leads to it"
	}
	return "follows no import that leads to it"
}

func namesPlace(use *coordv1.ResourceUse) bool { return use.GetEffect().GetPlace() != "" }

// DiffersInCaseOnly reports whether a row is a page such as docs/agents.md, which an editor would
// take for instructions only on a file system that ignores letter case.
func DiffersInCaseOnly(r *coordv1.Resource) bool { return r.GetPlace() == "" && r.GetFolder() != "" }

// whyOutOfReach explains a row whose folder the editor does not read in this start, or returns "".
func (v *viewBuilder) whyOutOfReach(it *item) string {
	isAbove := it.folder == ".." || strings.HasPrefix(it.folder, "../")
	switch {
	case it.folder == "":
	case isAbove && !v.rules.ReadsAboveCheckout:
		return "reads nothing above the checkout"
	case isAbove && !it.place.Has(editors.Above):
		return "does not read " + it.place.Pattern + " above the checkout"
	case !isAbove && it.folder != "." && !it.place.Has(editors.Nested):
		return "reads " + it.place.Pattern + " only in the checkout's root"
	case it.place.Has(editors.LaunchFolderOnly) && it.folder != v.launchDir:
		return "reads it only when started in " + describeFolder(it.folder)
	case isWithin(v.launchDir, it.folder):
	case it.place.Has(editors.Upward) || !v.loadsNested(it):
		return "reads it only when started in " + describeFolder(it.folder) + " or below"
	}
	return ""
}

// loadsNested reports whether the editor loads a row from another folder than its
// launch folder and those above, once it works there.
func (v *viewBuilder) loadsNested(it *item) bool {
	if v.rules.StaysBelowLaunchFolder && !isWithin(it.folder, v.launchDir) {
		return false
	}
	switch it.row.Kind {
	case snapshot.Instructions:
		return v.rules.LoadsNestedInstructions
	case snapshot.Skill:
		return v.rules.LoadsNestedSkills
	}
	return false
}

// isWithin reports whether dir is folder or lies below it. Every folder of the
// checkout counts as below the home folder, which is "", and those above the checkout.
func isWithin(dir, folder string) bool {
	coversCheckout := folder == "" || folder == "." || folder == ".." || strings.HasPrefix(folder, "../")
	return coversCheckout || dir == folder || strings.HasPrefix(dir, folder+"/")
}

func describeFolder(folder string) string {
	if folder == "." {
		return "the checkout's root"
	}
	return folder + "/"
}
