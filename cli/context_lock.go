package cli

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentcontext/lockfile"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/git"
)

func (a *app) contextPinCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pin",
		Short: "Write coord.lock",
		Long: `Write the hashes of the context that comes with this checkout to coord.lock. Commit it,
and "coord context check" fails on any change that was not pinned again.`,
		Example: "  coord context pin && git add coord.lock",
		RunE: a.withRepo(func(cmd *cobra.Command, repo git.Repo) error {
			snap, err := lockfile.Pin(cmd.Context(), repo)
			if err != nil {
				return err
			}
			a.warn(snap.Error)

			result := map[string]any{
				"path":           filepath.Join(repo.Root, lockfile.Name),
				"workspace_hash": snap.WorkspaceHash,
				"pinned":         len(snap.Resources),
			}
			return a.print(result, func() {
				a.out.Printf("Pinned %s in %s (workspace hash %s).\n",
					plural(len(snap.Resources), "resource"), lockfile.Name, snapshot.ShortHash(snap.WorkspaceHash))
			})
		}),
	}
}

func (a *app) contextCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Fail if the context differs from coord.lock",
		Long: `Exit 1 with the difference if the context is not the one in coord.lock. It is made
for CI: it starts no daemon, runs no server and writes nothing.`,
		Example: "  coord context check",
		RunE: a.withRepo(func(cmd *cobra.Command, repo git.Repo) error {
			diff, err := lockfile.Check(cmd.Context(), repo)
			if err != nil {
				return err
			}
			a.warn(diff.To.Error)

			result := map[string]any{
				"ok":             diff.Passes,
				"workspace_hash": diff.To.WorkspaceHash,
				"pinned_hash":    diff.From.WorkspaceHash,
				"changes":        messagesJSON(diff.Changes),
			}
			err = a.print(result, func() {
				if len(diff.Changes) == 0 {
					hash := snapshot.ShortHash(diff.To.WorkspaceHash)
					a.out.Printf("The context matches %s (workspace hash %s).\n", lockfile.Name, hash)
					return
				}
				a.printChanges(diff.Changes, 0)
				if diff.Passes {
					a.out.Printf("\nNone of this counts against %s. Run \"coord context pin\" to record it.\n", lockfile.Name)
					return
				}
				a.out.Printf("\nThe context differs from %s. If that is intended, run \"coord context pin\".\n",
					lockfile.Name)
			})
			if err == nil && !diff.Passes {
				return exitFailed
			}
			return err
		}),
	}
}

// withRepo returns a RunE that calls run with the checkout, for a command that works on
// its files without a daemon.
func (a *app) withRepo(run func(*cobra.Command, git.Repo) error) runFunc {
	return func(cmd *cobra.Command, _ []string) error {
		ws, err := a.workspace()
		if err != nil {
			return err
		}
		home, _ := os.UserHomeDir() // Without a home folder, the user has no ignore rules of their own.
		return run(cmd, git.Repo{Root: ws.Checkout, Home: home})
	}
}
