package cli

import (
	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/internal/ui/clitree"
)

// commandGroup is a heading in the help, and the commands under it.
type commandGroup struct {
	title string
	// everyday has the commands that "coord --help" lists: those that a person
	// often types. About two dozen fit, in all the groups together.
	everyday []*cobra.Command
	// others has the commands that only "coord help all" lists.
	others []*cobra.Command
}

// commandGroups lists every top-level command, in the order of a day's work. Cobra's
// own "help" and "completion" join the last group.
func (a *app) commandGroups() []commandGroup {
	return []commandGroup{
		{
			title: "Set up",
			everyday: []*cobra.Command{
				a.demoCommand(),
				a.initCommand(),
				a.doctorCommand(),
				a.serversCommand(),
				a.hubCommand(),
			},
			others: []*cobra.Command{
				a.alertsCommand(),
				a.maskingCommand(),
			},
		},
		{
			title: "See what is going on",
			everyday: []*cobra.Command{
				a.statusCommand(),
				a.uiCommand(),
				a.whoCommand(),
				a.contextCommand(),
			},
		},
		{
			title: "Hand out work, and land it",
			everyday: []*cobra.Command{
				a.fleetCommand(),
				a.taskCommand(),
				a.conflictsCommand(),
				a.landCommand(),
				a.reservationsCommand(),
			},
			others: []*cobra.Command{
				a.reserveCommand(),
				a.releaseCommand(),
			},
		},
		{
			title: "Talk to agents",
			everyday: []*cobra.Command{
				a.sendCommand(),
				a.readCommand(),
				a.tailCommand(),
			},
			others: []*cobra.Command{
				a.waitCommand(),
				a.messageCommand(),
				a.roomsCommand(),
				a.notifyCommand(),
			},
		},
		{
			title: "Decide and step in",
			everyday: []*cobra.Command{
				a.approvalsCommand(),
				a.decideCommand("approve", "Approve a request", "approved"),
				a.decideCommand("reject", "Reject a request", "rejected"),
				a.pauseCommand(),
				a.resumeCommand(),
			},
		},
		{
			title: "Look back",
			everyday: []*cobra.Command{
				a.usageCommand(),
				a.searchCommand(),
				a.auditCommand(),
			},
			others: []*cobra.Command{
				a.activityCommand(),
			},
		},
		{
			title: "Act as an agent from a shell",
			others: []*cobra.Command{
				a.joinCommand(),
				a.whoamiCommand(),
				a.reportCommand(),
				a.renameCommand(),
				a.attachCommand(),
				a.detachCommand(),
				a.heartbeatCommand(),
				a.transportCommand(),
				a.leaveCommand(),
			},
		},
		{
			title: "Run by editors",
			others: []*cobra.Command{
				a.mcpCommand(),
				a.hookCommand(),
			},
		},
		{
			title: "Look after coord",
			others: []*cobra.Command{
				a.pruneCommand(),
				a.exportCommand(),
				a.importCommand(),
				a.workspacesCommand(),
				a.daemonCommand(),
				a.versionCommand(),
			},
		},
	}
}

//nolint:gochecknoinits // See package clitree.
func init() {
	clitree.Root = func() *cobra.Command { return new(app).rootCommand() }
}
