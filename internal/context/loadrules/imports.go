package loadrules

import (
	"cmp"
	"path"
	"slices"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// outsideLaunchFolder is the reason that goes with [editors.ContextRules.ConfinesImports].
const outsideLaunchFolder = "skips it until you allow imports from outside the launch folder"

// applyImports makes an imported file as visible as its importer. A file that a
// config names is loaded whether or not the editor follows imports.
func (v *viewBuilder) applyImports() {
	v.followOneHop(v.items, snapshot.MCPConfig)
	importers := slices.DeleteFunc(slices.Clone(v.items), func(it *item) bool { return it.place.Has(editors.NoImports) })
	for range v.rules.ImportDepth {
		importers = v.followOneHop(importers, snapshot.Instructions)
	}
}

// followOneHop follows the imports of the rows of one kind, and returns the rows
// that have become more visible by that.
func (v *viewBuilder) followOneHop(importers []*item, kind string) []*item {
	// The states are taken first, or one call could go several hops.
	states := make([]string, len(importers))
	for i, it := range importers {
		states[i] = it.load.State
		if states[i] == Truncated {
			states[i] = Loaded // The cut is in the importer alone.
		}
	}

	var reached []*item
	for i, importer := range importers {
		if importer.row.Kind != kind || !IsVisible(states[i]) {
			continue
		}
		for _, id := range slices.Concat(importer.row.Imports, importer.effect.GetMoreImports()) {
			imported := v.byID[id]
			if imported == nil || imported.row.ContentHash == "" || !isMoreVisible(states[i], imported.load.State) {
				continue
			}
			switch why := v.whyNotImported(importer, imported.row); {
			case why == "":
				imported.confined = importer.confined
				v.setState(imported, states[i], "loads it through "+importer.row.Source)
				reached = append(reached, imported)
			case imported.load.State == Ignored:
				v.setState(imported, Ignored, why)
			}
		}
	}
	return reached
}

// whyNotImported says why the editor does not follow an import, or returns "".
func (v *viewBuilder) whyNotImported(importer *item, imported *coordv1.Resource) string {
	if importer.confined && importer.row.Kind == snapshot.Instructions && !v.isInLaunchFolder(imported) {
		return outsideLaunchFolder
	}
	return importer.effect.GetSkippedImports()[imported.Id]
}

// isInLaunchFolder reports whether a file really lies in the launch folder or below it.
func (v *viewBuilder) isInLaunchFolder(r *coordv1.Resource) bool {
	return r.Scope == snapshot.Workspace && isWithin(cmp.Or(r.TargetFolder, path.Dir(r.Source)), v.launchDir)
}
