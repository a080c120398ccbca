package local_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/local"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store/storetest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// ownLineReader is [lineReader] with a file for each agent, which is ~/typed.NAME.
var ownLineReader = []string{"/bin/sh", "-c", `while read -r line; do printf '%s\n' "$line" >> ~/typed.$COORD_AGENT; done`}

// startPoolWorkers creates agents with no spec, and starts their editors.
func (r *rig) startPoolWorkers(names ...string) {
	r.t.Helper()
	for _, name := range names {
		bustest.Must(r.Create(r.t.Context(), &coordv1.CreateFleetAgentRequest{Name: name, Command: ownLineReader}))
		r.hookOfWorker(name, editors.Start)
	}
}

func (r *rig) hookOfWorker(name string, kind editors.Kind) {
	hook := &coordv1.HookRequest{Event: &coordv1.HookEvent{Kind: string(kind)}}
	r.fleet.ObserveHook(hook, &coordv1.ReportTurnResponse{AgentId: bustest.Must(r.fleet.ByName(name)).ID})
}

// awaitWinner returns the agent that holds a task, once that has begun a turn on it.
func (r *rig) awaitWinner(id string) (name string) {
	r.t.Helper()
	tmuxtest.Until(r.t, "the task is typed for its holder", func() bool {
		name = r.taskByID(id).GetAssignedAgent()
		return name != "" && strings.Contains(r.read("typed."+name), id)
	})
	r.hookOfWorker(name, editors.Prompt)
	return name
}

// endPoolTurn has an agent give its task a status, and end its turn.
func (r *rig) endPoolTurn(name, id, status string) {
	r.setStatus(name, id, status)
	r.hookOfWorker(name, editors.Stop)
}

func TestEachTaskOfThePoolIsTypedOnceOnOneOfTwoMachines(t *testing.T) {
	here := newRig(t, "")
	there := here.secondMachine()
	here.startPoolWorkers("ada", "bob")
	there.startPoolWorkers("eve", "joe")
	machineOf := map[string]*rig{"ada": here, "bob": here, "eve": there, "joe": there}

	var ids []string
	for i := range 12 {
		ids = append(ids, here.sendTask(bustest.Person("pat"), []string{"anyone", fleet.DefaultRole}[i%2], fmt.Sprint("Part ", i)))
	}
	for _, id := range ids {
		here.waitForStatus(id, "in_progress")
		m := machineOf[here.taskByID(id).GetAssignedAgent()]
		m.endPoolTurn(m.awaitWinner(id), id, "completed")
	}

	lines := 0
	for name, m := range machineOf {
		lines += strings.Count(m.read("typed."+name), "\n")
		bustest.Equal(t, here.bus.Mail(bustest.As(name)), "")
	}
	bustest.Equal(t, lines, len(ids))
}

// secondMachine returns a fleet with a home and a store of its own, on the same bus.
func (r *rig) secondMachine() *rig {
	home := bustest.Must(filepath.EvalSymlinks(r.t.TempDir()))
	repo := filepath.Join(home, "clone")
	bustest.Must(r.git.Run(r.t.Context(), "clone", "-q", ".", repo))
	socketDir := bustest.Must(os.MkdirTemp("/tmp", "fleet")) // A socket's path must be short.

	other := &rig{t: r.t, home: home, env: r.env.With(proc.Env{"HOME": home}), bus: r.bus, opts: r.opts}
	other.opts.Workspace = bustest.Must(workspace.ResolveIn(filepath.Join(home, "state"), repo))
	bustest.Must(0, other.opts.Workspace.Create())
	other.opts.Store = bustest.Start(r.t, storetest.SQLite(r.t)).Store
	other.opts.Socket = func() string { return filepath.Join(socketDir, "sock") }
	other.open()
	r.t.Cleanup(func() {
		other.stop()
		for _, agent := range bustest.Must(local.SupervisedAgents(other.opts.Workspace)) {
			_ = agent.Stop(context.Background())
		}
		_ = os.RemoveAll(socketDir)
	})
	return other
}

