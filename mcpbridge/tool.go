package mcpbridge

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// builtinTools returns the table of every built-in tool. The rows for each subject
// are in a file of their own, beside the functions that run them.
func builtinTools() []tool {
	return slices.Concat(
		agentTools(),
		messageTools(),
		roomTools(),
		reservationTools(),
		transportTools(),
		contextTools(),
		taskTools(),
		approvalTools(),
		fleetTools(),
		diffTools(),
		conflictTools(),
		landTools(),
		handoverTools(),
		usageTools(),
	)
}

// A tool is one row of the table.
type tool struct {
	name string
	// sets are those that offer the tool.
	sets   Sets
	effect effect
	// doc is the description that a model reads.
	doc    string
	params []param
	// actor is the argument that names who acts, or noActor. Left empty it is
	// "agentId". It need not be among params.
	actor string
	// run carries out a call. If it returns an error, its fields are ignored.
	run func(context.Context, *call) (fields, error)
}

// noActor is the actor of a tool that acts for no agent.
const noActor = "-"

// An effect is what a tool does to the world. Editors decide by it whether to
// ask the user first, so it has to be true.
type effect int

const (
	// A destructive tool can take away what others rely on.
	destructive effect = iota
	// An additive tool adds to the bus, or changes the caller's own place on it.
	additive
	// A readOnly tool changes nothing.
	readOnly
	// An openWorld tool acts outside the bus, as by running or typing into a program.
	openWorld
)

func (e effect) annotations() *mcp.ToolAnnotations {
	if e == readOnly {
		return &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	}
	return &mcp.ToolAnnotations{DestructiveHint: new(e != additive), OpenWorldHint: new(e == openWorld)}
}

// offerBuiltins makes the built-in tools of the chosen sets available.
func (b *Bridge) offerBuiltins(detail schemaDetail) {
	b.builtins = map[string]*tool{}
	b.builtinList = nil
	for _, t := range builtinTools() {
		if !b.opts.Sets.hasAny(t.sets) {
			continue
		}
		t.addActorParam()
		b.builtins[t.name] = &t
		b.builtinList = append(b.builtinList, &mcp.Tool{
			Name:        t.name,
			Description: t.doc,
			InputSchema: inputSchema(t.params, detail),
			Annotations: t.effect.annotations(),
		})
	}
}

// addActorParam makes the actor an argument, unless the row has done so.
func (t *tool) addActorParam() {
	if t.actor == "" {
		t.actor = "agentId"
	}
	declared := slices.ContainsFunc(t.params, func(p param) bool { return p.name == t.actor })
	if t.actor != noActor && !declared {
		// A word such as agent_id more likely names whom the call is about.
		t.params = slices.Insert(t.params, 0, text(t.actor, "Your name").nonEmpty().unlisted().exactName())
	}
}
