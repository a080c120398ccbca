// Package check runs a repository's check on a commit, in a scratch worktree.
package check

import (
	"context"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
)

// Options is what a [Runner] needs from the daemon.
type Options struct {
	// Dir is the folder for the scratch worktrees.
	Dir   string
	Trust *trust.Store
	// AddProgram keeps a process and its descendants from being taken for the person.
	AddProgram func(pid int) error
}

// A Runner runs the checks of one workspace.
type Runner struct{ opts Options }

// New returns a runner.
func New(opts Options) *Runner { return &Runner{opts: opts} }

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
}

// Run waits for a free scratch worktree, and checks a commit in it. It fails only if ctx ends.
func (r *Runner) Run(ctx context.Context, req Request) (Result, error) { return Result{}, nil } // SKELETON
