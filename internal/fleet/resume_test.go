package fleet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// createEditor creates ada with the mock under an editor's name, so that the fleet takes it for that.
func (r *rig) createEditor(args ...string) {
	r.t.Helper()
	script := fmt.Sprintf("#!/bin/sh\nexec '%s' \"$@\"\n", strings.Join(r.mockCommand("ada"), "' '"))
	must(0, os.WriteFile(filepath.Join(r.bin, "claude"), []byte(script), 0o700))
	r.Run(append([]string{"fleet", "create", "ada"}, args...)...)
}

// startHanging creates ada, and returns her conversation's id once she is in the middle of a task.
func (r *rig) startHanging() (conversation string) {
	r.t.Helper()
	r.createEditor("--spec", "HANG")
	r.awaitHang("ada")
	return r.awaitBookmark(func(id string) bool { return id != "" })
}

func (r *rig) supervisorDir() string {
	return must(filepath.Glob(filepath.Join(r.State, "workspaces", "*", "fleet", "ada")))[0]
}

func (r *rig) awaitBookmark(isWanted func(id string) bool) (id string) {
	r.t.Helper()
	testenv.Eventually(r.t, "the supervisor knows the conversation", func() bool {
		id = supervisor.ReadBookmark(r.supervisorDir()).ID
		return isWanted(id)
	})
	return id
}

func (r *rig) killEditor() {
	must(0, syscall.Kill(int(supervisor.ReadState(r.supervisorDir()).Command.GetPid()), syscall.SIGKILL))
}

// reboot ends the daemon, and then ada's supervisor with a signal.
func (r *rig) reboot(signal syscall.Signal) {
	r.t.Helper()
	r.Run("daemon", "stop")
	must(0, syscall.Kill(int(supervisor.ReadState(r.supervisorDir()).Self.GetPid()), signal))
	testenv.Eventually(r.t, "the supervisor ends", func() bool { return !supervisor.ReadState(r.supervisorDir()).Live() })
}

// awaitLaunch waits for ada's nth launch, and checks its arguments.
func (r *rig) awaitLaunch(n int, wantArgs ...string) {
	r.t.Helper()
	var launches []*launch
	testenv.Eventually(r.t, "ada is launched", func() bool {
		launches, _ = r.logged("ada")
		return len(launches) >= n
	})
	if args := launches[n-1].Argv[len(r.mockCommand("ada")):]; !slices.Equal(args, wantArgs) {
		r.t.Fatalf("launch %d has the arguments %q, want %q", n, args, wantArgs)
	}
}

func (r *rig) awaitPrompt(text string) {
	r.t.Helper()
	testenv.Eventually(r.t, text+" is typed", func() bool {
		_, prompts := r.logged("ada")
		return strings.Contains(strings.Join(prompts, "\n"), text)
	})
}

// typeLine types into ada's pane as a person would.
func (r *rig) typeLine(line string) {
	pane := r.await("ada", "idle").GetPane()
	must(0, r.Program("tmux", "-S", pane.GetSocket(), "send-keys", "-t", pane.GetTarget(), line, "Enter").Run())
}

func (r *rig) wantEvents(action string, want int) {
	r.t.Helper()
	if trail := r.Run("audit", "--json"); strings.Count(trail, `"`+action+`"`) != want {
		r.t.Errorf("want %s %d times in %s", action, want, trail)
	}
}

func TestACrashedEditorResumesWithoutADaemon(t *testing.T) {
	r := newRig(t)
	conversation := r.startHanging()
	r.Run("daemon", "stop")
	r.killEditor()

	r.awaitLaunch(2, "--resume", conversation)
	r.Run("fleet", "list")
	r.awaitPrompt("your last step may not have finished")
	r.has(r.Run("audit", "--json"), "signal: killed", "resumed its conversation")
	r.Run("daemon", "stop")
	r.wantEvents("agent.crash", 1)
}

func TestARebootLeavesAnAgentItsTaskAndItsReservations(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			r := newRig(t)
			conversation := r.startHanging()
			r.Run("reserve", "--as", "ada", "api/**")
			r.reboot(signal)
			r.await("ada", "stopped")

			r.has(r.Run("fleet", "restart", "--all"), "resumes its conversation")
			r.awaitLaunch(2, "--resume", conversation)
			r.awaitPrompt("your last step may not have finished")
			r.has(r.Run("reservations"), "api/**")
			r.wantEvents("task.claim", 1)
			r.wantEvents("agent.crash", 1)
		})
	}
}

func TestStopFreesTheTaskOfAnAgentThatARebootHasCutOff(t *testing.T) {
	r := newRig(t)
	r.startHanging()
	r.reboot(syscall.SIGKILL)
	r.has(r.Run("--json", "task", "list"), `"in_progress"`)
	r.Run("fleet", "stop", "ada")
	r.has(r.Run("--json", "task", "list"), `"pending"`)

	r.Run("fleet", "restart", "ada", "--fresh")
	r.awaitLaunch(2)
	r.awaitPrompt("could not be resumed")
}

func TestAPaneThatAPersonClosesEndsTheTaskAndTheReservations(t *testing.T) {
	r := newRig(t)
	r.startHanging()
	r.Run("reserve", "--as", "ada", "api/**")
	pane := r.show("ada").GetPane()
	must(0, r.Program("tmux", "-S", pane.GetSocket(), "kill-pane", "-t", pane.GetTarget()).Run())
	testenv.Eventually(t, "both end", func() bool {
		return slices.Equal(r.history("ada"), []string{"failed"}) && !strings.Contains(r.Run("reservations"), "api/**")
	})
}