func TestAPoolTaskStartsFromTheTargetAndLeavesTheLoserAlone(t *testing.T) {
	r := newRig(t, "")
	pat := bustest.Person("pat")
	names := []string{"ada", "bob"}
	r.startPoolWorkers(names...)
	worktreeOf := func(name string) string { return bustest.Must(r.fleet.ByName(name)).Path }
	for _, name := range names {
		id := r.sendTask(pat, name, "Earlier work")
		r.awaitWinner(id)
		bustest.Must(0, os.WriteFile(filepath.Join(worktreeOf(name), "earlier"), []byte(name), 0o600))
		r.endPoolTurn(name, id, "completed")
	}

	winner := r.awaitWinner(r.sendTask(pat, "anyone", "Add paging"))
	for _, name := range names {
		_, err := os.Stat(filepath.Join(worktreeOf(name), "earlier"))
		bustest.Equal(t, os.IsNotExist(err), name == winner)
		bustest.Equal(t, strings.Contains(r.read("typed."+name), "Add paging"), name == winner)
	}
}

func TestATaskThatIsGivenBackGoesToEachOtherAgentOnce(t *testing.T) {
	r := newRig(t, "")
	r.startPoolWorkers("ada", "bob", "eve")
	id := r.sendTask(bustest.As("eve"), "anyone", "Prove the conjecture")
	var holders []string
	for range 2 {
		holder := r.awaitWinner(id)
		holders = append(holders, holder)
		r.endPoolTurn(holder, id, "pending")
	}
	slices.Sort(holders)
	bustest.Equal(t, strings.Join(holders, " "), "ada bob")
	if reason := r.taskByID(id).GetUnclaimable(); !strings.HasPrefix(reason, "ada gave it back, bob gave it back, eve sent it") {
		t.Errorf("it is unclaimable as %q", reason)
	}
}

func TestThePoolPassesOverAgentsThatCannotBeTypedInto(t *testing.T) {
	r := newRig(t, "")
	pat := bustest.Person("pat")
	r.startPoolWorkers("ada")
	pane := bustest.Must(r.Get(t.Context(), "ada")).GetPane()
	inTmux := func(args ...string) {
		bustest.Must(0, exec.CommandContext(t.Context(), "tmux", append([]string{"-S", pane.GetSocket()}, args...)...).Run())
	}
	inTmux("copy-mode", "-t", tmux.FirstPane("agent-ada"))
	first := r.sendTask(pat, "anyone", "Add paging")
	r.waitForReason(fleet.Idle, "its task waits")
	bustest.Equal(t, r.taskByID(first).GetStatus(), "pending")

	r.startPoolWorkers("bob")
	bustest.Equal(t, r.awaitWinner(first), "bob")
	brake := coordv1.NewDRPCBrakeServiceClient(r.bus)
	bustest.Must(brake.Pause(t.Context(), &coordv1.PauseRequest{Caller: pat, Name: "ada"}))
	inTmux("send-keys", "-t", tmux.FirstPane("agent-ada"), "-X", "cancel")
	second := r.sendTask(pat, "anyone", "Add sorting")
	r.waitForReason(fleet.Idle, "it is paused")

	// The next daemon finds the task waiting.
	r.stop()
	r.open()
	bustest.Must(brake.Resume(t.Context(), &coordv1.ResumeRequest{Caller: pat, Name: "ada"}))
	bustest.Equal(t, r.awaitWinner(second), "ada")
}

func TestAPoolTaskGoesBackIfItsWinnerCannotBeToldAfterAll(t *testing.T) {
	r := newRig(t, "")
	r.startPoolWorkers("ada")
	pane := bustest.Must(r.Get(t.Context(), "ada")).GetPane()

	// Git runs this as the worktree moves to the target, which is between the claim and the typing.
	filter := fmt.Sprintf("#!/bin/sh\ntmux -S %s copy-mode -t agent-ada\ncat\n", pane.GetSocket())
	bustest.Must(0, os.WriteFile(filepath.Join(r.home, "filter"), []byte(filter), 0o700))
	r.inShop("git config filter.scroll.smudge " + filepath.Join(r.home, "filter") +
		"; echo 'late filter=scroll' > .gitattributes; echo text > late; git add .; git commit -qm Late")

	id := r.sendTask(bustest.Person("pat"), "anyone", "Add paging")
	tmuxtest.Until(t, "the task goes back", func() bool { return strings.Contains(r.taskByID(id).GetNote(), "next free agent") })
	bustest.Equal(t, r.taskByID(id).GetAttempts(), 0)
	r.startPoolWorkers("bob")
	bustest.Equal(t, r.awaitWinner(id), "bob")
	bustest.Equal(t, r.read("typed.ada"), "")
}

