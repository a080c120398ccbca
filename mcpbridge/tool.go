package mcpbridge

import (
	"context"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// tools is the table of every built-in tool. Each noun's rows are in its own file.
func tools() []tool {
	return slices.Concat(
		agentTools(),
		messageTools(),
		roomTools(),
		reservationTools(),
		transportTools(),
		contextTools(),
	)
}

// A tool is one row of the table.
type tool struct {
	name   string
	sets   Sets
	effect effect
	doc    string
	params []param
	// actor is the argument that names who acts. Left empty it is "agentId".
	// It need not be among params.
	actor string
	run   func(context.Context, *call) (fields, error)
}

// nobody is the actor of a tool that acts for no agent.
const nobody = "-"

// An effect is what a tool does to the world. Editors decide by it whether to
// ask the user first, so it has to be true.
type effect int

const (
	destroys effect = iota // it can take away what others rely on
	changes                // it adds to the bus, or changes the caller's own place on it
	reads                  // it changes nothing
	reaches                // it acts outside the bus, as by running or typing into a program
)

func (e effect) annotations() *mcp.ToolAnnotations {
	if e == reads {
		return &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	}
	return &mcp.ToolAnnotations{DestructiveHint: new(e != changes), OpenWorldHint: new(e == reaches)}
}

// offerTable offers the built-in tools of the chosen sets. A full schema also
// lists the arguments that a bound connection has no need of.
func (b *Bridge) offerTable(full bool) {
	for _, t := range tools() {
		if t.sets&b.opts.Sets != 0 {
			b.offer(t, full || b.opts.Sets&AgentCoord != 0)
		}
	}
}

// offer adds a tool or replaces the one of its name. It can be called at any
// time; clients are told of the change if the Servers set is on.
func (b *Bridge) offer(t tool, full bool) {
	if t.actor == "" {
		t.actor = "agentId"
	}
	if t.actor != nobody && !slices.ContainsFunc(t.params, func(p param) bool { return p.name == t.actor }) {
		t.params = append([]param{text(t.actor, "Your name").filled().unlisted()}, t.params...)
	}
	b.server.AddTool(&mcp.Tool{
		Name:        t.name,
		Description: t.doc,
		InputSchema: schema(t.params, full),
		Annotations: t.effect.annotations(),
	}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return render(b.run(ctx, &t, req)), nil
	})
}
