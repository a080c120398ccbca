package main

// This file has the runs of a fleet. See docs/torture-fleet.md.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/torture/internal/build"
	"github.com/agentcoord/coord/torture/internal/check/landcheck"
	"github.com/agentcoord/coord/torture/internal/night"
	"github.com/agentcoord/coord/torture/internal/rig"
)

// runFleet runs a fleet with no planted fault, so every guarantee must hold.
func runFleet(ctx context.Context, p plan) error {
	r, err := buildAndRunFleet(ctx, p)
	if err != nil {
		return err
	}
	r.print(p)
	return r.failure(p)
}

// runFleetPlants runs a fleet with each planted fault, which must break its own guarantee and no other.
func runFleetPlants(ctx context.Context, p plan) (failures error) {
	fmt.Printf("\n## %s, seed %d\n\n", p.Name, p.Seed)
	fmt.Print("| planted fault | breaks | violations | the first |\n|---|---|---|---|\n")
	for i, plant := range build.FleetPlants() {
		// The evidence stays if the checker names anything else, which can be a fault of coord's own.
		p.Evidence = filepath.Join(".cache", "torture", fmt.Sprint(p.Name, "-", i+1))
		r, err := buildAndRunFleet(ctx, p, plant.Edit)
		if err != nil {
			return err
		}

		broken := landcheck.Broken(r.Violations)
		if !slices.Equal(broken, []landcheck.Guarantee{plant.Breaks}) {
			err := fmt.Errorf("when %s, the checker names %q and not just %q; see %s",
				plant.Fault, broken, plant.Breaks, p.Evidence)
			failures = errors.Join(failures, err, errors.Join(r.violationErrors()...))
			continue
		}
		fmt.Printf("| %s | %s | %d | %s |\n", plant.Fault, broken[0], len(r.Violations), r.Violations[0].What)
		if err := os.RemoveAll(p.Evidence); err != nil {
			return err
		}
	}
	return failures
}

func buildAndRunFleet(ctx context.Context, p plan, edits ...build.Edit) (*fleetReport, error) {
	if err := build.Editor(ctx, p.Bin); err != nil {
		return nil, err
	}
	if err := build.Coord(ctx, p.Bin, edits...); err != nil {
		return nil, err
	}
	return runIsolated[fleetReport](ctx, p)
}

// executeFleet sets up the rig, has a fleet work on its first machine, and checks the outcome.
func (p plan) executeFleet(ctx context.Context) (_ *fleetReport, err error) {
	r, err := rig.Start(ctx, p.Options)
	if err != nil {
		return nil, err
	}
	defer func() {
		closeErr := r.Close()
		err = errors.Join(err, closeErr)
	}()

	store, err := r.OpenStore()
	if err != nil {
		return nil, err
	}
	defer store.Close()
	store.SetMaxIdleConns(0) // An idle connection would spare the next daemon its recovery.

	n := night.New(night.Options{Machine: r.Machines[0], Store: store, Hub: p.Hub, Seed: p.Seed, Kills: p.Kills})
	logs := append(r.Logs(), n.LogPath())
	result, err := judgeNight(ctx, n, logs)
	if err != nil || result.failure(p) != nil {
		saveErr := p.saveFleetEvidence(context.WithoutCancel(ctx), n, logs)
		err = errors.Join(err, saveErr)
	}
	return result, err
}

// judgeNight runs a night, and checks it.
func judgeNight(ctx context.Context, n *night.Night, logs []string) (*fleetReport, error) {
	began := time.Now()
	if err := n.Run(ctx); err != nil {
		return nil, err
	}
	result := &fleetReport{Worked: time.Since(began)}

	journal, err := n.Journal()
	if err != nil {
		return nil, err
	}
	tasks, err := landcheck.LoadTasks(ctx, n.Store)
	if err != nil {
		return nil, err
	}
	result.Counts, result.Missed = n.Counts(tasks)
	for _, path := range logs {
		log, _ := os.ReadFile(path) // The log may just have been rotated.
		result.Panics = append(result.Panics, panicLine.FindAllString(string(log), 3)...)
	}
	result.Violations, err = landcheck.Judge(ctx, journal, tasks, n.Repository)
	return result, err
}

// saveFleetEvidence copies the tasks, the logs, and the machine with its repository and worktrees, off
// the run's disk. It saves as much as it can.
func (p plan) saveFleetEvidence(ctx context.Context, n *night.Night, logs []string) error {
	dir, err := filepath.Abs(p.Evidence)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}

	tasks, loadErr := landcheck.LoadTasks(ctx, n.Store)
	writeErr := writeJSON(filepath.Join(dir, "tasks.json"), tasks)
	_, packErr := testenv.Output(n.Machine.Command(ctx, "tar", "-cf", filepath.Join(dir, "machine.tar"), "-C", "..", "."))
	errs := []error{loadErr, writeErr, packErr}
	for i, path := range logs {
		err := copyFile(filepath.Join(dir, fmt.Sprint(i, "-", filepath.Base(path))), path)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
