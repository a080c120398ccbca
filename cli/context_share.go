package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/context/diff"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) contextShareCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "share NAME TEXT",
		Short:   "Publish a note to every agent's context",
		Long:    "Publish a note as a resource of every checkout, or replace the one of that name.\nTEXT - reads stdin.",
		Example: "  coord context share auth \"tokens expire after an hour\"\n  coord context share api - < api.md",
		Args:    cobra.ExactArgs(2),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			text, err := textArgument(args[1])
			if err != nil {
				return err
			}
			resp, err := c.Notes().ShareNote(ctx, &coordv1.ShareNoteRequest{Name: args[0], Text: text})
			if err != nil {
				return err
			}
			return a.print(resp, func() {
				if resp.GetReplaced() != "" {
					a.out.Printf("Shared %s, in place of the one by %s.\n", resp.GetId(), resp.GetReplaced())
				} else {
					a.out.Printf("Shared %s.\n", resp.GetId())
				}
			})
		}),
	}
}

func (a *app) contextUnshareCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "unshare NAME",
		Short:             "Remove a shared note",
		Example:           "  coord context unshare auth",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeWith(noteNames),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			resp, err := c.Notes().RemoveNote(ctx, &coordv1.RemoveNoteRequest{Name: args[0]})
			if err != nil {
				return err
			}
			return a.print(resp, func() { a.out.Printf("Removed the note %s.\n", resp.GetName()) })
		}),
	}
}

func (a *app) contextCatchUpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "catch-up",
		Short:   "Show an agent what changed since it started, and make it current",
		Long:    "Do for an agent that works through the shell what the tool get_context does.",
		Example: "  coord --as reviewer context catch-up",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			return a.catchUp(ctx, c)
		}),
	}
}

// catchUp moves the agent's baseline to the present context, and prints what has changed
// since its former baseline.
func (a *app) catchUp(ctx context.Context, c *agentsocket.Client) error {
	current, err := c.Context().GetSnapshot(ctx, &coordv1.GetSnapshotRequest{
		Checkout:   c.Checkout(),
		Resync:     true,
		HashesOnly: true,
	})
	if err != nil {
		return err
	}

	hash := current.GetSnapshot().GetAggregateHash()
	baseline, err := c.Stale().CatchUp(ctx, &coordv1.CatchUpRequest{Hash: hash})
	if err != nil {
		return err
	}
	if baseline.GetPrevious() == "" {
		// An agent that had no baseline has one now. Only a caller that is no agent still has none.
		baseline, err = c.Stale().CatchUp(ctx, &coordv1.CatchUpRequest{Hash: hash})
		if err != nil {
			return err
		}
	}
	if baseline.GetPrevious() == "" {
		a.errOut.Printf("coord: no agent that has joined acts here; name one with --as NAME\n")
		return exitFailed
	}

	resp, err := c.Context().DiffSnapshots(ctx, &coordv1.DiffSnapshotsRequest{
		Checkout: c.Checkout(),
		From:     baseline.GetPrevious(),
		To:       hash,
	})
	if err != nil {
		return err
	}
	diff.Prepend(resp, baseline.GetHolding())
	return a.print(resp, func() {
		a.printChanges(resp.GetChanges(), resp.GetOmitted())
		if len(resp.GetChanges()) == 0 {
			a.out.Printf("Nothing has changed.\n")
		}
	})
}

// printStaleNotices tells an agent if its context is stale. The first call for an agent
// records its baseline. An error is ignored, because the next call makes up for it.
func (a *app) printStaleNotices(ctx context.Context, c *agentsocket.Client, agent *coordv1.Caller) {
	resp, _ := c.Stale().TakeNotices(ctx, &coordv1.TakeNoticesRequest{Caller: agent})
	for _, notice := range resp.GetNotices() {
		// A notice is worded for an agent that has tools, and this one has a shell.
		a.errOut.Printf("%s\n", strings.Replace(notice, "Call get_context", `Run "coord context catch-up"`, 1))
	}
}

// noteNames lists the shared notes, for completion.
func noteNames(ctx context.Context, c *agentsocket.Client) (names []string, _ error) {
	resp, err := c.Notes().ListNotes(ctx, &coordv1.ListNotesRequest{})
	for _, note := range resp.GetNotes() {
		names = append(names, note.GetName())
	}
	return names, err
}
