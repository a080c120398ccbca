package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/agentcoord/coord/internal/testenv"
)

// benchLanding measures what a fleet does with code, on a repository of two sizes.
func benchLanding(ctx context.Context, b *bench) error {
	for _, files := range []int{5_000, 50_000} {
		if err := benchRepository(ctx, b, b.scale(files)); err != nil {
			return err
		}
		b.runCleanups()
	}
	return nil
}

func benchRepository(ctx context.Context, b *bench, files int) error {
	m, err := b.newMachine(ctx)
	if err != nil {
		return err
	}
	if err := fillRepository(ctx, m, files, 0); err != nil {
		return err
	}
	// Packed objects are what a clone has. Git must not pack more in the middle of a measure.
	if err := m.git(ctx, m.Dir, []string{"config", "gc.auto", "0"}, []string{"gc", "--quiet"}); err != nil {
		return err
	}

	r := &repository{machine: m, bench: b, label: fmt.Sprintf("%d files", files)}
	if err := r.benchCompleteAndLand(ctx); err != nil {
		return err
	}
	return r.benchConflicts(ctx)
}

// A repository is a machine with a filled repository, and a fleet that grows.
type repository struct {
	*machine

	bench  *bench
	label  string
	agents []fleetAgent
}

type fleetAgent struct {
	Name     string
	Worktree string
}

// growFleet creates agents, which wait for work, until there are that many.
func (r *repository) growFleet(ctx context.Context, size int) error {
	for len(r.agents) < size {
		name := fmt.Sprint("a", len(r.agents))
		r.bench.addCleanup(func() { _ = r.Coord(context.WithoutCancel(ctx), "fleet", "stop", name) })
		var created struct{ Agent fleetAgent }
		if err := r.JSON(ctx, &created, "fleet", "create", name, "--", "cat"); err != nil {
			return err
		}
		r.agents = append(r.agents, created.Agent)
	}
	return nil
}

// benchCompleteAndLand takes one new file from a worktree to main, with coord and with plain git
// in turns. The repository has no check.
func (r *repository) benchCompleteAndLand(ctx context.Context) error {
	if err := r.growFleet(ctx, 1); err != nil {
		return err
	}
	plainTree := filepath.Join(r.Home, "plain")
	if err := r.git(ctx, r.Dir, []string{"worktree", "add", "--quiet", "-b", "plain", plainTree}); err != nil {
		return err
	}

	var ours, plain landingTimes
	for i := range r.bench.scale(20) {
		if err := r.landWithCoord(ctx, fmt.Sprint("ours", i), &ours); err != nil {
			return err
		}
		if err := r.landWithGit(ctx, plainTree, fmt.Sprint("plain", i), &plain); err != nil {
			return err
		}
	}

	reportValue("`git add -A` and `git commit`, "+r.label, plain.complete.median(), "ms")
	reportAtMost("`coord task done`, against that", ours.complete.median()/plain.complete.median(), 2, "times")
	reportValue("`git merge --squash` and `git commit`, "+r.label, plain.land.median(), "ms")
	reportAtMost("`coord land`, against that", ours.land.median()/plain.land.median(), 2, "times")
	return nil
}

type landingTimes struct {
	complete samples
	land     samples
}

func (r *repository) landWithCoord(ctx context.Context, file string, times *landingTimes) error {
	agent := r.agents[0]
	var task struct{ ID string }
	if err := r.JSON(ctx, &task, "task", "send", "anyone", "Add "+file); err != nil {
		return err
	}
	if err := r.Coord(ctx, "--as", agent.Name, "task", "claim", task.ID); err != nil {
		return err
	}
	if err := writeAndSettle(filepath.Join(agent.Worktree, file)); err != nil {
		return err
	}

	err := times.complete.add(func() error { return r.Coord(ctx, "--as", agent.Name, "task", "done", task.ID) })
	if err != nil {
		return err
	}
	time.Sleep(settleTime)
	if err := times.land.add(func() error { return r.Coord(ctx, "land", task.ID) }); err != nil {
		return err
	}
	_, err = os.Stat(filepath.Join(r.Dir, file))
	return err
}

func (r *repository) landWithGit(ctx context.Context, worktree, file string, times *landingTimes) error {
	if err := r.git(ctx, worktree, []string{"reset", "--quiet", "--hard", "main"}); err != nil {
		return err
	}
	if err := writeAndSettle(filepath.Join(worktree, file)); err != nil {
		return err
	}

	commit := []string{"commit", "--quiet", "--message", "Add " + file}
	err := times.complete.add(func() error { return r.git(ctx, worktree, []string{"add", "-A"}, commit) })
	if err != nil {
		return err
	}
	time.Sleep(settleTime)
	return times.land.add(func() error { return r.git(ctx, r.Dir, []string{"merge", "--squash", "plain"}, commit) })
}

// writeAndSettle makes a file, and lets whatever the steps before it have set off come to an end.
func writeAndSettle(path string) error {
	err := os.WriteFile(path, []byte(path+"\n"), 0o600)
	time.Sleep(10 * settleTime)
	return err
}

// git runs git commands in a checkout, one after the other.
func (m *machine) git(ctx context.Context, dir string, commands ...[]string) error {
	for _, args := range commands {
		cmd := m.Command(ctx, "git", args...)
		cmd.Dir = dir
		if _, err := testenv.Output(cmd); err != nil {
			return err
		}
	}
	return nil
}
