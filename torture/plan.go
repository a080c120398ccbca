package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentcoord/coord/torture/internal/rig"
)

// A plan describes one run. The process that builds coord hands it to a copy of
// itself, which executes it in Linux namespaces of its own.
type plan struct {
	rig.Options

	Name  string
	Seed  uint64
	Kills int
	// Soak, if set, is how long the run lasts. It then has no faults.
	Soak time.Duration
	// Plant is a text that picks plants by their description.
	Plant string
	// Evidence, if set, is the folder for the journal, rows and logs of a run that fails.
	Evidence string
}

// forRun returns the plan, which holds the flags, adjusted for the run of the given name.
func (p plan) forRun(name string) plan {
	p.Name = name
	p.Hub = strings.HasSuffix(name, "hub")
	p.Evidence = filepath.Join(".cache", "torture", name)

	isSoak := strings.HasPrefix(name, "soak")
	p.Fillable = !isSoak
	if !isSoak {
		p.Soak = 0
	}
	if strings.HasSuffix(name, "plants") {
		p.Kills = min(p.Kills, plantKills)
		p.Evidence = "" // These runs are meant to fail.
	}
	return p
}

// runIsolated has a copy of this program execute the plan (see [runInside]), and
// returns its report.
func runIsolated[Report any](ctx context.Context, p plan) (*Report, error) {
	// This is not under TMPDIR, because a socket's path must be short and
	// PostgreSQL's account must be able to reach the disk.
	dir, err := os.MkdirTemp("/tmp", "coord-torture")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if err := os.Chmod(dir, 0o711); err != nil {
		return nil, err
	}
	p.Dir = dir

	cmd, err := p.isolatedCommand(ctx)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	cmd.Stdout = &out
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("%w; %s", err, rig.Needs)
	}
	if err := cmd.Wait(); err != nil {
		return nil, fmt.Errorf("the run did not reach its end: %w", err)
	}

	result := new(Report)
	if err := json.Unmarshal(out.Bytes(), result); err != nil {
		return nil, err
	}
	return result, nil
}

// isolatedCommand returns the command that executes the plan. When ctx ends, its
// input is closed, and it has a minute to clean up.
func (p plan) isolatedCommand(ctx context.Context) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	planJSON, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	cmd, err := rig.Isolated(ctx, self, "-inside", string(planJSON))
	if err != nil {
		return nil, err
	}

	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	cmd.Cancel = stdin.Close
	cmd.WaitDelay = time.Minute
	return cmd, nil
}

// runInside executes a plan that is given as JSON, and prints its report as JSON.
// It stops early if its input ends, which happens however the parent process dies.
func runInside(ctx context.Context, planJSON string) error {
	var p plan
	if err := json.Unmarshal([]byte(planJSON), &p); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()

	var result any
	var err error
	if strings.HasPrefix(p.Name, "fleet") {
		result, err = p.executeFleet(ctx)
	} else {
		result, err = p.execute(ctx)
	}
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}
