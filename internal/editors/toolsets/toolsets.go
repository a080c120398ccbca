// Package toolsets has the names of the sets of tools that coord's bridge can offer an editor.
// They are written in an editor's entry for coord, and in the roles of the fleet.
package toolsets

import (
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/proto/errcode"
)

// The names of the sets.
const (
	Core       = "core"
	AgentCoord = "agent-coord"
	Mesh       = "mesh"
	Fleet      = "fleet"
	Servers    = "servers"
	All        = "all"
)

// Variable has the sets of a fleet agent's role, parted by commas. Its bridge offers those in
// place of the ones in the editor's entry, which all of the user's sessions share.
const Variable = "COORD_TOOLS"

// Names returns the names of all sets.
func Names() []string { return []string{Core, AgentCoord, Mesh, Fleet, Servers, All} }

// Parse returns each of the given sets once, spelled as in [Names]. One string can list several,
// parted by commas.
func Parse(given ...string) ([]string, error) {
	known := Names()
	var sets []string
	for _, list := range given {
		for name := range strings.SplitSeq(list, ",") {
			set := names.Fold(strings.TrimSpace(name))
			if !slices.Contains(known, set) {
				return nil, errcode.Invalid.Errorf("no tool set %.40q among %s%s",
					name, strings.Join(known, ", "), names.DidYouMean(name, known))
			}
			if !slices.Contains(sets, set) {
				sets = append(sets, set)
			}
		}
	}
	return sets, nil
}

// Includes reports whether sets have the tools of the named one.
func Includes(sets []string, name string) bool {
	return slices.Contains(sets, name) || slices.Contains(sets, All)
}
