// Command torture has thirty agents use coord while it kills and pauses coord's
// processes, fills its disk, moves its clocks and cuts its network. Then it checks
// coord's guarantees. See docs/torture.md, and docs/torture-fleet.md for the runs of a fleet.
//
//	go run ./torture [-seed N] [-kills N] [-soak DURATION] [-plant TEXT] RUN...
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/agentcoord/coord/torture/internal/build"
	"github.com/agentcoord/coord/torture/internal/check"
)

// plantKills is the most kills in a run that has to find a planted fault.
const plantKills = 40

func main() {
	var p plan
	flag.Uint64Var(&p.Seed, "seed", rand.Uint64N(1e6), "choose steps and faults by this `number`; by default a random one")
	flag.IntVar(&p.Kills, "kills", 1000, "end a run after at least `N` kills")
	flag.DurationVar(&p.Soak, "soak", 20*time.Minute, "end a soak after this `time`")
	flag.StringVar(&p.Plant, "plant", "", "of the plants, run only those whose description has this `text`")
	inside := flag.String("inside", "", "carry out this `plan`; torture passes it to itself")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *inside != "" {
		err = runInside(ctx, *inside)
	} else {
		err = runAll(ctx, p, flag.Args())
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "torture:", err)
		os.Exit(1)
	}
}

// runAll executes the named runs in order. One that fails does not stop the others.
func runAll(ctx context.Context, p plan, names []string) error {
	if err := checkArguments(p, names); err != nil {
		return err
	}
	binDir, err := os.MkdirTemp("", "coord-torture-bin")
	if err != nil {
		return err
	}
	defer os.RemoveAll(binDir)
	p.Bin = binDir
	if err := build.Server(ctx, p.Bin); err != nil {
		return err
	}

	var errs []error
	for _, name := range names {
		run := runUnmodified
		switch name {
		case "plants":
			run = runPlants
		case "fleet", "fleet-hub":
			run = runFleet
		case "fleet-plants":
			run = runFleetPlants
		}
		if err := run(ctx, p.forRun(name)); err != nil {
			errs = append(errs, fmt.Errorf("%s, seed %d: %w", name, p.Seed, err))
		}
	}
	return errors.Join(errs...)
}

func checkArguments(p plan, names []string) error {
	runs := []string{"local", "hub", "plants", "soak", "soak-hub", "fleet", "fleet-hub", "fleet-plants"}
	isUnknown := func(name string) bool { return !slices.Contains(runs, name) }
	if len(names) == 0 || slices.ContainsFunc(names, isUnknown) {
		return fmt.Errorf("after the flags, name one or more of these runs: %s", strings.Join(runs, ", "))
	}
	if p.Kills < 1 || p.Soak < time.Minute {
		return errors.New("a run needs at least one kill, and a soak at least a minute")
	}
	return nil
}

// runUnmodified runs coord with no planted fault, so every guarantee must hold.
func runUnmodified(ctx context.Context, p plan) error {
	if err := build.Coord(ctx, p.Bin); err != nil {
		return err
	}
	r, err := runIsolated[report](ctx, p)
	if err != nil {
		return err
	}
	r.print(p)
	return r.failure(p)
}

// runPlants runs coord with each planted fault, which must break its own
// guarantee and no other.
func runPlants(ctx context.Context, p plan) (failures error) {
	plants := slices.DeleteFunc(build.Plants(), func(plant build.Plant) bool { return !strings.Contains(plant.Fault, p.Plant) })
	if len(plants) == 0 {
		return fmt.Errorf("no plant has %q in its description; see torture/internal/build/plants.go", p.Plant)
	}
	fmt.Printf("\n## plants, seed %d\n\n", p.Seed)
	fmt.Print("| planted fault | breaks | violations | the first |\n|---|---|---|---|\n")
	for _, plant := range plants {
		p.Hub = plant.Hub
		if err := build.Coord(ctx, p.Bin, plant.Edit); err != nil {
			return err
		}
		r, err := runIsolated[report](ctx, p)
		if err != nil {
			return err
		}

		broken := r.Broken()
		if !slices.Equal(broken, []check.Guarantee{plant.Breaks}) {
			err := fmt.Errorf("when %s, the checker names %v and not just %s", plant.Fault, broken, plant.Breaks)
			failures = errors.Join(failures, err, errors.Join(r.violationErrors()...))
			continue
		}
		fmt.Printf("| %s | %s | %d | %s |\n", plant.Fault, broken[0], len(r.Violations), r.Violations[0].What)
	}
	return failures
}
