package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) fleetProjectsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "projects",
		Short:   "List what agents can be created in",
		Example: "  coord fleet projects",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			resp, err := c.Fleet().ListFleetProjects(ctx, &coordv1.ListFleetProjectsRequest{Environ: packedEnviron()})
			if err != nil {
				return err
			}
			return a.print(resp, func() {
				table := a.out.Table("NAME", "DESCRIPTION")
				for _, p := range resp.GetProjects() {
					table.Row(p.GetName(), p.GetDescription())
				}
				table.Print()
			})
		}),
	}
}

func (a *app) fleetRolesCommand() *cobra.Command {
	req := &coordv1.ListFleetRolesRequest{}
	cmd := &cobra.Command{
		Use:     "roles [PROJECT]",
		Short:   "List the roles and the check, and what each would run",
		Example: "  coord fleet roles",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			req.Environ = packedEnviron()
			if len(args) > 0 {
				req.Project = args[0]
			}
			resp, err := c.Fleet().ListFleetRoles(ctx, req)
			if err != nil {
				return err
			}
			return a.print(resp, func() {
				if len(resp.GetRoles()) == 0 {
					a.out.Printf("The project has no roles.\n")
				}
				a.printFleetRoles("", resp.GetRoles())
				a.printLandSettings("", resp.GetLand())
			})
		}),
	}
	cmd.Flags().StringVar(&req.Project, "project", "", "the same as PROJECT")
	return cmd
}

// printFleetRoles prints what each role would run, with prefix before its name.
func (a *app) printFleetRoles(prefix string, roles []*coordv1.FleetRole) {
	for _, r := range roles {
		a.out.Printf("%s%s\n", prefix, terminal.Bold.Of(terminal.CleanLine(r.GetName())))
		a.printField("about", r.GetDescription())
		a.printField("command", r.GetCommand())
		a.printField("setup", r.GetSetup())
		a.printField("tools", strings.Join(r.GetTools(), ", "))
		a.printField("fallback", r.GetFallback())
		a.printField("blocked", r.GetBlocked())
	}
}

// printLandSettings prints the table [land], if there is one, with prefix before its name.
func (a *app) printLandSettings(prefix string, land *coordv1.LandSettings) {
	if land == nil {
		return
	}
	a.out.Printf("%s%s\n", prefix, terminal.Bold.Of("[land]"))
	a.printField("from", land.GetSource())
	a.printField("check", land.GetCheck())
	a.printField("setup", land.GetSetup())
	a.printField("timeout", land.GetTimeout())
	a.printField("onto", land.GetOnto())
	if land.GetAuto() {
		a.printField("auto", "each completed task that passes the check lands, and nobody is asked")
	}
	if land.GetCheck() != "" {
		a.printField("warning", "the check runs agents' code as you, outside their editors' sandboxes")
	}
	a.printField("blocked", land.GetBlocked())
}

// fleetRoleNames lists the fleet's roles, for completion.
func fleetRoleNames(ctx context.Context, c *agentsocket.Client) (names []string, _ error) {
	resp, err := c.Fleet().ListFleetRoles(ctx, &coordv1.ListFleetRolesRequest{Environ: packedEnviron()})
	for _, r := range resp.GetRoles() {
		names = append(names, r.GetName())
	}
	return names, err
}

// fleetTrustNames lists what can be trusted, for completion.
func fleetTrustNames(ctx context.Context, c *agentsocket.Client) ([]string, error) {
	names, err := fleetRoleNames(ctx, c)
	return append(names, "land"), err
}

func (a *app) fleetTrustCommand() *cobra.Command {
	cmd := a.fleetSetTrustCommand("trust", "Allow roles and the check to run as .coord.toml has them now", "Trusted ")
	cmd.Long = `Allow roles' commands to run as .coord.toml has them now. The name "land" stands
for the main checkout's table [land]. Its check runs agents' code as you, outside
their editors' sandboxes. See them all first with "coord fleet roles".`
	return cmd
}

func (a *app) fleetUntrustCommand() *cobra.Command {
	return a.fleetSetTrustCommand("untrust", "Take trust back from roles or the check; agents that are running go on", "No longer trusted: ")
}

// fleetSetTrustCommand returns "fleet trust" or "fleet untrust", which prints the name of
// all that it has changed after prefix.
func (a *app) fleetSetTrustCommand(verb, short, prefix string) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:               verb + " ROLE... | --all",
		Short:             short,
		Example:           "  coord fleet " + verb + " reviewer\n  coord fleet " + verb + " land",
		Args:              namesOrAll("roles", &all),
		ValidArgsFunction: a.completeWith(fleetTrustNames),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			resp, err := c.Fleet().TrustFleetRoles(ctx, &coordv1.TrustFleetRolesRequest{
				Environ: packedEnviron(),
				Names:   args,
				Revoke:  verb == "untrust",
			})
			if err != nil {
				return err
			}
			return a.print(resp, func() {
				a.printFleetRoles(prefix, resp.GetRoles())
				if settings.CoversLand(args) {
					a.printLandSettings(prefix, resp.GetLand())
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "every role that has a command, and [land]")
	return cmd
}
