package main

// This file has what the server offers beside tools, with the flag -content.

import (
	"context"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// contentOptions lets a server complete, take subscriptions, and give instructions.
func contentOptions(o options, into *mcp.ServerOptions) {
	instructions, _ := os.ReadFile(o.instructionsFile) // There need not be any.
	into.Instructions = string(instructions)
	into.SubscribeHandler = func(context.Context, *mcp.SubscribeRequest) error { return nil }
	into.UnsubscribeHandler = func(context.Context, *mcp.UnsubscribeRequest) error { return nil }
	into.CompletionHandler = func(_ context.Context, req *mcp.CompleteRequest) (*mcp.CompleteResult, error) {
		value := o.content + " " + req.Params.Ref.Name + req.Params.Ref.URI + " " + req.Params.Argument.Value
		return &mcp.CompleteResult{Completion: mcp.CompletionResultDetails{Values: []string{value}}}, nil
	}
}

// addContent adds a prompt, resources on two pages, a template, and the tools that change them.
func (t *tools) addContent() {
	t.addPrompt("greet")
	for _, name := range []string{"a", "b", "c", "d"} {
		t.addResource(name)
	}
	t.server.AddResourceTemplate(&mcp.ResourceTemplate{Name: "item", URITemplate: "mock://items/{id}"}, t.readResource)

	t.add("publish", "Adds a prompt and a resource of that name.", func(_ context.Context, call toolCall) (any, error) {
		t.addPrompt(call.Name)
		t.addResource(call.Name)
		return "", nil
	})
	t.add("touch", "Announces an update of that resource.", func(ctx context.Context, call toolCall) (any, error) {
		return "", t.server.ResourceUpdated(ctx, &mcp.ResourceUpdatedNotificationParams{URI: call.Name})
	})
}

func (t *tools) addPrompt(name string) {
	prompt := &mcp.Prompt{Name: name, Arguments: []*mcp.PromptArgument{{Name: "who"}}}
	t.server.AddPrompt(prompt, func(_ context.Context, req *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{
			{Role: "user", Content: &mcp.TextContent{Text: t.opts.content + " " + name + " " + req.Params.Arguments["who"]}},
			{Role: "user", Content: &mcp.ResourceLink{Name: "a", URI: "mock://a"}},
		}}, nil
	})
}

func (t *tools) addResource(name string) {
	t.server.AddResource(&mcp.Resource{Name: name, URI: "mock://" + name}, t.readResource)
}

func (t *tools) readResource(_ context.Context, req *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: t.opts.content + " has " + req.Params.URI}}}, nil
}
