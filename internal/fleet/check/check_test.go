package check

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/testenv"
)

func TestOnlyAFailureThatTheChangeCausesIsTheAuthors(t *testing.T) {
	r := newRig(t, `cat state; ! grep -q red state`)
	green := r.commit("state", "green")
	red := r.commit("state", "red since the change")
	stillRed := r.commit("other", "unrelated")
	mended := r.commit("state", "green again")

	result := r.expect(red, green, Failed, "grep -q red state\"` failed (exit status 1)")
	bustest.Equal(t, result.Output, "red since the change")
	r.expect(stillRed, red, NeedsPerson, "also fails without the change")
	r.expect(red, red, NeedsPerson, "also fails without the change")
	r.expect(red, strings.Repeat("1", 40), NeedsPerson, "could not be tried without the change")
	r.expect(mended, stillRed, Passed, "")
}

func TestAPassIsNotRunAgainWithoutTheChange(t *testing.T) {
	r := newRig(t, `git rev-parse HEAD >> ~/log`)
	commit := r.commit("a", "1")
	r.expect(commit, r.base, Passed, "")
	equalWords(t, r.words("log"), []string{commit})
}

func TestABrokenCheckIsThePersonsProblem(t *testing.T) {
	r := newRig(t, "no-such-program --all")
	commit := r.commit("a", "1")
	result := r.expect(commit, r.base, NeedsPerson, "`no-such-program --all` could not start")
	if !strings.Contains(result.Output, "not found") {
		t.Errorf("got %q", result.Output)
	}

	r.expect(strings.Repeat("1", 40), r.base, NeedsPerson, "cannot check out 111111111111")
	r.runner.opts.AddProgram = func(int) error { return errors.New("the process is unknown") }
	r.expect(commit, r.base, NeedsPerson, "the process is unknown")
	r.Vars = nil
	r.expect(commit, r.base, NeedsPerson, "no environment")
	r.Write(settings.FileName, "[land]\nchek = 'true'")
	r.expect(commit, r.base, NeedsPerson, `did you mean "check"?`)
}

func TestAChangeThatRemovesTheChecksScriptIsTheAuthors(t *testing.T) {
	r := newRig(t, "./check.sh")
	r.Write("check.sh", "#!/bin/sh\n")
	r.Git("add", "--chmod=+x", "check.sh")
	r.Git("commit", "-qm", "Add the check")
	with := r.head()
	r.Git("rm", "-qf", "check.sh")
	r.expect(r.commit(), with, Failed, "exit status 127")
}

func TestOnlyTheMainCheckoutsTrustedCommandRuns(t *testing.T) {
	r := newRig(t, `echo trusted >> ~/log`)
	agent := r.In(filepath.Join(r.Home, "agent"))
	r.Git("worktree", "add", "-q", agent.Dir)
	agent.Write(settings.FileName, "[land]\ncheck = 'echo swapped >> ~/log'")
	agent.Git("add", "-f", settings.FileName)
	agent.Git("commit", "-qm", "Swap the check")

	req := r.request(strings.TrimSpace(agent.Git("rev-parse", "HEAD")), r.base)
	req.Repository = agent.Dir
	bustest.Equal(t, bustest.Must(r.runner.Run(t.Context(), req)).Outcome, Passed)

	r.configure(`echo edited >> ~/log`)
	bustest.Equal(t, r.expect(r.base, "", NeedsPerson, "coord fleet trust land").Untrusted, true)
	equalWords(t, r.words("log"), []string{"trusted"})
}

func TestWithNoCheckNothingIsNeeded(t *testing.T) {
	r := newRig(t, "")
	r.Vars = nil
	r.expectPass("no commit")
	bustest.Equal(t, len(bustest.Must(filepath.Glob(r.runner.opts.Dir))), 0)
}

func TestTheSetupRunsFirstAndItsServerLastsAsLongAsTheCheck(t *testing.T) {
	r := newRig(t, `test -e built && kill -0 $(cat ~/pids)`,
		`[fleet]`, `setup = 'test ! -e bad || exit 4; touch built; tail -f /dev/null & echo $! > ~/pids'`)
	r.expectPass(r.base)
	r.waitForProcessesToEnd()
	r.expect(r.commit("bad", ""), r.base, Failed, "the check's set-up")
}

func TestACheckThatHangsIsThePersonsProblem(t *testing.T) {
	r := newRig(t, `trap '' TERM; tail -f /dev/null`, `timeout = "50ms"`)
	r.expect(r.commit("a", "1"), r.base, NeedsPerson, "did not finish in 50ms")
}

func TestACanceledCheckEndsAndGivesNoVerdict(t *testing.T) {
	r := newRig(t, `test -e quick || { tail -f /dev/null & echo $! > ~/pids; wait; }`, "max_checks = 1")
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	for range 2 { // The second waits for the worktree.
		running.Go(func() {
			result, err := r.runner.Run(ctx, r.request(r.base, ""))
			if !errors.Is(err, context.Canceled) || result.Outcome == Passed {
				t.Errorf("got %+v, %v", result, err)
			}
		})
	}
	testenv.Eventually(t, "the check runs", func() bool { return len(r.words("pids")) > 0 })
	cancel()
	running.Wait()
	r.waitForProcessesToEnd()
	r.expectPass(r.commit("quick", ""))
}

func TestTheCheckHasTheCallersEnvironmentButNotTheirIdentity(t *testing.T) {
	r := newRig(t, `echo $MINE $((COORD_PORT > 1)) ${COORD_AGENT-nobody} ${GIT_DIR-own} ${COORD_SUPERVISOR-none} > ~/log`)
	r.Vars = append(r.Vars, "MINE=mine", "COORD_PORT=1", "COORD_AGENT=ada", "GIT_DIR=/nowhere", "COORD_SUPERVISOR=2")
	r.expectPass(r.base)
	equalWords(t, r.words("log"), []string{"mine", "1", "nobody", "own", "none"})
}

func TestOutputIsCappedAndHasNoCredential(t *testing.T) {
	r := newRig(t, `seq 200000; echo "refused $API_KEY"; exit 1`)
	r.Vars = append(r.Vars, "API_KEY=hunter2-env")
	output := r.expect(r.base, "", Failed, "").Output
	if len(output) > maxOutputBytes || !strings.HasSuffix(output, "\n200000\nrefused ***") {
		t.Errorf("got %d bytes: %s", len(output), output)
	}
}

func TestChecksShareABoundedSetOfWorktreesAndNoPort(t *testing.T) {
	r := newRig(t, `echo $PWD >> ~/trees; echo $COORD_PORT >> ~/used; read -r _ < ~/latch`)
	latch := r.makeLatch()
	const checks = 6
	var running sync.WaitGroup
	for range checks {
		running.Go(func() {
			if result, err := r.runner.Run(t.Context(), r.request(r.base, "")); err != nil || result.Outcome != Passed {
				t.Errorf("got %+v, %v", result, err)
			}
		})
	}

	for started := 2; started <= checks; started++ {
		testenv.Eventually(t, "another check runs", func() bool { return len(r.words("used")) == started })
		bustest.Must(latch.WriteString("\n"))
	}
	bustest.Must(latch.WriteString("\n"))
	running.Wait()

	bustest.Equal(t, len(slices.Compact(slices.Sorted(slices.Values(r.words("trees"))))), 2)
	if ports := r.words("used"); ports[0] == ports[1] {
		t.Errorf("two checks had the port %s at once", ports[0])
	}
}
