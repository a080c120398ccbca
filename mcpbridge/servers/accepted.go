package servers

// This file holds back a tool whose definition has changed since the user trusted
// its server, until the user accepts the change.

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/agentcoord/coord/internal/context/diff"
	"github.com/agentcoord/coord/internal/context/snapshot"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// acceptedTools maps a tool's name to the definitions that agents may call, oldest
// first. A tool's first definition is accepted with the server.
type acceptedTools map[string][]string

// isHeld reports whether a tool is held back. The caller holds m.mu.
func (m *Manager) isHeld(s *server, t *coordv1.Tool) bool {
	return !slices.Contains(m.accepted[s.seal.ID][t.GetName()], t.GetDefinition().GetText())
}

// heldTools returns the changed tools of all the server's instances, since one
// that runs under other variables may have others. The caller holds m.mu.
func (m *Manager) heldTools(s *server) []*coordv1.Tool {
	tools := vetted(s.tools, s.info.Instructions)
	for _, in := range s.instances {
		tools = append(tools, vetted(in.tools, in.info.Instructions)...)
	}
	tools = slices.DeleteFunc(tools, func(t *coordv1.Tool) bool { return !m.isHeld(s, t) })

	slices.SortFunc(tools, compareTools)
	return slices.CompactFunc(tools, func(a, b *coordv1.Tool) bool { return compareTools(a, b) == 0 })
}

func compareTools(a, b *coordv1.Tool) int {
	return cmp.Or(
		cmp.Compare(a.GetName(), b.GetName()),
		cmp.Compare(a.GetDefinition().GetText(), b.GetDefinition().GetText()),
	)
}

// describeHeldTools says how each held tool differs from its last accepted
// definition. The caller holds m.mu.
func (m *Manager) describeHeldTools(s *server) []*coordv1.ToolChange {
	var changes []*coordv1.ToolChange
	for _, t := range m.heldTools(s) {
		before := "{}"
		if versions := m.accepted[s.seal.ID][t.GetName()]; len(versions) > 0 {
			before = versions[len(versions)-1]
		}
		after := t.GetDefinition().GetText()
		changes = append(changes, &coordv1.ToolChange{
			Server:  s.name,
			Tool:    t.GetName(),
			Details: describeChange(t.GetName(), before, after),
			Patch:   udiff.Unified("accepted", "now", indentJSON(before), indentJSON(after)),
		})
	}
	return changes
}

// describeChange words a change of a tool's definition as a diff of the context does.
func describeChange(tool, before, after string) []string {
	asContext := func(definition string) []*coordv1.Resource {
		return []*coordv1.Resource{{
			Kind:        snapshot.MCPServer,
			ContentHash: snapshot.HashContent([]byte(definition)),
			Tools:       []*coordv1.Tool{{Name: tool, Definition: &coordv1.Json{Text: definition}}},
		}}
	}
	var details []string
	for _, change := range diff.Between(asContext(before), asContext(after), diff.Options{}) {
		details = append(details, change.GetDetails()...)
	}
	return details
}

func indentJSON(definition string) string {
	var text bytes.Buffer
	_ = json.Indent(&text, []byte(definition), "", "  ") // coord encoded it, so it is valid.
	return text.String() + "\n"
}

// allowedTools describes the tools in set that the server's policy does not withhold,
// and marks the ones that are held. The caller holds m.mu.
func (m *Manager) allowedTools(s *server, set *snapshot.ToolSet) []*coordv1.ServerTool {
	var tools []*coordv1.ServerTool
	for _, t := range set.All() {
		if s.policy.withheldBy(t.GetName()) != "" {
			continue
		}
		tools = append(tools, &coordv1.ServerTool{
			Name:        t.GetName(),
			SharedName:  sharedName(s.name, t.GetName()),
			Server:      s.name,
			Description: t.GetDescription(),
			Definition:  t.GetDefinition(),
			Held:        m.isHeld(s, t),
		})
	}
	return tools
}
