package check

import (
	"context"
	"fmt"
	"strings"

	"github.com/agentcoord/coord/internal/fleet/program"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/text/modeltext"
)

const (
	maxOutputBytes = 8 << 10
	// maxCommandRunes is how much of a command a reason quotes.
	maxCommandRunes = 200
)

// A checkRun is one request, with the scratch worktree that it holds.
type checkRun struct {
	land       settings.Land
	scratch    *scratch
	env        proc.Env
	addProgram func(pid int) error
}

// An exitKind is how one run on one commit ended.
type exitKind int

const (
	passed exitKind = iota
	failed
	// notFound is a failure in which a program was missing or not executable.
	notFound
	timedOut
	// notStarted says that the worktree or the process could not be made.
	notStarted
)

// A commitResult is the end of one run of the set-up and the check on one commit.
type commitResult struct {
	kind exitKind
	// command names the command that did not pass, and cause says how it ended.
	command string
	cause   error
	output  string
	// warnings say what the worktree lacked.
	warnings []string
}

// run runs the check on a commit and, if it fails, without the change, to see whose fault that is.
func (c *checkRun) run(ctx context.Context, commit, without string) Result {
	with := c.runOn(ctx, commit)
	switch with.kind {
	case passed:
		return Result{Outcome: Passed, Output: with.output}
	case notStarted:
		return needsPerson("", "%s could not start: %v", with.command, with.cause)
	case timedOut:
		return needsPerson(with.output, "%s did not finish in %v, and was killed; "+
			"find what hangs, or raise timeout under [land] in %s", with.command, c.land.Timeout, settings.FileName)
	case failed, notFound:
	}

	switch without {
	case "":
		return assignFault(with, commitResult{kind: passed})
	case commit:
		return assignFault(with, with)
	}
	return assignFault(with, c.runOn(ctx, without))
}

// assignFault compares a failure with the run that was made without the change.
func assignFault(with, without commitResult) Result {
	var lacked string
	if len(with.warnings) > 0 {
		lacked = " (in its worktree: " + strings.Join(with.warnings, " ") + ")"
	}
	failure := fmt.Sprintf("%s failed (%v)", with.command, with.cause)

	switch {
	case without.kind == passed:
		return Result{Outcome: Failed, Reason: failure + lacked, Output: with.output}
	case without.kind == timedOut || without.kind == notStarted:
		return needsPerson(with.output, "%s, and could not be tried without the change (%v); run it yourself%s",
			failure, without.cause, lacked)
	case with.kind == notFound:
		return needsPerson(with.output, "%s could not start, as a program was not found or is not executable (%v); "+
			"install that, or mend the command in %s%s", with.command, with.cause, settings.FileName, lacked)
	}
	return needsPerson(with.output, "%s, and also fails without the change; mend the target or the check%s",
		failure, lacked)
}

func (c *checkRun) runOn(ctx context.Context, commit string) commitResult {
	warnings, err := c.scratch.checkOut(ctx, c.env, commit)
	if err != nil {
		cause := fmt.Errorf("cannot check out %.12s: %w", commit, err)
		return commitResult{kind: notStarted, command: "the check", cause: cause}
	}
	defer c.scratch.markUsed()

	ctx, cancel := context.WithTimeout(ctx, c.land.Timeout)
	defer cancel()
	result := c.runCommands(ctx)
	result.warnings = warnings
	return result
}

// runCommands runs the set-up and then the check. What the set-up leaves running, such as a database,
// lasts until the check has ended.
func (c *checkRun) runCommands(ctx context.Context) commitResult {
	if len(c.land.Setup) > 0 {
		setup, result := c.runCommand(ctx, "the check's set-up", c.land.Setup)
		if result.kind != passed {
			return result
		}
		defer setup.End()
	}

	check, result := c.runCommand(ctx, "the check", c.land.Check)
	if result.kind == passed {
		check.End()
		result.output = check.Output(maxOutputBytes)
	}
	return result
}

// runCommand runs one command. If that passes, the caller has to end the process.
func (c *checkRun) runCommand(ctx context.Context, title string, argv []string) (*program.Process, commitResult) {
	command := fmt.Sprintf("%s `%.*s`", title, maxCommandRunes, modeltext.OneLine(program.Display(argv)))
	process, err := program.Start(ctx, program.Command{
		Argv:       argv,
		Dir:        c.scratch.tree(),
		Env:        c.env,
		AddProgram: c.addProgram,
	})
	if err != nil {
		return nil, commitResult{kind: notStarted, command: command, cause: err}
	}
	err = process.Wait()
	if err == nil {
		return process, commitResult{kind: passed}
	}

	result := commitResult{kind: failed, command: command, cause: err}
	if ctx.Err() != nil {
		result.kind = timedOut
		result.cause = fmt.Errorf("it did not finish in %v", c.land.Timeout)
	} else if program.CouldNotStart(err) {
		result.kind = notFound
	}
	process.End()
	result.output = process.Output(maxOutputBytes)
	return nil, result
}