func TestTheConversationFromBeforeAClearIsNotResumed(t *testing.T) {
	r := newRig(t)
	r.createEditor()
	r.typeLine("first")
	r.awaitBookmark(func(id string) bool { return id != "" })
	r.typeLine("/clear")
	r.awaitBookmark(func(id string) bool { return id == "" })
	r.typeLine("second")
	cleared := r.awaitBookmark(func(id string) bool { return strings.HasSuffix(id, "-cleared") })

	r.killEditor()
	r.awaitLaunch(2, "--resume", cleared)
}

func TestAResumeThatFailsIsNoCrash(t *testing.T) {
	r := newRig(t)
	conversation := r.startHanging()
	must(0, os.WriteFile(filepath.Join(r.Home, conversation+".jsonl"), []byte("damaged"), 0o600))
	r.killEditor()

	r.awaitLaunch(2, "--resume", conversation)
	r.awaitLaunch(3)
	r.awaitPrompt("could not be resumed")
	r.has(r.Run("audit", "--json"), "could not open its conversation")
	r.wantEvents("agent.crash", 1)
}

func TestARestartWithAnotherConfigFolderSaysThatItStartsAfresh(t *testing.T) {
	r := newRig(t)
	r.startHanging()
	r.Run("fleet", "stop", "ada")
	r.Vars = append(r.Vars, "CLAUDE_CONFIG_DIR="+filepath.Join(r.Home, "other"))

	var resp coordv1.RestartFleetAgentResponse
	r.JSON(&resp, "fleet", "restart", "ada")
	r.has(strings.Join(resp.GetAgent().GetWarnings(), " "), "starts afresh", "CLAUDE_CONFIG_DIR")
	r.awaitLaunch(2)
	r.awaitPrompt("could not be resumed")
	r.wantEvents("agent.crash", 0)
}

func TestATurnWithoutATaskGoesOnAfterACrash(t *testing.T) {
	r := newRig(t)
	r.createEditor()
	r.typeLine("HANG")
	r.awaitBookmark(func(id string) bool { return id != "" })
	r.killEditor()
	r.awaitPrompt("restarted in the middle of a turn, so")
}

func TestAStaleAgentRestartsAfreshBetweenTasks(t *testing.T) {
	r := newRig(t)
	r.startHanging()
	commitRule := func(rule string) {
		r.Write("CLAUDE.md", rule)
		r.Git("add", "CLAUDE.md")
		r.Git("commit", "--message", rule)
	}
	wantRule := func(rule string) {
		r.has(string(must(os.ReadFile(filepath.Join(r.await("ada", "idle").GetWorktree(), "CLAUDE.md")))), rule)
	}
	r.has(r.Run("fleet", "restart", "--stale"), "has not changed")
	r.fails("nothing else", "fleet", "restart", "ada", "--stale", "--", "claude")

	commitRule("Use tabs")
	r.has(r.Run("fleet", "restart", "--stale"), "before its next task")
	r.Run("fleet", "cancel", "ada")
	r.awaitLaunch(2)
	wantRule("Use tabs")

	commitRule("Use spaces")
	r.has(r.Run("fleet", "restart", "--stale"), "Restarted ada afresh")
	r.awaitLaunch(3)
	wantRule("Use spaces")
	r.has(r.Run("fleet", "restart", "--stale"), "has not changed")
	r.wantEvents("agent.crash", 0)

	// A worktree with changes of its own does not get the target, and a second restart would not help.
	must(0, os.WriteFile(filepath.Join(r.show("ada").GetWorktree(), "draft"), nil, 0o600))
	commitRule("Use both")
	r.has(r.Run("fleet", "restart", "--stale"), "Restarted ada afresh", "coord fleet sync ada")
	r.await("ada", "idle")
	r.has(r.Run("fleet", "restart", "--stale"), "Left ada running", "coord fleet sync ada")
	r.Run("fleet", "sync", "ada")
	r.has(r.Run("fleet", "restart", "--stale"), "Restarted ada afresh")
	wantRule("Use both")
}

func TestACheckThatARebootHasCutShortRunsAfterTheRestart(t *testing.T) {
	r := newRig(t)
	gate := filepath.Join(r.Home, "gate")
	r.Write(".coord.toml", fmt.Sprintf("[land]\ncheck = 'until [ -e %s ]; do /bin/sleep 0.1; done'", gate))
	r.Git("add", ".coord.toml")
	r.Git("commit", "--message", "Check")
	r.Run("fleet", "trust", "land")
	r.startHanging()
	must(0, os.WriteFile(filepath.Join(r.show("ada").GetWorktree(), "work"), nil, 0o600))
	var tasks coordv1.ListTasksResponse
	r.JSON(&tasks, "task", "list")
	done := r.Command("--as", "ada", "task", "done", tasks.GetTasks()[0].GetId())
	must(0, done.Start())
	testenv.Eventually(t, "the check runs", func() bool { return strings.Contains(r.Run("--json", "task", "list"), `"running"`) })
	must(0, done.Process.Kill())
	_ = done.Wait() // It was killed.

	r.reboot(syscall.SIGKILL)
	must(0, os.WriteFile(gate, nil, 0o600))
	testenv.Eventually(t, "the person is told", func() bool {
		return strings.Contains(r.Run("task", "show", tasks.GetTasks()[0].GetId()), "coord fleet restart ada")
	})
	r.Run("fleet", "restart", "--all")
	testenv.Eventually(t, "the task completes", func() bool { return slices.Equal(r.history("ada"), []string{"completed"}) })
}
