package cli_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentcoord/coord/internal/testenv"
)

// TestScripts runs testdata/*.txtar against the built binary. A script starts in
// $WORK, a repository with no commit that holds the script's files. Those under
// home/ are moved to $HOME, which lies outside it.
func TestScripts(t *testing.T) { testscript.Run(t, scriptParams(t, "testdata")) }

// scriptParams runs the scripts in dir, with the commands that this file defines.
func scriptParams(t *testing.T, dir string) testscript.Params {
	testenv.Binary(t)
	return testscript.Params{
		Dir:   dir,
		Setup: func(env *testscript.Env) error { return setUp(t, env) },
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"coord":      runCoord,
			"exits":      exits,
			"capture":    capture,
			"eventually": eventually,
		},
	}
}

// setUp gives a script its own home folder and repository, and stops its daemons when it
// ends.
func setUp(t *testing.T, env *testscript.Env) error {
	t.Helper()
	home, err := os.MkdirTemp(filepath.Dir(env.WorkDir), "h") //nolint:usetesting // It ends with the script, and is short.
	if err != nil {
		return err
	}
	if scriptHome := filepath.Join(env.WorkDir, "home"); exists(scriptHome) {
		if err := os.Remove(home); err != nil {
			return err
		}
		if err := os.Rename(scriptHome, home); err != nil {
			return err
		}
	}

	env.Vars = append(env.Vars, testenv.Vars(t, home)...)
	env.Defer(func() {
		stopErr := testenv.StopDaemons(filepath.Join(home, ".local/state/coord"))
		removeErr := os.RemoveAll(home)
		if err := errors.Join(stopErr, removeErr); err != nil {
			t.Errorf("%s: %v", filepath.Base(env.WorkDir), err)
		}
	})

	git := exec.CommandContext(t.Context(), "git", "init", "-q", "-b", "main", env.WorkDir)
	git.Env = env.Vars
	return git.Run()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// runCoord is the script command "[!] coord ARGS...".
func runCoord(ts *testscript.TestScript, wantFailure bool, args []string) {
	err := ts.Exec("coord", args...)
	if (err != nil) != wantFailure {
		ts.Fatalf("got error %v, want failure: %t", err, wantFailure)
	}
}

// exits STATUS PROGRAM ARGS... runs a program that must end with that status.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	status := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}

// capture NAME REGEXP sets $NAME to the first group's match in the last stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if len(match) < 2 {
		ts.Fatalf("no match for %s in stdout", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// eventually REGEXP PROGRAM ARGS... runs a program until its stdout matches.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	want := regexp.MustCompile("(?m)" + args[0])
	for deadline := time.Now().Add(testenv.Timeout); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		_ = ts.Exec(args[1], args[2:]...) // It may fail until the awaited state is reached.
		if want.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("%s never printed a match for %s", strings.Join(args[1:], " "), args[0])
}
