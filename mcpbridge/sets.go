package mcpbridge

import (
	"slices"

	"github.com/agentcoord/coord/internal/editors/toolsets"
)

// Sets is a choice of tool sets, joined with |.
type Sets uint

// The tool sets. A tool can be in several, and means the same in each.
const (
	Core       Sets = 1 << iota // what most agents need, in a short list
	AgentCoord                  // the tools of agent-coord-mcp
	Mesh                        // the tools of goose Agent Mesh
	Fleet                       // creating and steering agents
	Servers                     // the tools of the workspace's own MCP servers

	All = Core | AgentCoord | Mesh | Fleet | Servers
)

// hasAny reports whether s holds at least one of the other sets.
func (s Sets) hasAny(other Sets) bool { return s&other != 0 }

// SetNames returns the names that [ParseSets] accepts.
func SetNames() []string { return toolsets.Names() }

// ParseSets returns the sets that are named.
func ParseSets(given []string) (Sets, error) {
	named, err := toolsets.Parse(given...)
	if slices.Contains(named, toolsets.All) {
		return All, nil
	}
	var sets Sets
	for _, name := range named {
		sets |= 1 << slices.Index(SetNames(), name) // The names are in the order of the constants.
	}
	return sets, err
}
