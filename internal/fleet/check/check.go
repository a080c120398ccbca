// Package check runs a repository's check on a commit, in a scratch worktree.
package check

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"strconv"

	"github.com/agentcoord/coord/internal/fleet/program"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/proto/errcode"
)

// Options is what a [Runner] needs from the daemon.
type Options struct {
	// Dir is the folder for the scratch worktrees.
	Dir string
	// Home is the folder with the state of all workspaces, whose agents and checks share the machine's ports.
	// It defaults to the parent of Dir.
	Home  string
	Trust *trust.Store
	// AddProgram keeps a process and its descendants from being taken for the person.
	AddProgram func(pid int) error
}

// A Runner runs the checks of one workspace.
type Runner struct {
	opts Options
	pool *pool
}

// New returns a runner.
func New(opts Options) *Runner { return &Runner{opts: opts, pool: newPool(opts.Dir)} }

// A Request says what to check.
type Request struct {
	// Repository is the main checkout, whose trusted command runs.
	Repository string
	// Commit has the change, and Without is the same code without it.
	Commit  string
	Without string
	// Env is the environment of whoever asked, or created the agent.
	Env proc.Env
}

// An Outcome says whose turn it is after a check.
type Outcome int

const (
	// Passed is also the outcome if the repository has no check.
	Passed Outcome = iota
	// Failed says that the change is at fault, which its author can mend.
	Failed
	// NeedsPerson says that the check is not trusted, could not start, took too long, or also fails
	// without the change.
	NeedsPerson
)

// A Result is the end of a check.
type Result struct {
	Outcome Outcome
	// Reason says in a sentence why it did not pass, and what to do.
	Reason string
	// Output is the end of what it printed, at most 8 KiB, without credentials.
	Output string
	// Untrusted says that nothing ran for lack of trust. See [trust.Store.OnChange].
	Untrusted bool
	// LacksEnv says that nothing ran, since the request had no environment.
	LacksEnv bool
}

// Run waits for a free scratch worktree, and checks a commit in it. It fails only if ctx ends.
func (r *Runner) Run(ctx context.Context, req Request) (Result, error) {
	result := r.run(ctx, req)
	if ctx.Err() != nil {
		// What a killed check says is no verdict, and the zero Result would read as a pass.
		return needsPerson("", "the check was stopped"), ctx.Err()
	}
	return result, nil
}

func (r *Runner) run(ctx context.Context, req Request) Result {
	r.pool.removeUnused()

	land, err := settings.ReadLand(ctx, r.opts.Trust, req.Repository)
	if err != nil || len(land.Check) == 0 {
		return withoutRunning(err)
	}
	if len(req.Env) == 0 {
		result := needsPerson("", "the check has no environment to run in, as that was lost in a restart")
		result.LacksEnv = true
		return result
	}

	scratch, err := r.pool.take(ctx, req.Repository, land.MaxChecks)
	if err != nil {
		return needsPerson("", "the check has no worktree to run in: %v", err)
	}
	defer r.pool.giveBack(scratch)

	// The wait may have been long, and the person may have changed the table or taken trust back.
	land, err = settings.ReadLand(ctx, r.opts.Trust, req.Repository)
	if err != nil || len(land.Check) == 0 {
		return withoutRunning(err)
	}

	port, err := scratch.reservePorts(ctx, worktree.PortsIn(cmp.Or(r.opts.Home, filepath.Dir(r.opts.Dir))))
	if err != nil {
		return needsPerson("", "the check has no ports: %v", err)
	}
	env := program.NeutralEnv(req.Env).With(proc.Env{"COORD_PORT": strconv.Itoa(port), "PWD": scratch.tree()})
	c := &checkRun{land: land, scratch: scratch, env: env, addProgram: r.opts.AddProgram}
	return c.run(ctx, req.Commit, req.Without)
}

// withoutRunning returns the result for a repository whose check cannot be read, or that has none.
func withoutRunning(err error) Result {
	if err == nil {
		return Result{Outcome: Passed}
	}
	result := needsPerson("", "the check cannot run: %v", err)
	result.Untrusted = errcode.Of(err) == errcode.Refused
	return result
}

func needsPerson(output, format string, args ...any) Result {
	return Result{Outcome: NeedsPerson, Reason: fmt.Sprintf(format, args...), Output: output}
}
