package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/internal/delivery/alert"
	"github.com/agentcoord/coord/internal/host/workspace"
)

func (a *app) alertsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "alerts",
		Short: "Choose how you learn of what needs you",
		Long: `Show the command that runs when a request enters your queue, a message reaches you,
or an agent or a task is stuck.
It is a desktop notification by default, and holds for all your workspaces.`,
		Example: "  coord alerts test\n  coord alerts set -- sh -c 'mail -s \"$COORD_ALERT_TITLE\" me'",
		RunE: func(*cobra.Command, []string) error {
			settings, err := loadAlerts()
			if err != nil {
				return err
			}
			return a.printAlerts(settings)
		},
	}
	cmd.AddCommand(
		a.alertsSetCommand(),
		a.alertsPresetCommand("default", "Show a desktop notification for each alert", alert.Settings{}),
		a.alertsPresetCommand("off", "Run nothing for an alert", alert.Settings{Off: true}),
		a.alertsTestCommand(),
	)
	return cmd
}

func (a *app) alertsSetCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "set -- COMMAND [ARG...]",
		Short: "Run a command for each alert",
		Long: `Run a command for each alert. It gets the text on stdin, and in COORD_ALERT_TITLE,
COORD_ALERT_BODY, COORD_ALERT_KIND, COORD_ALERT_ID and COORD_ALERT_WORKSPACE.`,
		Example: `  coord alerts set -- sh -c 'cat >> ~/coord-alerts.txt'`,
		Args:    cobra.MinimumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			program, err := absoluteProgram(args[0])
			if err != nil {
				return fmt.Errorf("%w; give a program and its arguments as separate words, or use sh -c", err)
			}
			command := append([]string{program}, args[1:]...)
			return a.saveAlerts(alert.Settings{Command: command, Path: os.Getenv("PATH")})
		},
	}
}

// absoluteProgram finds a program as this shell would. The daemon, which runs it later,
// may have another PATH and working folder.
func absoluteProgram(name string) (string, error) {
	program, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(program)
}

// alertsPresetCommand returns a command that saves a fixed choice of settings.
func (a *app) alertsPresetCommand(name, short string, settings alert.Settings) *cobra.Command {
	return &cobra.Command{
		Use:     name,
		Short:   short,
		Example: "  coord alerts " + name,
		RunE:    func(*cobra.Command, []string) error { return a.saveAlerts(settings) },
	}
}

func (a *app) alertsTestCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "test",
		Short:   "Raise an alert now, to see that it arrives",
		Example: "  coord alerts test",
		RunE: func(cmd *cobra.Command, _ []string) error {
			home, err := workspace.Home()
			if err != nil {
				return err
			}
			settings, err := alert.Load(home)
			if err != nil {
				return err
			}
			if settings.Off {
				return errors.New(`alerts are off; turn them on with "coord alerts default" or "coord alerts set"`)
			}

			notice := alert.Notification{
				Kind:  "test",
				Title: "A test of coord's alerts",
				Body:  "Requests for approval will look like this.",
			}
			if err := alert.Deliver(cmd.Context(), home, notice); err != nil {
				return err
			}
			return a.print(map[string]bool{"ok": true}, func() { a.out.Printf("The alert command succeeded.\n") })
		},
	}
}

func loadAlerts() (alert.Settings, error) {
	home, err := workspace.Home()
	if err != nil {
		return alert.Settings{}, err
	}
	return alert.Load(home)
}

// saveAlerts saves the settings for all workspaces, and prints them.
func (a *app) saveAlerts(settings alert.Settings) error {
	home, err := workspace.Home()
	if err != nil {
		return err
	}
	if err := settings.Save(home); err != nil {
		return err
	}
	return a.printAlerts(settings)
}

func (a *app) printAlerts(s alert.Settings) error {
	s.Command = nonNil(s.Command)
	return a.print(s, func() {
		switch {
		case s.Off:
			a.out.Printf("Alerts are off.\n")
		case len(s.Command) == 0:
			a.out.Printf("An alert shows a desktop notification.\n")
		default:
			a.out.Printf("An alert runs %s.\n", fmt.Sprintf("%q", s.Command))
		}
	})
}
