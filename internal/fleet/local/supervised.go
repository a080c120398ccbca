package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// A SupervisedAgent is an agent of the fleet as its supervisor's folder shows it. That needs
// neither a daemon nor the store, so it also works for a workspace whose repository is gone.
type SupervisedAgent struct {
	Name string
	// Worktree is empty if its supervisor has not said where it works.
	Worktree string

	supervisorDir string
	repositories  []string // the repositories of its workspace
}

// supervisorRoot holds a folder for each agent that was launched and not deleted.
func supervisorRoot(ws *workspace.Workspace) string { return filepath.Join(ws.Dir(), "fleet") }

// SupervisedAgents lists the agents of a workspace's fleet.
func SupervisedAgents(ws *workspace.Workspace) ([]SupervisedAgent, error) {
	entries, err := os.ReadDir(supervisorRoot(ws))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	repositories, _ := ws.Repositories()

	var agents []SupervisedAgent
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		dir := filepath.Join(supervisorRoot(ws), entry.Name())
		agents = append(agents, SupervisedAgent{
			Name:          entry.Name(),
			Worktree:      topOfWorktree(supervisor.ReadState(dir).Dir),
			supervisorDir: dir,
			repositories:  repositories,
		})
	}
	return agents, nil
}

// topOfWorktree returns the worktree that holds the folder in which a command started or, if that
// cannot be found, the folder itself. It needs no repository.
func topOfWorktree(dir string) string {
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if info, err := os.Lstat(filepath.Join(top, ".git")); err == nil && !info.IsDir() {
			return top
		}
	}
	return dir
}

// MayWorkIn reports whether the agent's worktree may be one of repository. It is false only if
// the worktree is known to belong to another of the workspace's repositories.
func (a SupervisedAgent) MayWorkIn(repository string) bool {
	own := workspace.RepositoryOf(a.Worktree)
	return a.Worktree == "" || own == repository || !slices.Contains(a.repositories, own)
}

// Stop ends the agent's processes, and leaves its worktree as it is.
func (a SupervisedAgent) Stop(ctx context.Context) error {
	return supervisor.Stop(ctx, a.supervisorDir)
}
