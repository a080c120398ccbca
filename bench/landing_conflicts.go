package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/testenv"
)

const (
	// editEvent is what Claude Code gives a hook after it has written a file.
	editEvent = `{"hook_event_name":"PostToolUse","session_id":%q,"cwd":%q,"tool_name":"Write","tool_input":{"file_path":%q}}`
	// readEvent is the same for a tool that changes nothing.
	readEvent = `{"hook_event_name":"PostToolUse","session_id":%q,"cwd":%q,"tool_name":"Read","tool_input":{}}`
	// quietPeriod is how long a fleet with nothing to do is watched.
	quietPeriod = 10 * time.Second
)

// benchConflicts measures how soon agents hear of a conflict, as the fleet grows, and then what
// that fleet costs while it is quiet.
func (r *repository) benchConflicts(ctx context.Context) error {
	few, err := r.measureConflicts(ctx, 10)
	if err != nil {
		return err
	}
	reportAtMost("an edit to its conflict told, 10 worktrees of "+r.label, few, 1000, "ms")

	many, err := r.measureConflicts(ctx, 30)
	if err != nil {
		return err
	}
	reportAtMost("the same with 30 worktrees, against 10", many/few, 3, "times")
	return r.benchQuietFleet(ctx)
}

// measureConflicts returns the median time, in milliseconds, from the hook of an edit that clashes
// with another agent's until a hook of that other agent tells it so. Every agent has changes of its own.
func (r *repository) measureConflicts(ctx context.Context, agents int) (float64, error) {
	if err := r.growFleet(ctx, agents); err != nil {
		return 0, err
	}
	for _, agent := range r.agents {
		if err := r.edit(ctx, agent, "own-"+agent.Name); err != nil {
			return 0, err
		}
	}

	var times samples
	for i := range r.bench.scale(15) {
		first := r.agents[i%agents]
		second := r.agents[(i+1)%agents]
		file := fmt.Sprintf("clash-%d-%d.txt", agents, i)
		if err := r.edit(ctx, first, file); err != nil {
			return 0, err
		}
		// This returns once all earlier edits have been looked at.
		if err := r.Coord(ctx, "conflicts"); err != nil {
			return 0, err
		}

		err := times.add(func() error {
			if err := r.edit(ctx, second, file); err != nil {
				return err
			}
			return r.awaitNotice(ctx, first, file)
		})
		if err != nil {
			return 0, err
		}
	}
	return times.median(), nil
}

// edit writes a file with a text that only this agent would write, and reports that as its editor would.
func (r *repository) edit(ctx context.Context, agent fleetAgent, file string) error {
	path := filepath.Join(agent.Worktree, file)
	if err := os.WriteFile(path, []byte(agent.Name+"\n"), 0o600); err != nil {
		return err
	}
	_, err := r.hook(ctx, agent, fmt.Sprintf(editEvent, agent.Name, agent.Worktree, path))
	return err
}

// awaitNotice fires an agent's hook until its reply names a file.
func (r *repository) awaitNotice(ctx context.Context, agent fleetAgent, file string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for {
		reply, err := r.hook(ctx, agent, fmt.Sprintf(readEvent, agent.Name, agent.Worktree))
		if err != nil {
			return fmt.Errorf("%s was not told of %s: %w", agent.Name, file, err)
		}
		if strings.Contains(reply, file) {
			return nil
		}
		time.Sleep(settleTime)
	}
}

func (r *repository) hook(ctx context.Context, agent fleetAgent, event string) (reply string, _ error) {
	cmd := r.Command(ctx, r.Bin, "hook", "claude", "--as", agent.Name, "--verbose")
	cmd.Dir = agent.Worktree
	cmd.Stdin = strings.NewReader(event)
	out, err := testenv.Output(cmd)
	return string(out), err
}

func (r *repository) benchQuietFleet(ctx context.Context) error {
	pid, err := r.DaemonPID(ctx)
	if err != nil {
		return err
	}
	time.Sleep(quietPeriod) // What the last edits have set off ends meanwhile.

	before, err := cpuTime(ctx, pid)
	if err != nil {
		return err
	}
	time.Sleep(quietPeriod)
	after, err := cpuTime(ctx, pid)
	if err != nil {
		return err
	}
	share := 100 * float64(after-before) / float64(quietPeriod)
	reportAtMost(fmt.Sprintf("the daemon of %d quiet agents, %s", len(r.agents), r.label), share, 0.1, "% of a core")
	return nil
}
