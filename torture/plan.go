package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentcoord/coord/torture/internal/rig"
)

// A plan is one run. The process that builds coord hands it to a copy of itself,
// which carries it out in namespaces of its own.
type plan struct {
	rig.Options

	Name  string
	Seed  uint64
	Kills int
	// Soak, if set, is how long the run lasts. It then has no faults.
	Soak time.Duration
	// Evidence, if set, is the folder for the journal, rows and logs of a run that fails.
	Evidence string
}

func (p plan) named(name string) plan {
	p.Name, p.Hub, p.Evidence = name, strings.HasSuffix(name, "hub"), filepath.Join(".cache", "torture", name)
	if p.Fillable = !strings.HasPrefix(name, "soak"); p.Fillable {
		p.Soak = 0
	}
	if name == "plants" {
		p.Kills, p.Evidence = plantKills, ""
	}
	return p
}

// isolate has the plan carried out, by [serve].
func (p plan) isolate(ctx context.Context) (_ *report, err error) {
	// Not TMPDIR: a socket's path is short, and PostgreSQL's account must reach the disk.
	if p.Dir, err = os.MkdirTemp("/tmp", "coord-torture"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(p.Dir)
	self, selfErr := os.Executable()
	text, err := json.Marshal(p)
	if err := errors.Join(selfErr, err, os.Chmod(p.Dir, 0o711)); err != nil {
		return nil, err
	}
	cmd, err := rig.Isolated(ctx, self, "-inside", string(text))
	if err != nil {
		return nil, err
	}
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.Cancel, cmd.WaitDelay = &out, os.Stderr, lifeline.Close, time.Minute
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("%w; %s", err, rig.Needs)
	}
	if err := cmd.Wait(); err != nil {
		return nil, fmt.Errorf("the run did not reach its end: %w", err)
	}
	r := new(report)
	return r, json.Unmarshal(out.Bytes(), r)
}

// serve carries out a plan and prints its report. It stops early if its input
// ends, as that does however the process outside does.
func serve(ctx context.Context, text string) error {
	var p plan
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	r, err := p.carryOut(ctx)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(r)
}
