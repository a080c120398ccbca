package loadrules

import (
	"slices"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
)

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
			switch why := importer.effect.GetSkippedImports()[id]; {
			case why == "":
				v.setState(imported, states[i], "loads it through "+importer.row.Source)
				reached = append(reached, imported)
			case imported.load.State == Ignored:
				v.setState(imported, Ignored, why)
			}
		}
	}
	return reached
}
