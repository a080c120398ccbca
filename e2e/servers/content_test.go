//go:build e2e

package servers

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/internal/testenv"
)

func TestTheReferenceServersPromptsAndResources(t *testing.T) {
	const prefix = "coord://servers/everything/"
	ctx := t.Context()
	e := testenv.New(t)
	everything := script(t, "server-everything")
	e.Write(".mcp.json", fmt.Sprintf(`{"mcpServers":{"everything":{"command":"node","args":[%q]}}}`, everything))
	e.Run("servers", "trust", "--all", "--wait", "1m")

	updates := make(chan string, 100)
	shared := connect(t, e.Command("mcp", "--tools", "servers"), &mcp.ClientOptions{
		ResourceUpdatedHandler: func(_ context.Context, req *mcp.ResourceUpdatedNotificationRequest) { updates <- req.Params.URI },
	})
	direct := connect(t, e.Program("node", everything), nil)
	compare := func(what string, want, got any) {
		t.Helper()
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s differ when shared: %s", what, diff)
		}
	}

	prompts := must(direct.ListPrompts(ctx, nil)).Prompts
	for _, p := range prompts {
		p.Name = "everything__" + p.Name
	}
	compare("the prompts", prompts, must(shared.ListPrompts(ctx, nil)).Prompts)
	arguments := map[string]string{"city": "Oslo"}
	compare("a prompt's messages",
		must(direct.GetPrompt(ctx, &mcp.GetPromptParams{Name: "args-prompt", Arguments: arguments})).Messages,
		must(shared.GetPrompt(ctx, &mcp.GetPromptParams{Name: "everything__args-prompt", Arguments: arguments})).Messages)
	complete := func(session *mcp.ClientSession, prompt string) mcp.CompletionResultDetails {
		return must(session.Complete(ctx, &mcp.CompleteParams{
			Ref:      &mcp.CompleteReference{Type: "ref/prompt", Name: prompt},
			Argument: mcp.CompleteParamsArgument{Name: "department", Value: "S"},
		})).Completion
	}
	compare("the completions", complete(direct, "completable-prompt"), complete(shared, "everything__completable-prompt"))

	templates := must(direct.ListResourceTemplates(ctx, nil)).ResourceTemplates
	for _, template := range templates {
		template.URITemplate = prefix + template.URITemplate
	}
	compare("the templates", templates, must(shared.ListResourceTemplates(ctx, nil)).ResourceTemplates)
	resources := must(direct.ListResources(ctx, nil)).Resources
	for _, r := range resources {
		r.URI = prefix + r.URI
	}
	isContext := func(r *mcp.Resource) bool { return strings.HasPrefix(r.URI, "coord://context/") }
	compare("the resources", resources, slices.DeleteFunc(must(shared.ListResources(ctx, nil)).Resources, isContext))

	links := call(t, shared, "everything__get-resource-links", `{"count":1}`).Content
	link, _ := links[len(links)-1].(*mcp.ResourceLink)
	if got := must(shared.ReadResource(ctx, &mcp.ReadResourceParams{URI: link.URI})).Contents[0].URI; !strings.HasPrefix(got, prefix) {
		t.Errorf("the link %s leads to %s", link.URI, got)
	}

	if err := shared.Subscribe(ctx, &mcp.SubscribeParams{URI: resources[0].URI}); err != nil {
		t.Fatal(err)
	}
	call(t, shared, "everything__toggle-subscriber-updates", `{}`)
	compare("the updates", resources[0].URI, <-updates)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
