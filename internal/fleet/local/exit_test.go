package local_test

import (
	"context"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// absentHub is a bus that can stop answering calls, as a hub that is away does.
type absentHub struct {
	drpc.Conn

	away atomic.Bool
}

func (h *absentHub) Invoke(ctx context.Context, name string, enc drpc.Encoding, in, out drpc.Message) error {
	if h.away.Load() {
		return errcode.Unavailable.Errorf("the hub is away")
	}
	return h.Conn.Invoke(ctx, name, enc, in, out)
}

func (r *rig) linkAbsentHub() *absentHub {
	hub := &absentHub{Conn: r.bus}
	r.stop()
	r.opts.Authority = hub
	r.open()
	return hub
}

func TestATurnThatEndsWhileTheHubIsAwayCountsOnceItIsBack(t *testing.T) {
	r := newRig(t, "")
	hub := r.linkAbsentHub()
	id := r.startTask()
	r.hook(editors.Stop, "")
	r.takeLine(2, "is still open")

	hub.away.Store(true)
	r.hook(editors.Stop, "all done")
	r.waitForReason(fleet.Busy, "the hub is away")
	hub.away.Store(false)
	r.waitForStatus(id, "completed")
	bustest.Equal(t, r.taskByID(id).GetResult().GetText(), `{"reply":"all done"}`)
}

func TestAnAgentThatIsStoppedWhileTheHubIsAwayGoesOnWithItsTaskAfterARestart(t *testing.T) {
	r := newRig(t, "")
	hub := r.linkAbsentHub()
	id := r.startTask()
	r.writeInWorktree("half")

	hub.away.Store(true)
	bustest.Must(r.Stop(t.Context(), "ada"))
	hub.away.Store(false)
	r.waitForStatus(id, "pending")
	r.waitForReason(fleet.Stopped, "it was stopped")

	bustest.Must(r.restart(lineReader...))
	r.hook(editors.Start, "")
	r.takeLine(2, "You were restarted")
	r.writeInWorktree("rest")
	r.setStatus("ada", id, "completed")
	bustest.Equal(t, strings.Join(r.taskByID(id).GetWork().GetFiles(), " "), "half rest")
}

func TestACommandThatExitsAfterItsTurnCompletesItsTask(t *testing.T) {
	r := newRig(t, "")
	bustest.Must(0, r.create("ada", "/bin/sh", "-c", `read -r line; echo "$line" > ~/typed; read -r reminder`))
	r.hook(editors.Start, "")
	r.takeLine(1, "Add paging")
	r.writeInWorktree("paging")
	r.hook(editors.Stop, "all done")
	r.waitFor(fleet.Stopped, "completed")
	if mail := r.bus.Mail(bustest.Person("pat")); !strings.Contains(mail, "all done") {
		t.Errorf("the sender got %q", mail)
	}
}

// restart launches ada again.
func (r *rig) restart(command ...string) (*coordv1.RestartFleetAgentResponse, error) {
	return r.Restart(r.t.Context(), &coordv1.RestartFleetAgentRequest{Name: "ada", Command: command})
}

// reopenUntilIdle opens the fleet anew, and waits until no worker keeps the daemon from exiting.
func (r *rig) reopenUntilIdle() {
	var ended atomic.Bool
	r.stop()
	r.opts.Hold = func() func() { return func() { ended.Store(true) } }
	r.open()
	tmuxtest.Until(r.t, "ada's worker ends", ended.Load)
}

func TestANewDaemonLeavesItsTaskToAnEditorWithAStoppedAgentsName(t *testing.T) {
	r := newRig(t, "")
	r.startIdle()
	bustest.Must(r.Stop(t.Context(), "ada"))
	r.reopenUntilIdle()

	id := r.sendTask(bustest.Person("pat"), "anyone", "Add paging")
	r.claimTask("ada", id)
	r.reopenUntilIdle()
	bustest.Equal(t, r.taskByID(id).GetStatus(), "in_progress")
}

func TestAnAgentThatWasCutOffKeepsItsTaskButNotTheDaemon(t *testing.T) {
	r := newRig(t, "")
	id := r.startTask()
	r.stop()
	bustest.Must(0, syscall.Kill(int(r.supervisorState().Self.GetPid()), syscall.SIGKILL))
	r.reopenUntilIdle()
	bustest.Equal(t, r.taskByID(id).GetStatus(), "in_progress")
}

func TestATaskThatKeepsCrashingItsEditorIsBlocked(t *testing.T) {
	r := newRig(t, "")
	id := r.startTask()
	// The supervisor ends too, so that it never sees crashes in a row.
	crash := func() {
		bustest.Must(0, syscall.Kill(int(r.supervisorState().Self.GetPid()), syscall.SIGKILL))
		r.waitForReason(fleet.Stopped, "pane is gone")
		bustest.Must(r.restart(lineReader...))
		r.hook(editors.Start, "")
	}
	for line := 2; line <= 6; line++ {
		crash()
		r.takeLine(line, "You were restarted")
	}
	crash()
	r.waitForStatus(id, "blocked")
	if note := r.taskByID(id).GetNote(); !strings.Contains(note, "crashed 6 times") {
		t.Errorf("the note is %q", note)
	}
}

// oldHub is a bus that knows neither incidents nor the pool.
type oldHub struct{ drpc.Conn }

func (h oldHub) Invoke(ctx context.Context, name string, enc drpc.Encoding, in, out drpc.Message) error {
	if strings.Contains(name, "IncidentService") {
		return errcode.Unsupported.Errorf("unknown call")
	}
	return h.Conn.Invoke(ctx, name, enc, in, out)
}

func (h oldHub) NewStream(ctx context.Context, name string, enc drpc.Encoding) (drpc.Stream, error) {
	if strings.HasSuffix(name, "WatchPoolTasks") {
		return nil, errcode.Unsupported.Errorf("unknown call")
	}
	return h.Conn.NewStream(ctx, name, enc)
}

func TestAnOlderHubKeepsNoAgentFromGoingOnAfterACrash(t *testing.T) {
	r := newRig(t, "")
	r.stop()
	r.opts.Authority = oldHub{r.bus}
	r.open()
	r.startIdle()
	r.waitForReason(fleet.Idle, "upgrade the hub")

	r.sendTask(bustest.Person("pat"), "ada", "Add paging")
	r.takeLine(1, "Add paging")
	bustest.Must(0, syscall.Kill(int(r.supervisorState().Command.GetPid()), syscall.SIGKILL))
	r.waitForLine(2, "You were restarted")
}

func TestAnAgentIsToldItsTaskAgainAfterAClear(t *testing.T) {
	r := newRig(t, "")
	r.startTask()
	hook := &coordv1.HookRequest{Event: &coordv1.HookEvent{Kind: string(editors.Start), Source: "clear"}}
	r.fleet.ObserveHook(hook, &coordv1.ReportTurnResponse{AgentId: bustest.Must(r.fleet.ByName("ada")).ID})
	if line := r.waitForLine(2, "Add paging"); !strings.Contains(line, "You are the agent ada") {
		t.Errorf("she got %q", line)
	}
}
