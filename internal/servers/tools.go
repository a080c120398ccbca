package servers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/agentcoord/coord/internal/contextdiff"
	"github.com/agentcoord/coord/internal/snapshot"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// toolSet is one listing of a server's tools. It never changes.
type toolSet struct {
	hashed *snapshot.ToolSet
	tools  []*coordv1.Tool // sorted by name
}

func newToolSet(definitions []json.RawMessage) (*toolSet, error) {
	hashed, err := snapshot.NewToolSet(definitions)
	if err != nil {
		return nil, err
	}
	return &toolSet{hashed: hashed, tools: snapshot.ServerRow(&coordv1.Resource{}, hashed).GetTools()}, nil
}

func (set *toolSet) all() []*coordv1.Tool {
	if set == nil {
		return nil
	}
	return set.tools
}

func (set *toolSet) named(name string) *coordv1.Tool {
	i, ok := slices.BinarySearchFunc(set.all(), name, func(t *coordv1.Tool, name string) int { return cmp.Compare(t.GetName(), name) })
	if !ok {
		return nil
	}
	return set.tools[i]
}

// accepted maps a tool's name to the definitions that agents may call, oldest
// first. A tool's first definition is accepted with the server.
type accepted map[string][]string

func (a accepted) holds(t *coordv1.Tool) bool {
	return !slices.Contains(a[t.GetName()], t.GetDefinition().GetText())
}

// heldTools returns the changed tools of all the server's instances, since one
// that runs under other variables may have others. The caller holds m.mu.
func (m *Manager) heldTools(s *server) (held []*coordv1.Tool) {
	held = slices.Clone(s.tools.all())
	for _, in := range s.instances {
		held = append(held, in.tools.all()...)
	}
	held = slices.DeleteFunc(held, func(t *coordv1.Tool) bool { return !m.accepted[s.seal.ID].holds(t) })
	order := func(a, b *coordv1.Tool) int {
		return cmp.Or(cmp.Compare(a.GetName(), b.GetName()), cmp.Compare(a.GetDefinition().GetText(), b.GetDefinition().GetText()))
	}
	slices.SortFunc(held, order)
	return slices.CompactFunc(held, func(a, b *coordv1.Tool) bool { return order(a, b) == 0 })
}

// held describes the server's changed tools. The caller holds m.mu.
func (m *Manager) held(s *server) (changes []*coordv1.ToolChange) {
	for _, t := range m.heldTools(s) {
		was, now := "{}", t.GetDefinition().GetText()
		if versions := m.accepted[s.seal.ID][t.GetName()]; len(versions) > 0 {
			was = versions[len(versions)-1]
		}
		changes = append(changes, &coordv1.ToolChange{
			Server: s.name, Tool: t.GetName(), Details: inWords(t.GetName(), was, now),
			Patch: udiff.Unified("accepted", "now", indented(was), indented(now)),
		})
	}
	return changes
}

// inWords describes a change as a diff of the context does.
func inWords(tool, was, now string) (details []string) {
	rows := func(definition string) []*coordv1.Resource {
		return []*coordv1.Resource{{
			Kind: snapshot.MCPServer, ContentHash: snapshot.Sum([]byte(definition)),
			Tools: []*coordv1.Tool{{Name: tool, Definition: &coordv1.Json{Text: definition}}},
		}}
	}
	for _, change := range contextdiff.Between(rows(was), rows(now), contextdiff.Options{}) {
		details = append(details, change.GetDetails()...)
	}
	return details
}

func indented(definition string) string {
	var text bytes.Buffer
	_ = json.Indent(&text, []byte(definition), "", "  ") // It was encoded here.
	return text.String() + "\n"
}

// offered describes a set of the server's tools. The caller holds m.mu.
func (m *Manager) offered(s *server, set *toolSet) (tools []*coordv1.ServerTool) {
	for _, t := range set.all() {
		tools = append(tools, &coordv1.ServerTool{
			Name: t.GetName(), SharedName: sharedName(s.name, t.GetName()), Server: s.name,
			Description: t.GetDescription(), Definition: t.GetDefinition(), Held: m.accepted[s.seal.ID].holds(t),
		})
	}
	return tools
}

const (
	wordCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	maxSharedName  = 64
	nameHashLength = 8
)

// sharedName is server__tool. Where that is too long, has characters that editors
// refuse or could come from another pair, it is mended and ends in a hash of the
// pair. So a name never depends on which other servers there are.
func sharedName(server, tool string) string {
	name := server + "__" + tool
	if len(name) <= maxSharedName && strings.Trim(name, wordCharacters) == "" && strings.Index(name, "__") == len(server) {
		return name
	}
	const room = maxSharedName - len("__") - len("_") - nameHashLength
	left, right := mended(server), mended(tool)
	right = right[:min(len(right), max(room-len(left), room*2/3))] // The tool's name tells the most.
	left = left[:min(len(left), room-len(right))]
	return left + "__" + right + "_" + snapshot.Sum([]byte(server + "\x00" + tool))[:nameHashLength]
}

func mended(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(wordCharacters, r) {
			return r
		}
		return '_'
	}, name)
}
