package cli

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/precommit"
	"github.com/agentcoord/coord/internal/repopath"
	"github.com/agentcoord/coord/internal/screen"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) reservationsCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "check [FILE...]",
		Short:   "Exit with 1 if another agent holds one of the files, by default the staged ones",
		Example: "  coord reservations check api/paging.go",
		Args:    cobra.ArbitraryArgs,
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			files, err := filesToCheck(ctx, c.Checkout(), args)
			if err != nil {
				return err
			}
			resp, err := c.Reservations().CheckEdit(ctx, &coordv1.CheckEditRequest{Paths: files, Repository: repopath.Repository(c.Checkout())})
			if err != nil {
				return err
			}
			err = a.print(resp, func() {
				if resp.GetExplanation() != "" {
					a.errOut.Printf("%s %s\n", screen.Yellow.Of("coord:"), resp.GetExplanation())
				}
			})
			if err == nil && resp.GetDenied() {
				return exitFailed
			}
			return err
		}),
	}
}

func filesToCheck(ctx context.Context, checkout string, args []string) (files []string, _ error) {
	if len(args) == 0 {
		// A rename changes its old path too.
		staged, err := git(ctx, checkout, "diff", "--cached", "--name-only", "--no-renames", "-z")
		return strings.FieldsFunc(strings.ToValidUTF8(staged, "\uFFFD"), func(r rune) bool { return r == 0 }), err
	}
	dir, err := os.Getwd()
	for _, arg := range args {
		if file, inside := repopath.File(checkout, dir, arg); inside {
			files = append(files, file)
		}
	}
	return files, err
}

func (a *app) reservationsHookCommand() *cobra.Command {
	var undo bool
	cmd := &cobra.Command{
		Use:     "hook",
		Short:   "Have git refuse a commit of files that another agent holds",
		Long:    "Add \"coord reservations check\" to this repository's pre-commit hook. Your own hook still runs.",
		Example: "  coord reservations hook\n  coord reservations hook --undo",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			hooks, err := git(ctx, c.Checkout(), "rev-parse", "--path-format=absolute", "--git-path", "hooks")
			if err != nil {
				return err
			}
			path := strings.TrimSuffix(hooks, "\n") + "/pre-commit"
			said, err := a.changeHook(path, undo)
			if err != nil {
				return err
			}
			return a.print(map[string]any{"path": path, "installed": !undo}, func() { a.out.Printf("%s %s.\n", path, said) })
		}),
	}
	cmd.Flags().BoolVar(&undo, "undo", false, "take the check out again")
	return cmd
}

func (a *app) changeHook(path string, undo bool) (said string, _ error) {
	if undo {
		if removed, err := precommit.Remove(path); !removed {
			return "had no check of reservations", err
		}
		return "no longer checks reservations", nil
	}
	ws, err := a.workspace()
	if err != nil {
		return "", err
	}
	return "checks reservations", precommit.Install(path, a.options().Program, "--home", ws.Home, "reservations", "check")
}

// git keeps the user's environment, which in a hook names the index being committed.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		reason, _, _ := strings.Cut(stderr.String(), "\n")
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, reason)
	}
	return string(out), nil
}
