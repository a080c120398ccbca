package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/internal/text/terminal"
	"github.com/agentcoord/coord/internal/ui/demo"
)

func (a *app) demoCommand() *cobra.Command {
	var ui, noOpen bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Watch three scripted agents work together",
		Long: `Play a hand-off, a conflict, an approval, a change of instructions, a failed
check and a landing, with scripted agents on real bridges. It needs no editor or
account, runs in a temporary workspace and home, and leaves nothing behind.`,
		Example: "  coord demo\n  coord demo --ui",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if noOpen && !ui {
				return usagef("--no-open needs --ui")
			}
			return a.runDemo(cmd.Context(), ui, noOpen)
		},
	}
	cmd.Flags().BoolVar(&ui, "ui", false, "show it on the live page, where you decide the approval")
	cmd.Flags().BoolVar(&noOpen, "no-open", false, "print the page's address without opening a browser")
	cmd.AddCommand(demoEditorCommand())
	return cmd
}

// demoPace is the pause between the demo's steps when a person is watching.
const demoPace = 600 * time.Millisecond

// runDemo plays the demo, on the live page too if ui is set.
func (a *app) runDemo(ctx context.Context, ui, noOpen bool) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	opts := demo.Options{Program: program, Show: a.demoStepPrinter()}
	if a.out.IsTerminal() {
		opts.Pace = demoPace
	}
	if ui {
		opts.Page = func(url string) error { return a.announcePage(ctx, url, noOpen) }
	}

	// A closed terminal or pipe must not end the process before the demo has cleaned up.
	demoCtx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGPIPE)
	defer stop()
	if err := demo.Run(demoCtx, opts); err != nil {
		return err
	}

	if ui || a.json {
		return nil
	}
	a.out.Printf("\nThe workspace is gone again. " +
		"`coord demo --ui` shows this on the page, and `coord init` wires your own editors.\n")
	return a.out.Err()
}

// demoEditorCommand returns the hidden command that the demo starts in the place of each
// agent's editor.
func demoEditorCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "editor",
		Hidden: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			program, err := os.Executable()
			if err != nil {
				return err
			}
			return demo.Editor(cmd.Context(), program)
		},
	}
}

// demoStepPrinter returns a function that prints each step of the demo, with a heading
// where a new scene begins.
func (a *app) demoStepPrinter() func(demo.Step) error {
	scene := ""
	return func(s demo.Step) error {
		return a.print(s, func() {
			if s.Scene != scene {
				if scene != "" {
					a.out.Printf("\n")
				}
				scene = s.Scene
				a.out.Printf("%s\n", terminal.Bold.Of(scene))
			}
			a.out.Printf("  %s %s\n", terminal.Cyan.Of(fmt.Sprintf("%-9s", s.Who)), s.Did)
			for line := range strings.Lines(s.Outcome) {
				a.out.Printf("%14s%s\n", "", terminal.Dim.Of(strings.TrimSuffix(line, "\n")))
			}
		})
	}
}
