package mcpbridge

import (
	"cmp"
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
		taskTools(),
		approvalTools(),
		fleetTools(),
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
//
// They are served in front of the SDK, which would spend milliseconds at every
// start on checking their schemas. Tools that come and go are added to b.server.
func (b *Bridge) offerTable(full bool) {
	full = full || b.opts.Sets&AgentCoord != 0
	b.table = map[string]*tool{}
	var listed []*mcp.Tool
	for _, t := range tools() {
		if t.sets&b.opts.Sets != 0 {
			t.addActor()
			b.table[t.name] = &t
			listed = append(listed, &mcp.Tool{
				Name: t.name, Description: t.doc, InputSchema: schema(t.params, full), Annotations: t.effect.annotations(),
			})
		}
	}
	b.server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil && b.table[call.Params.Name] != nil {
				text, isError := outcome(b.run(ctx, b.table[call.Params.Name], call))
				return &mcp.CallToolResult{IsError: isError, Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
			}
			result, err := next(ctx, method, req)
			if page, ok := result.(*mcp.ListToolsResult); ok && err == nil && isFirstPage(req) {
				page.Tools = slices.Concat(listed, page.Tools)
			}
			return result, err
		}
	})
}

func isFirstPage(req mcp.Request) bool {
	params, _ := req.GetParams().(*mcp.ListToolsParams)
	return params == nil || params.Cursor == ""
}

// addActor makes the actor an argument, unless the row has.
func (t *tool) addActor() {
	t.actor = cmp.Or(t.actor, "agentId")
	if t.actor != nobody && !slices.ContainsFunc(t.params, func(p param) bool { return p.name == t.actor }) {
		t.params = append([]param{text(t.actor, "Your name").filled().unlisted()}, t.params...)
	}
}
