package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/torture/internal/check"
	"github.com/agentcoord/coord/torture/internal/rig"
)

const (
	// maxTries is how often the person runs a command before the run fails.
	maxTries = 30
	// triesUnderFire is how many of those meet new faults. On a long history a command
	// takes longer than a daemon lives, so the faults then wait for it.
	triesUnderFire = 2
	// commandTimeout is how long one try can take before the run fails.
	commandTimeout = 10 * time.Minute
)

// A command is one that the person runs.
type command struct {
	op      check.Op
	machine *testenv.Machine
	args    []string
	// store is the one that the command changes.
	store *sql.DB
	// output, if set, is the file for what it prints.
	output string
	// carries is how many of the visitor's messages it brings.
	carries int
	// alreadyDone, if set, is in the error that says that an earlier try has done the work.
	alreadyDone string
}

func interruptionKind(op check.Op) string { return fmt.Sprintf("kills during %q", op) }

// complete runs a command until it has worked. Once it is known how long such a command
// takes, the first try is mostly interrupted.
func (p *person) complete(ctx context.Context, c command) error {
	interrupt := p.took[c.op] > 0 && (p.rand.IntN(4) > 0 || !p.interrupted[c.op])
	for try := 1; ; try++ {
		if try == triesUnderFire+1 {
			p.calm.Lock()
			defer p.calm.Unlock()
		}
		call, err := p.try(ctx, c, interrupt && try == 1)
		if err != nil {
			return fmt.Errorf("%s: %w", c.op, err)
		}
		if call.Outcome == check.Done || call.Outcome == check.Refused {
			return nil
		}
		if try == maxTries {
			return fmt.Errorf("%s has failed %d times, at last with: %s", c.op, try, call.Text)
		}
		if err := retry.Sleep(ctx, time.Duration(try)*100*time.Millisecond); err != nil {
			return err
		}
	}
}

// try runs a command once, and records it with a census of the store.
func (p *person) try(ctx context.Context, c command, interrupt bool) (*check.Call, error) {
	call := &check.Call{Agent: "the person", Op: c.op, Carries: c.carries, Start: p.crowd.Now()}
	job, err := p.rig.Type(c.machine, c.args...)
	if err != nil {
		return nil, err
	}
	if interrupt {
		p.interrupt(ctx, c, job)
	}
	if !pollFor(ctx, commandTimeout, func() bool { return hasEnded(job) }) {
		return nil, cmp.Or(ctx.Err(), fmt.Errorf("it has not ended within %s", commandTimeout))
	}
	call.End = p.crowd.Now()
	call.Text = job.Stderr()
	call.Outcome = c.outcome(job)
	p.calls = append(p.calls, call)

	if call.Outcome == check.Done && !interrupt {
		p.took[c.op] = call.End - call.Start
	}
	if call.Outcome == check.Done && c.output != "" {
		if err := job.SaveStdout(c.output); err != nil {
			return nil, err
		}
	}
	call.Census, err = p.takeCensus(ctx)
	return call, err
}

func hasEnded(job *rig.Job) bool {
	_, ended := job.Status()
	return ended
}

// outcome says how a try has ended.
func (c command) outcome(job *rig.Job) check.Outcome {
	status, _ := job.Status()
	switch {
	case status == 0:
		return check.Done
	case status > 128:
		return check.Unanswered
	case c.alreadyDone != "" && strings.Contains(job.Stderr(), c.alreadyDone):
		return check.Refused
	}
	return check.Failed
}

// interrupt kills a command or what serves it, unless the command ends first. It does so
// after a random part of the usual time, or as soon as the store is seen half way through the work.
func (p *person) interrupt(ctx context.Context, c command, job *rig.Job) {
	delay := time.Duration(p.rand.Int64N(int64(p.took[c.op])))
	victims := p.rand.IntN(4)
	pollFor(ctx, delay, func() bool {
		busy, _ := check.IsBusy(ctx, c.store) // A store that cannot be read is not seen to be busy.
		return busy || hasEnded(job)
	})
	pid, started := job.PID()
	if !started {
		return
	}
	if hasEnded(job) {
		p.took[c.op] = max(delay, 20*time.Millisecond) // The next try is interrupted sooner.
		return
	}

	end := p.beginFault(interruptionKind(c.op))
	defer end()
	p.interrupted[c.op] = true
	if victims <= 1 {
		killAll([]int{pid})
	}
	switch {
	case victims == 3 && p.Hub:
		killAll(p.rig.Find(rig.Replica))
	case victims >= 1:
		killAll(p.rig.FindOn(c.machine, rig.Daemon))
	}
}

func killAll(pids []int) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL) // It may just have ended.
	}
}
