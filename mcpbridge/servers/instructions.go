package servers

// This file treats a server's instructions as it does a tool's definition. Both go to the
// model unasked, so a change of either is held back until the user accepts it.

import (
	"slices"

	"github.com/agentcoord/coord/internal/context/snapshot"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// instructionsName stands for the instructions among the accepted tools. MCP allows no
// parentheses in a tool's name.
const instructionsName = "(instructions)"

// vetted returns all that needs the user's acceptance: the tools, and any instructions.
func vetted(tools *snapshot.ToolSet, instructions string) []*coordv1.Tool {
	all := slices.Clone(tools.All())
	if instructions != "" {
		all = append(all, instructionsAsTool(instructions))
	}
	return all
}

func instructionsAsTool(instructions string) *coordv1.Tool {
	definition := encode(map[string]string{"description": instructions})
	return &coordv1.Tool{Name: instructionsName, Definition: &coordv1.Json{Text: string(definition)}}
}

// acceptedInstructions returns a server's instructions, unless they are held back. The
// caller holds m.mu.
func (m *Manager) acceptedInstructions(s *server) string {
	if m.isHeld(s, instructionsAsTool(s.info.Instructions)) {
		return ""
	}
	return s.info.Instructions
}
