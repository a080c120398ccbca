// Command bench measures the built binary against coord's targets and prints a
// Markdown table. The measures come in groups, and each group starts in the file
// of its name.
//
//	go run ./bench [-only regexp] [-quick] [-soak 20m] [-bin PATH] [-peer CMD] [-beads PATH]
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// group is a set of measures that share their set-up.
type group struct {
	name string
	run  func(context.Context, *bench) error
}

// groups returns every group, in the order of the table's rows.
func groups() []group {
	return []group{
		{"daemon", benchDaemon},
		{"context", benchContext},
		{"lint", benchLint},
		{"servers", benchServers},
		{"bridge", benchBridge},
		{"hook", benchHook},
		{"bus", benchBus},
		{"crowd", benchCrowd},
		{"history", benchHistory},
		{"hub", benchHub},
		{"upkeep", benchUpkeep},
		{"page", benchPage},
		{"tasks", benchTasks},
		{"reservations", benchReservations},
		{"fleet", benchFleet},
		{"landing", benchLanding},
		{"pool", benchPool},
		{"tokens", benchTokens},
	}
}

// bench holds the options of one run, and what the running group has to clean up.
type bench struct {
	bin   string   // bin is the path of the coord binary.
	peer  []string // peer is the command line of another MCP server to compare with, if any.
	beads string   // beads is the path of the bd binary to compare tasks with, if any.
	quick bool
	// soak is how long the page stays open under traffic, or 0 to leave that measure out.
	soak time.Duration

	cleanups []func()
}

func main() {
	b := new(bench)
	only := flag.String("only", "", "run the groups whose name matches `regexp`")
	peer := flag.String("peer", "", "also measure the MCP server that `command` starts, where a group can")
	flag.StringVar(&b.bin, "bin", "", "measure this coord `binary` instead of building one")
	flag.StringVar(&b.beads, "beads", "", "also measure this `bd` binary beside tasks, of a release that stores in SQLite")
	flag.BoolVar(&b.quick, "quick", false, "take few samples, to see that the measures work")
	flag.DurationVar(&b.soak, "soak", 0, "also leave the page open under traffic for this `long`, such as 20m, and measure its growth")
	role := flag.String("play", "", "play this `role` in the floor; the bench passes it to itself")
	flag.Parse()
	b.peer = strings.Fields(*peer)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var err error
	if *role != "" {
		err = play(ctx, *role)
	} else {
		err = b.run(ctx, *only)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run measures the groups whose names match only. A group that fails does not
// stop the others.
func (b *bench) run(ctx context.Context, only string) error {
	chosen, err := selectGroups(only)
	if err != nil {
		return err
	}
	if err := b.build(ctx); err != nil {
		return err
	}

	fmt.Printf("%s/%s, %d CPUs, %s\n\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), runtime.Version())
	fmt.Println("| measure | figure | target | |\n|---|---|---|---|")
	var errs []error
	for _, g := range chosen {
		if err := g.run(ctx, b); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", g.name, err))
		}
		b.runCleanups()
	}
	return errors.Join(errs...)
}

// selectGroups returns the groups whose names match a regular expression.
func selectGroups(only string) ([]group, error) {
	pattern, err := regexp.Compile(only)
	if err != nil {
		return nil, fmt.Errorf("-only: %w", err)
	}
	chosen := slices.DeleteFunc(groups(), func(g group) bool { return !pattern.MatchString(g.name) })
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no group matches %q", only)
	}
	return chosen, nil
}

// build installs the binary as users do, unless one was given.
func (b *bench) build(ctx context.Context) (err error) {
	if b.bin == "" {
		install := exec.CommandContext(ctx, "make", "install", "PREFIX=.cache/bench")
		if out, err := install.CombinedOutput(); err != nil {
			return fmt.Errorf("make install, in the top folder: %w\n%s", err, out)
		}
		b.bin = filepath.Join(".cache", "bench", "bin", "coord")
	}
	b.bin, err = filepath.Abs(b.bin)
	return err
}

// addCleanup has fn called when the running group ends.
func (b *bench) addCleanup(fn func()) { b.cleanups = append(b.cleanups, fn) }

// runCleanups calls the cleanups, the last added first, and forgets them.
func (b *bench) runCleanups() {
	for _, cleanup := range slices.Backward(b.cleanups) {
		cleanup()
	}
	b.cleanups = nil
}

// scale returns n. Under -quick it returns a fiftieth of n, but no less than two
// unless n itself is less.
func (b *bench) scale(n int) int {
	if b.quick {
		return max(n/50, min(n, 2))
	}
	return n
}
