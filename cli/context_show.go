package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func (a *app) contextShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "show SOURCE",
		Short:             "Show an added source, or one resource, in full",
		Example:           "  coord context show skills\n  coord context show AGENTS.md",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeWith(resourceSources),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			resp, err := c.Context().GetSource(ctx, &coordv1.GetSourceRequest{Path: sourcePath(args[0])})
			if errcode.Of(err) == errcode.NotFound {
				return a.showResource(ctx, c, args[0])
			}
			if err != nil {
				return err
			}
			return a.showSource(ctx, c, resp.Source.Path)
		}),
	}
}

// showSource prints the resources that come from a path which was added to the context.
func (a *app) showSource(ctx context.Context, c *agentsocket.Client, path string) error {
	resources, err := resourcesFrom(ctx, c, path)
	if err != nil {
		return err
	}
	return a.print(showResult(path, resources...), func() {
		a.out.Printf("Source %s\n\n", path)
		a.printResources(resources)
	})
}

// showResource prints all that is known of one resource.
func (a *app) showResource(ctx context.Context, c *agentsocket.Client, name string) error {
	content, err := getContent(ctx, c, name, "")
	if err != nil {
		return err
	}
	r := content.Resource
	return a.print(showResult(r.Source, r), func() { a.printResource(r) })
}

// showResult returns the JSON of "context show", which has the same shape for an added
// source and for one resource.
func showResult(source string, resources ...*coordv1.Resource) map[string]any {
	return map[string]any{"source": source, "resources": messagesJSON(resources)}
}

func (a *app) printResource(r *coordv1.Resource) {
	// field prints a line for each value that is not empty, with the label on the first.
	field := func(label string, values ...string) {
		const labelWidth = len("description")
		for _, value := range values {
			if value != "" {
				a.out.Printf("%s %s\n", terminal.Dim.Of(fmt.Sprintf("%-*s", labelWidth, label)), terminal.CleanLine(value))
				label = ""
			}
		}
	}

	field("id", r.Id)
	field("name", r.Name)
	field("description", r.Description)
	field("scope", r.Scope)
	field("status", r.Status, r.Error)
	field("hash", r.ContentHash)
	field("size", humanize.IBytes(uint64(r.SizeBytes))+", about "+humanize.Comma(r.Tokens)+" tokens")
	field("author", r.Author)
	field("globs", r.Globs...)
	field("imports", r.Imports...)
	field("configs", r.Configs...)

	var files, tools []string
	for _, f := range r.Files {
		files = append(files, f.Path)
	}
	for _, t := range r.Tools {
		tools = append(tools, t.Name)
	}
	field("files", files...)
	field("tools", tools...)
}

func (a *app) contextCatCommand() *cobra.Command {
	var ref string
	cmd := &cobra.Command{
		Use:   "cat ID",
		Short: "Print the text of a resource",
		Long: `Print a resource by its id, source or name, or a file of a skill by its path.
An MCP config is never printed, since it may hold secrets.`,
		Example: `  coord context cat AGENTS.md
  coord context cat skill:.claude/skills/deploy --at 12
  coord context cat AGENTS.md --at HEAD~2`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeWith(resourceSources),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			content, err := getContent(ctx, c, args[0], ref)
			if err != nil {
				return err
			}
			if content.Withheld != "" {
				return errcode.Refused.Errorf("%s: %s", args[0], content.Withheld)
			}
			return a.print(content, func() { a.out.Printf("%s", content.Text) })
		}),
	}
	cmd.Flags().StringVar(&ref, "at", "", "as it was at this `version`, hash or commit")
	return cmd
}

// getContent returns a resource as it was at ref, or as it is now if ref is empty. It
// first tries name as a path from the working folder, as a shell would, and then as an id,
// a source or a name.
func getContent(ctx context.Context, c *agentsocket.Client, name, ref string) (*coordv1.GetContentResponse, error) {
	req := &coordv1.GetContentRequest{Checkout: c.Checkout(), Id: sourcePath(name), Ref: ref}
	if _, err := os.Lstat(name); err == nil {
		if content, err := c.Context().GetContent(ctx, req); err == nil {
			return content, nil
		}
	}
	req.Id = name
	return c.Context().GetContent(ctx, req)
}

// resourceSources lists where each resource of the context comes from, for completion.
func resourceSources(ctx context.Context, c *agentsocket.Client) (sources []string, _ error) {
	snap, err := fetchSnapshot(ctx, c, false)
	for _, r := range snap.GetResources() {
		sources = append(sources, terminal.CleanLine(r.Source))
	}
	return sources, err
}
