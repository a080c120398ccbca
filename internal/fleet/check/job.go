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

// A job is one request, with the scratch worktree that it holds.
type job struct {
	land       settings.Land
	scratch    *scratch
	env        proc.Env
	addProgram func(pid int) error
}

// An ending is how one run on one commit ended.
type ending int

const (
	passed ending = iota
	failed
	// notFound is a failure in which a program was missing or not executable.
	notFound
	timedOut
	// notStarted says that the worktree or the process could not be made.
	notStarted
)

// An attempt is one run of the set-up and the check on one commit.
type attempt struct {
	ending ending
	// step names the command that did not pass, and cause says how it ended.
	step   string
	cause  error
	output string
	// warnings say what the worktree lacked.
	warnings []string
}

// judge runs the check on a commit and, if it fails, without the change, to see whose fault that is.
func (j *job) judge(ctx context.Context, commit, without string) Result {
	with := j.attempt(ctx, commit)
	switch with.ending {
	case passed:
		return Result{Outcome: Passed}
	case notStarted:
		return needsPerson("", "%s could not start: %v", with.step, with.cause)
	case timedOut:
		return needsPerson(with.output, "%s did not finish in %v, and was killed; "+
			"find what hangs, or raise timeout under [land] in %s", with.step, j.land.Timeout, settings.FileName)
	case failed, notFound:
	}

	switch without {
	case "":
		return blame(with, attempt{ending: passed})
	case commit:
		return blame(with, with)
	}
	return blame(with, j.attempt(ctx, without))
}

// blame compares a failure with the run that was made without the change.
func blame(with, without attempt) Result {
	var lacked string
	if len(with.warnings) > 0 {
		lacked = " (in its worktree: " + strings.Join(with.warnings, " ") + ")"
	}
	failure := fmt.Sprintf("%s failed (%v)", with.step, with.cause)

	switch {
	case without.ending == passed:
		return Result{Outcome: Failed, Reason: failure + lacked, Output: with.output}
	case without.ending == timedOut || without.ending == notStarted:
		return needsPerson(with.output, "%s, and could not be tried without the change (%v); run it yourself%s",
			failure, without.cause, lacked)
	case with.ending == notFound:
		return needsPerson(with.output, "%s could not start, as a program was not found or is not executable (%v); "+
			"install that, or mend the command in %s%s", with.step, with.cause, settings.FileName, lacked)
	}
	return needsPerson(with.output, "%s, and also fails without the change; mend the target or the check%s",
		failure, lacked)
}

func (j *job) attempt(ctx context.Context, commit string) attempt {
	warnings, err := j.scratch.checkOut(ctx, j.env, commit)
	if err != nil {
		return attempt{ending: notStarted, step: "the check", cause: fmt.Errorf("cannot check out %.12s: %w", commit, err)}
	}
	defer j.scratch.markUsed()

	ctx, cancel := context.WithTimeout(ctx, j.land.Timeout)
	defer cancel()
	result := j.runSteps(ctx)
	result.warnings = warnings
	return result
}

// runSteps runs the set-up and then the check. What the set-up leaves running, such as a database,
// lasts until the check has ended.
func (j *job) runSteps(ctx context.Context) attempt {
	if len(j.land.Setup) > 0 {
		setup, result := j.runStep(ctx, "the check's set-up", j.land.Setup)
		if result.ending != passed {
			return result
		}
		defer setup.End()
	}

	check, result := j.runStep(ctx, "the check", j.land.Check)
	if result.ending == passed {
		check.End()
	}
	return result
}

// runStep runs one command. If that passes, the caller has to end the process.
func (j *job) runStep(ctx context.Context, title string, argv []string) (*program.Process, attempt) {
	step := fmt.Sprintf("%s `%.*s`", title, maxCommandRunes, modeltext.OneLine(program.Display(argv)))
	process, err := program.Start(ctx, program.Command{
		Argv:       argv,
		Dir:        j.scratch.tree(),
		Env:        j.env,
		AddProgram: j.addProgram,
	})
	if err != nil {
		return nil, attempt{ending: notStarted, step: step, cause: err}
	}
	err = process.Wait()
	if err == nil {
		return process, attempt{ending: passed}
	}

	result := attempt{ending: failed, step: step, cause: err}
	if ctx.Err() != nil {
		result.ending = timedOut
		result.cause = fmt.Errorf("it did not finish in %v", j.land.Timeout)
	} else if program.CouldNotStart(err) {
		result.ending = notFound
	}
	process.End()
	result.output = process.Output(maxOutputBytes)
	return nil, result
}
