package lint

import (
	"context"
	"slices"
	"sync"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
)

// sharedInstructions is the place that is meant for every editor.
const sharedInstructions = "AGENTS.md"

// place is one of the usual places.
type place struct {
	loadrules.Place

	// owner is the editor that lists it, or nil.
	owner *editors.Editor
}

// places has the usual places by their patterns, less those whose names ordinary documents have too.
var places = sync.OnceValue(func() map[string]place {
	byPattern := map[string]place{}
	for _, p := range loadrules.All() {
		if !p.Has(editors.Incidental) {
			byPattern[p.Pattern] = place{Place: p}
		}
	}
	for _, ed := range editors.All() {
		rules := &ed.Context
		for _, p := range slices.Concat(rules.Instructions, rules.Skills, rules.Subagents, rules.Commands, rules.MCPConfigs) {
			if known, ok := byPattern[p.Pattern]; ok {
				byPattern[p.Pattern] = place{Place: known.Place, owner: ed}
			}
		}
	}
	return byPattern
})

// placeOf returns the place of a row. It is the zero value for one that only an import or a setting leads to.
func placeOf(r *row) place { return places()[r.Place] }

// isShared reports whether a place belongs to no one editor.
func (p place) isShared() bool {
	return p.Pattern == sharedInstructions || p.Pattern != "" && p.owner == nil
}

// clientsInUse returns the editors that are named, here or in the settings, and those that the
// repository has a file of. Failing all of those, it is the editor that lists the shared files.
func (c *checkout) clientsInUse(ctx context.Context, named []string) ([]*editors.Editor, error) {
	inUse := map[*editors.Editor]bool{}
	for _, name := range slices.Concat(named, c.settings.clients) {
		ed, err := editors.ByName(name)
		if err != nil {
			return nil, err
		}
		inUse[ed] = true
	}

	var fallback *editors.Editor
	for _, r := range c.judged {
		switch p := placeOf(r); {
		case p.owner == nil || isSample(r):
		case r.Kind == snapshot.MCPConfig && r.Folder != ".": // Plugins that a project publishes have these.
		case p.isShared():
			fallback = p.owner
		default:
			inUse[p.owner] = true
		}
	}
	c.addOwnersOfSettings(ctx, inUse)
	if len(inUse) == 0 {
		inUse[fallback] = true
	}
	return slices.DeleteFunc(editors.All(), func(ed *editors.Editor) bool { return !inUse[ed] }), nil
}

// addOwnersOfSettings adds the editors of which the repository has hooks or rules for tools. Those are no rows.
func (c *checkout) addOwnersOfSettings(ctx context.Context, inUse map[*editors.Editor]bool) {
	var files []string
	var owners []*editors.Editor
	for _, ed := range editors.All() {
		for _, file := range slices.Concat(ed.HookFile.Project, ed.Rules.Project) {
			if !inUse[ed] && c.exists(file) && !c.settings.excludes(file) {
				files = append(files, file)
				owners = append(owners, ed)
			}
		}
	}
	ignored := ignoredAmong(ctx, c.repo, files)
	for i, file := range files {
		if !ignored[file] {
			inUse[owners[i]] = true
		}
	}
}
