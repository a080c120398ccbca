package demo_test

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/internal/ui/demo"
)

// run is a demo under way, whose temporary folder is its home.
type run struct {
	*testenv.Env

	t     *testing.T
	cmd   *exec.Cmd
	out   io.ReadCloser
	steps *bufio.Scanner
}

func start(t *testing.T, args ...string) *run {
	t.Parallel()
	r := &run{Env: testenv.New(t), t: t}
	r.Vars = append(r.Vars, "TMPDIR="+r.Home)
	r.cmd = r.Command(append([]string{"demo", "--json"}, args...)...)
	r.cmd.Stderr = t.Output()
	r.out, _ = r.cmd.StdoutPipe()
	r.steps = bufio.NewScanner(r.out)
	if err := r.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *run) await(who, did, outcome string) {
	r.t.Helper()
	for r.steps.Scan() {
		var s demo.Step
		if err := json.Unmarshal(r.steps.Bytes(), &s); err != nil {
			r.t.Fatal(err)
		}
		if s.Who == who && strings.Contains(s.Did, did) && strings.Contains(s.Outcome, outcome) {
			return
		}
	}
	r.t.Fatalf("%s never did %q with the outcome %q", who, did, outcome)
}

func (r *run) workspace() *workspace.Workspace {
	r.t.Helper()
	tops, _ := filepath.Glob(filepath.Join(r.Home, "coord-demo-*"))
	if len(tops) != 1 {
		r.t.Fatalf("the demo's folders are %v", tops)
	}
	ws, err := workspace.ResolveIn(filepath.Join(tops[0], "state"), filepath.Join(tops[0], "shop"))
	if err != nil {
		r.t.Fatal(err)
	}
	return ws
}

func (r *run) ends(statuses ...int) {
	r.t.Helper()
	if err := r.cmd.Wait(); !slices.Contains(statuses, r.cmd.ProcessState.ExitCode()) {
		r.t.Errorf("it ended with %v, want one of %v", err, statuses)
	}
	if left, _ := os.ReadDir(r.Home); len(left) > 0 {
		r.t.Errorf("it left %v", left)
	}
}

func TestTheWholeStory(t *testing.T) {
	r := start(t)
	r.await("backend", "claim_task", "in_progress")
	r.await("reviewer", "reserve_files", "reserved by backend")
	r.await("backend", "fetch_status", "approved")
	r.await("reviewer", "get_context", "+Keep prices in whole cents")
	r.await("you", "coord who", "stale: AGENTS.md changed")
	r.await("backend", "update_task", "a page must have 50 orders")
	r.await("planner", "read_messages", "is completed")
	r.await("you", "git log", "Coord-Agent: backend")
	r.ends(0)
}

func TestInterrupt(t *testing.T) {
	r := start(t, "--ui", "--no-open")
	r.await("you", "on the page", "")
	daemon := workspace.LockHolder(r.workspace())
	_ = r.cmd.Process.Signal(os.Interrupt)
	r.ends(130)
	if syscall.Kill(daemon, 0) == nil {
		t.Errorf("its daemon, pid %d, still runs", daemon)
	}
}

func TestClosedPipe(t *testing.T) {
	r := start(t)
	_ = r.out.Close()
	r.ends(1, 130)
}

func TestThePersonDecides(t *testing.T) {
	r := start(t, "--ui", "--no-open")
	r.await("you", "on the page", "")
	ws := r.workspace()
	var queue struct{ Approvals []struct{ ID string } }
	r.In(ws.Root).JSON(&queue, "--home", ws.Home, "approvals")
	r.In(ws.Root).Run("--home", ws.Home, "reject", queue.Approvals[0].ID)
	r.await("backend", "fetch_status", "rejected")
	r.await("you", "Ctrl-C", "")
	_ = r.cmd.Process.Signal(os.Interrupt)
	r.ends(0)
}
