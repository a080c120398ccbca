package fleet_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// rig is a user's machine, driven through the built binary. Its PATH has no editor.
type rig struct {
	*testenv.Env

	t   *testing.T
	bin string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{Env: testenv.New(t), t: t}
	r.bin = filepath.Join(r.Home, "bin")
	must(0, os.Mkdir(r.bin, 0o700))
	must(0, os.Symlink(testenv.Binary(t), filepath.Join(r.bin, "coord")))
	for _, program := range []string{"git", "tmux"} {
		must(0, os.Symlink(r.Program(program).Path, filepath.Join(r.bin, program)))
	}
	r.Vars = append(r.Vars, "PATH="+r.bin, "COORD_HOOK_TIMEOUT=2m")
	t.Cleanup(r.deleteAll)
	return r
}

// deleteAll runs after the test's context has ended, and so cannot use its commands.
func (r *rig) deleteAll() {
	folders, _ := filepath.Glob(filepath.Join(r.State, "workspaces", "*", "fleet", "*"))
	for _, folder := range folders {
		cmd := exec.Command(testenv.Binary(r.t), "fleet", "delete", "--", filepath.Base(folder))
		cmd.Dir, cmd.Env = r.Dir, r.Vars
		if out, err := cmd.CombinedOutput(); err != nil {
			r.t.Errorf("%s: %v: %s", cmd, err, out)
		}
	}
}

func (r *rig) logOf(name string) string { return filepath.Join(r.Home, name+".log") }

func (r *rig) mockCommand(name string, quirks ...string) []string {
	return append([]string{must(os.Executable()), "mock", r.logOf(name)}, quirks...)
}

func (r *rig) create(name, spec string, quirks ...string) {
	r.t.Helper()
	r.Run(append([]string{"fleet", "create", name, "--spec", spec, "--"}, r.mockCommand(name, quirks...)...)...)
}

func (r *rig) show(name string) *coordv1.FleetAgent {
	r.t.Helper()
	var resp coordv1.GetFleetAgentResponse
	r.JSON(&resp, "fleet", "show", name)
	return resp.GetAgent()
}

// await passes over an idle that is a mere guess: on a loaded machine, the mock can
// take so long over a hook that it passes for a command without any.
func (r *rig) await(name, status string) (a *coordv1.FleetAgent) {
	r.t.Helper()
	testenv.Eventually(r.t, name+" is "+status, func() bool {
		a = r.show(name)
		return a.GetStatus() == status && (status != "idle" || a.GetReason() == "")
	})
	return a
}

// awaitHang waits until the mock is in the middle of a turn.
func (r *rig) awaitHang(name string) {
	r.t.Helper()
	testenv.Eventually(r.t, name+" hangs", func() bool { return strings.Contains(r.Run("fleet", "log", name, "--page-size", "1"), "HANG") })
}

func (r *rig) history(name string) (statuses []string) {
	r.t.Helper()
	var resp coordv1.ListFleetHistoryResponse
	r.JSON(&resp, "fleet", "history", name)
	for _, task := range resp.GetTasks() {
		statuses = append(statuses, task.GetStatus())
	}
	return statuses
}

// logged returns the mock's launches and its prompts, less the reminders that its silent ends bring.
func (r *rig) logged(name string) (launches []*launch, prompts []string) {
	text, _ := os.ReadFile(r.logOf(name))
	for line := range strings.Lines(string(text)) {
		var e entry
		if json.Unmarshal([]byte(line), &e) != nil { // it is being written
			break
		}
		if e.Launch != nil {
			launches = append(launches, e.Launch)
		} else if !strings.Contains(e.Prompt, "is still open") {
			prompts = append(prompts, e.Prompt)
		}
	}
	return launches, prompts
}

func (r *rig) fails(want string, args ...string) {
	r.t.Helper()
	if out, err := r.Command(args...).CombinedOutput(); err == nil || !strings.Contains(string(out), want) {
		r.t.Errorf("coord %q: got %v and %q, want a failure with %q", args, err, out, want)
	}
}

func (r *rig) has(text string, wanted ...string) {
	r.t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			r.t.Errorf("no %q in %q", want, text)
		}
	}
}
