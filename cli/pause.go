package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// agentOrAll keeps an unset shell variable from meaning all agents.
func agentOrAll(cmd *cobra.Command, args []string) error {
	if len(args) == 1 && strings.TrimSpace(args[0]) == "" {
		return usagef("the name is empty; leave it out to mean all agents")
	}
	return cobra.MaximumNArgs(1)(cmd, args)
}

func (a *app) pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "pause [NAME]",
		Short:             "Stop one agent, or all, from sending, claiming and being woken",
		Example:           "  coord pause reviewer\n  coord pause",
		Args:              agentOrAll,
		ValidArgsFunction: a.completeWith(agentNames),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			resp, err := c.Brake().Pause(ctx, &coordv1.PauseRequest{Name: cmp.Or(args...)})
			if err != nil {
				return err
			}
			return a.print(resp, func() {
				who := cmp.Or(resp.GetName(), "Every agent")
				if resp.GetChanged() {
					a.out.Printf("%s is paused until %q.\n", who, strings.TrimSpace("coord resume "+resp.GetName()))
				} else {
					a.out.Printf("%s was paused already.\n", who)
				}
			})
		}),
	}
}

func (a *app) resumeCommand() *cobra.Command {
	var wakes int32
	cmd := &cobra.Command{
		Use:               "resume [NAME]",
		Short:             "End a pause, and renew the budget of automatic wake-ups",
		Example:           "  coord resume reviewer\n  coord resume --wakes 100",
		Args:              agentOrAll,
		ValidArgsFunction: a.completeWith(agentNames),
	}
	cmd.RunE = a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
		req := &coordv1.ResumeRequest{Name: cmp.Or(args...)}
		if cmd.Flags().Changed("wakes") {
			req.Wakes = &wakes
		}
		resp, err := c.Brake().Resume(ctx, req)
		if err != nil {
			return err
		}
		return a.print(resp, func() {
			if resp.GetChanged() {
				a.out.Printf("%s may go on, with a budget of %d wake-ups.\n", cmp.Or(resp.GetName(), "Every agent"), resp.GetWakes())
			} else {
				a.out.Printf("Nothing was paused.\n")
			}
		})
	})
	cmd.Flags().Int32Var(&wakes, "wakes", 0, "from now on allow `N` wake-ups between words from a person (at first 20)")
	return cmd
}
