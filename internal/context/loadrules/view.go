package loadrules

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// View says what an editor does with each row, the most visible first. launchDir
// is the folder that the editor starts in, relative to the checkout.
func View(rows []*coordv1.Resource, ed *editors.Editor, launchDir string) []*coordv1.ResourceLoad {
	v := &viewBuilder{
		editor:    ed,
		rules:     &ed.Context,
		launchDir: path.Clean(launchDir),
		rows:      map[string]*coordv1.Resource{},
		loads:     map[string]*coordv1.ResourceLoad{},
		visible:   map[string][]*coordv1.Resource{},
	}
	loads := make([]*coordv1.ResourceLoad, len(rows))
	for i, r := range rows {
		loads[i] = &coordv1.ResourceLoad{Id: r.Id, Kind: r.Kind, Source: r.Source}
		v.rows[r.Id] = r
		v.loads[r.Id] = loads[i]

		state, reason := v.initialState(r)
		v.setState(r, state, reason)
		if IsVisible(state) {
			v.visible[r.Place] = append(v.visible[r.Place], r)
		}
	}

	v.applyShadows()
	v.applySkillNames()
	v.applyBudget(rows)
	v.applyImports(rows)
	v.applyConfigs(rows)

	slices.SortStableFunc(loads, func(a, b *coordv1.ResourceLoad) int { return cmp.Compare(rank(a.State), rank(b.State)) })
	return loads
}

// viewBuilder is the state of one call of [View].
type viewBuilder struct {
	editor    *editors.Editor
	rules     *editors.ContextRules
	launchDir string

	rows    map[string]*coordv1.Resource     // by id
	loads   map[string]*coordv1.ResourceLoad // by id
	visible map[string][]*coordv1.Resource   // by place, the rows whose initial state is seen
}

// setState gives a row its state and its cost in tokens. The reason is the rest
// of a sentence that starts with the editor's title.
func (v *viewBuilder) setState(r *coordv1.Resource, state, reason string) {
	load := v.loads[r.Id]
	load.State = state
	load.Reason = ""
	if reason != "" {
		load.Reason = v.editor.Title + " " + reason
	}

	switch {
	case state == Loaded:
		load.Tokens = r.Tokens
	case state == OnDemand && v.isListedAtStart(r):
		load.Tokens = snapshot.EstimateTokens(r.Name + r.Description)
	default:
		load.Tokens = 0
	}
}

// isListedAtStart reports whether the editor gives the model a row's name and
// description before the row is used.
func (v *viewBuilder) isListedAtStart(r *coordv1.Resource) bool {
	hasDescription := r.Kind == snapshot.Skill || r.Kind == snapshot.Subagent
	return hasDescription && r.Place != "" && isWithin(v.launchDir, r.Folder)
}

// initialState returns a row's state as if there were no other rows.
func (v *viewBuilder) initialState(r *coordv1.Resource) (state, reason string) {
	place := findPlace(r.Place)
	switch {
	case r.Kind == snapshot.Note, place == nil && r.SourcePath != "":
		return OnDemand, "gets it through coord"
	case r.Kind == snapshot.Incoming:
		return Ignored, "does not see it before the worktree is synced"
	case r.Kind == snapshot.MCPServer:
		return Ignored, "reads no config that lists it"
	case place == nil && r.Folder != "":
		return Ignored, "looks for this name in capitals, and the file system tells the two apart"
	case place == nil:
		return Ignored, "follows no import that leads to it"
	case !place.isReadBy(v.editor):
		return Ignored, "does not read " + r.Place
	case r.ContentHash == "":
		return Ignored, "may not get it: " + r.Error
	}

	launchFolderOnly := place.Has(editors.LaunchFolderOnly) || r.Kind == snapshot.Skill && v.rules.LaunchFolderSkillsOnly
	appliesAtLaunch := isWithin(v.launchDir, r.Folder)
	switch {
	case strings.HasPrefix(r.Folder, "..") && !v.rules.ReadsAboveCheckout:
		return Ignored, "reads nothing above the checkout"
	case launchFolderOnly && r.Folder != "" && r.Folder != v.launchDir:
		return Ignored, "reads it only when started in " + describeFolder(r.Folder)
	case !appliesAtLaunch && !v.loadsNested(r.Kind):
		return Ignored, "reads it only when started in " + describeFolder(r.Folder) + " or below"
	case !appliesAtLaunch:
		return OnDemand, "loads it when it works in " + describeFolder(r.Folder)
	case r.OnDemand && len(r.Globs) > 0:
		return OnDemand, "loads it for " + strings.Join(r.Globs, ", ")
	case r.OnDemand, r.Kind == snapshot.Skill, r.Kind == snapshot.Subagent, r.Kind == snapshot.Command:
		return OnDemand, "loads it when it is used"
	}
	return Loaded, ""
}