func TestAPlainCommandGetsAPoolTaskInAllThreeWays(t *testing.T) {
	r := newRig(t, "")
	bustest.Must(r.Create(t.Context(), &coordv1.CreateFleetAgentRequest{Name: "ada", Command: lineReader}))
	id := r.sendTask(bustest.Person("pat"), fleet.DefaultRole, "Add paging")
	r.waitForLine(1, "Add paging")
	bustest.Equal(t, strings.Count(r.bus.Mail(bustest.As("ada")), id), 1)
	bustest.Equal(t, bustest.Must(r.claimAsAda("")), id)
}

func TestAPlainCommandThatCannotBeTypedIntoGetsMailAndNoClaim(t *testing.T) {
	r := newRig(t, "")
	bustest.Must(r.Create(t.Context(), &coordv1.CreateFleetAgentRequest{Name: "ada", Command: []string{"sh"}}))
	id := r.sendTask(bustest.Person("pat"), fleet.DefaultRole, "Add paging")
	tmuxtest.Until(t, "she has mail about it", func() bool { return strings.Contains(r.bus.Mail(bustest.As("ada")), id) })
	bustest.Equal(t, r.taskByID(id).GetStatus(), "pending")
}

func TestATaskForAnyoneGoesToAnAgentInItsSendersRepository(t *testing.T) {
	r := newRig(t, "")
	r.startPoolWorkers("ada")
	send := func(repository string) string {
		req := &coordv1.SendTaskRequest{Caller: bustest.Person("pat"), Description: "Add paging", Repository: repository}
		return bustest.Must(r.taskClient().SendTask(t.Context(), req)).GetTask().GetId()
	}
	elsewhere := send("site")
	bustest.Equal(t, r.awaitWinner(send("shop")), "ada")
	bustest.Equal(t, r.taskByID(elsewhere).GetUnclaimable(), "ada does not work in site")
}

func TestAPoolTaskThatEndsItsAgentsFailsAfterTwo(t *testing.T) {
	r := newRig(t, "")
	names := []string{"ada", "bob", "eve"}
	for _, name := range names {
		bustest.Must(r.Create(t.Context(), &coordv1.CreateFleetAgentRequest{Name: name, Command: []string{"/bin/sh", "-c", "read -r line"}}))
		r.hookOfWorker(name, editors.Start)
	}
	r.waitForStatus(r.sendTask(bustest.Person("pat"), "anyone", "Exit"), "failed")

	var statuses []string
	for _, agent := range bustest.Must(r.List(t.Context())) {
		statuses = append(statuses, agent.GetStatus())
	}
	slices.Sort(statuses)
	bustest.Equal(t, strings.Join(statuses, " "), "idle stopped stopped")
}

func TestAfterAStopAnAgentGoesOnWithItsPoolTaskOrHearsThatItIsAnothers(t *testing.T) {
	r := newRig(t, "")
	r.startIdle()
	id := r.sendTask(bustest.Person("pat"), "anyone", "Add paging")
	r.takeLine(1, "Add paging")
	r.writeInWorktree("half")
	bustest.Must(r.Stop(t.Context(), "ada"))
	bustest.Must(r.restart(lineReader...))
	r.hook(editors.Start, "")
	r.takeLine(2, "You were restarted")
	bustest.Must(os.Stat(r.inWorktree("half")))

	bustest.Must(r.Stop(t.Context(), "ada"))
	r.startPoolWorkers("bob")
	bustest.Equal(t, r.awaitWinner(id), "bob")
	bustest.Equal(t, strings.Contains(r.read("typed.bob"), "You were restarted"), false)
	bustest.Must(r.restart(lineReader...))
	r.hook(editors.Start, "")
	if recap := strings.Join(r.hook(editors.Prompt, "hello"), "\n"); !strings.Contains(recap, id+" is no longer yours") {
		t.Errorf("she was told %q", recap)
	}
}