// loadsNested reports whether the editor loads a kind from other folders than its
// launch folder and those above, once it works there.
func (v *viewBuilder) loadsNested(kind string) bool {
	switch kind {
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

// applyShadows hides the files that the editor skips in favour of others.
func (v *viewBuilder) applyShadows() {
	for _, shadow := range v.rules.Shadows {
		winnerIn := map[string]*coordv1.Resource{} // by folder
		var winnerEverywhere *coordv1.Resource
		for _, r := range v.visible[shadow.Winner] {
			winnerIn[r.Folder] = r
			if !shadow.SameFolder && isWithin(v.launchDir, r.Folder) {
				winnerEverywhere = r
			}
		}
		for _, r := range v.visible[shadow.Loser] {
			if winner := cmp.Or(winnerIn[r.Folder], winnerEverywhere); winner != nil {
				v.setState(r, Shadowed, fmt.Sprintf("ignores %s here, because there is %s", path.Base(r.Source), winner.Source))
			}
		}
	}
}

// applySkillNames keeps the first skill of each name, in the order of the places.
func (v *viewBuilder) applySkillNames() {
	if !v.rules.LaunchFolderSkillsOnly {
		return
	}
	firstByName := map[string]*coordv1.Resource{}
	for _, place := range All() {
		if place.Kind != snapshot.Skill {
			continue
		}
		for _, r := range v.visible[place.Pattern] {
			if winner := firstByName[r.Name]; winner != nil {
				v.setState(r, Shadowed, "takes the skill of that name from "+winner.Source)
			} else {
				firstByName[r.Name] = r
			}
		}
	}
}

// applyBudget spends the editor's bytes from the root down to the launch folder.
func (v *viewBuilder) applyBudget(rows []*coordv1.Resource) {
	if v.rules.InstructionBudget == 0 {
		return
	}
	rows = slices.DeleteFunc(slices.Clone(rows), func(r *coordv1.Resource) bool { return !v.countsTowardsBudget(r) })
	depth := func(r *coordv1.Resource) int { return strings.Count(r.Source, "/") }
	slices.SortStableFunc(rows, func(a, b *coordv1.Resource) int { return cmp.Compare(depth(a), depth(b)) })

	stops := fmt.Sprintf("stops at %d KiB, so it ", v.rules.InstructionBudget>>10)
	left := v.rules.InstructionBudget
	lastFolder := "" // that of the last file which was loaded
	for _, r := range rows {
		switch {
		case left <= 0 && isWithin(r.Folder, lastFolder):
			v.setState(r, CutOff, stops+"never sees "+r.Source)
		case v.loads[r.Id].State == Loaded:
			if r.SizeBytes > left {
				v.setState(r, Truncated, fmt.Sprintf("%smisses the last %d bytes of %s", stops, r.SizeBytes-left, r.Source))
				v.loads[r.Id].Tokens = r.Tokens * left / r.SizeBytes
			}
			left -= r.SizeBytes
			lastFolder = r.Folder
		}
	}
}

func (v *viewBuilder) countsTowardsBudget(r *coordv1.Resource) bool {
	if r.Kind != snapshot.Instructions || r.Scope != snapshot.Workspace || v.loads[r.Id].State == Shadowed {
		return false
	}
	place := findPlace(r.Place)
	return place != nil && place.isReadBy(v.editor)
}

// applyImports makes an imported file as visible as its importer. A file that a
// config names is loaded whether or not the editor follows imports.
func (v *viewBuilder) applyImports(rows []*coordv1.Resource) {
	v.followOneHop(rows, snapshot.MCPConfig)
	for range v.rules.ImportDepth {
		rows = v.followOneHop(rows, snapshot.Instructions)
	}
}

// followOneHop follows the imports of the rows of one kind, and returns the rows
// that have become more visible by that.
func (v *viewBuilder) followOneHop(importers []*coordv1.Resource, kind string) []*coordv1.Resource {
	// The states are taken first, or one call could go several hops.
	states := make([]string, len(importers))
	for i, r := range importers {
		states[i] = v.loads[r.Id].State
	}

	var reached []*coordv1.Resource
	for i, importer := range importers {
		if importer.Kind != kind || !IsVisible(states[i]) {
			continue
		}
		for _, id := range importer.Imports {
			imported := v.rows[id]
			if imported.GetContentHash() != "" && isMoreVisible(states[i], v.loads[id].State) {
				v.setState(imported, states[i], "loads it through "+importer.Source)
				reached = append(reached, imported)
			}
		}
	}
	return reached
}

// applyConfigs makes a server as visible as the most visible config that lists it.
func (v *viewBuilder) applyConfigs(rows []*coordv1.Resource) {
	for _, server := range rows {
		if server.Kind != snapshot.MCPServer {
			continue
		}
		for _, id := range server.Configs {
			config := v.loads[id]
			if config == nil || !isMoreVisible(config.State, v.loads[server.Id].State) {
				continue
			}
			switch {
			case server.Status == snapshot.Disabled || server.Status == snapshot.Invalid:
				v.setState(server, Ignored, "does not start it, as it is "+server.Status)
			case config.State == OnDemand:
				v.setState(server, OnDemand, "gets it through coord")
			default:
				v.setState(server, Loaded, "")
			}
		}
	}
}
