package local_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	"github.com/agentcoord/coord/internal/text/failure"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// failTurn ends ada's turn with an overload, and then fires the hook that says that her editor is idle.
func (r *rig) failTurn() {
	r.failTurnWith(&coordv1.Failure{Cause: failure.Overloaded, Since: 1, RetryAt: 1})
}

func (r *rig) failTurnWith(f *coordv1.Failure) {
	for _, event := range []*coordv1.HookEvent{{Kind: string(editors.Idle), Failure: f}, {Kind: string(editors.Idle)}} {
		answer := &coordv1.ReportTurnResponse{AgentId: bustest.Must(r.fleet.ByName("ada")).ID, Limit: f}
		r.fleet.ObserveHook(&coordv1.HookRequest{Event: event}, answer)
	}
}

func TestAFailedTurnNeitherCancelsNorCompletesItsTask(t *testing.T) {
	r := newRig(t, "")
	r.startWorking()
	r.hook(editors.Stop, "")
	r.waitForLine(2, "is still open")
	r.hook(editors.Prompt, "")
	r.failTurn()
	r.waitFor(fleet.Busy, "in_progress")
	if reason := bustest.Must(r.Get(t.Context(), "ada")).GetReason(); !strings.Contains(reason, "overloaded") {
		t.Errorf("its reason is %q", reason)
	}

	if recap := strings.Join(r.hook(editors.Prompt, "go on"), "\n"); !strings.Contains(recap, "is still yours") {
		t.Errorf("it was told %q", recap)
	}
	r.endSilently("all done") // It is reminded again, and nothing else has been typed.
	r.waitFor(fleet.Idle, "completed")
}

func TestALimitedAgentGetsNoNewTaskUntilATurnHasWorked(t *testing.T) {
	r := newRig(t, "")
	r.startWorking()
	r.failTurn()
	tasks := coordv1.NewDRPCTaskServiceClient(r.bus)
	bustest.Must(tasks.SendTask(t.Context(), &coordv1.SendTaskRequest{Caller: bustest.Person("pat"), Target: "ada", Description: "Next"}))
	held := bustest.Must(tasks.ListTasks(t.Context(), &coordv1.ListTasksRequest{Status: "in_progress"})).GetTasks()[0]
	bustest.Must(tasks.UpdateTask(t.Context(), &coordv1.UpdateTaskRequest{Caller: bustest.Person("pat"), Id: held.GetId(), Status: "canceled"}))
	r.waitFor(fleet.Busy, "pending", "canceled")

	r.stop()
	r.open()
	r.waitFor(fleet.Busy, "pending", "canceled")
	r.hook(editors.Prompt, "go on")
	r.hook(editors.Stop, "")
	r.waitForLine(2, "Next")
}

func TestAnEditorThatIsStartedAgainIsNoLongerLimited(t *testing.T) {
	r := newRig(t, "")
	r.startWorking()
	r.failTurn()
	bustest.Must(0, syscall.Kill(int(r.supervisorState().Command.GetPid()), syscall.SIGKILL))
	tmuxtest.Until(t, "it runs again, with no hook and no limit", func() bool {
		agent := bustest.Must(r.Get(t.Context(), "ada"))
		return agent.GetRestarts() == 1 && !strings.Contains(agent.GetReason(), "limited")
	})
	r.waitForLine(2, "You were restarted")
}

func TestALimitEndsAStall(t *testing.T) {
	r := newRig(t, "[fleet]\nstall_after = '1ms'")
	id := r.startTask()
	tmuxtest.Until(t, "the task is flagged", func() bool { return r.taskByID(id).GetStalled() })
	r.failTurn()
	tmuxtest.Until(t, "it no longer is", func() bool { return !r.taskByID(id).GetStalled() })
}

func TestAFallbackTakesOverAtALongLimitAsSoonAsItIsFree(t *testing.T) {
	r := newRig(t, `roles.first = {command = "cat", fallback = "second"}
roles.second = {command = "cat", fallback = "first"}`)
	bustest.Must(r.Trust(t.Context(), nil, false))
	bustest.Must(r.Create(t.Context(), &coordv1.CreateFleetAgentRequest{Name: "ada", Role: "first"}))
	failUntil := func(since, resetsAt time.Time) {
		r.failTurnWith(&coordv1.Failure{Cause: failure.UsageLimit, Since: since.UnixMilli(), ResetsAt: resetsAt.UnixMilli()})
	}
	waitForRole := func(role string) {
		tmuxtest.Until(t, "she runs as "+role, func() bool {
			agent := bustest.Must(r.Get(t.Context(), "ada"))
			return agent.GetRole() == role && agent.GetStatus() != fleet.Pending
		})
	}

	failUntil(time.Now().Add(-time.Hour), time.Now().Add(3*time.Second))
	waitForRole("second")
	failUntil(time.Now(), time.Now().Add(7*24*time.Hour))
	waitForRole("first")
}

func TestAfterACrashAnAgentStillWaitsForAResetThatIsKnown(t *testing.T) {
	r := newRig(t, "")
	r.startWorking()
	f := &coordv1.Failure{Cause: failure.UsageLimit, ResetsAt: time.Now().Add(time.Hour).UnixMilli()}
	r.reportTurn(&coordv1.ReportTurnRequest{Kind: string(editors.Idle), Failure: f})
	r.failTurnWith(f)
	r.crashUnseen()
	r.waitForStateOnBus("limited")
	r.waitForReason(fleet.Busy, "usage limit")
	r.waitForLine(1, "Add paging")

	bustest.Must(coordv1.NewDRPCBrakeServiceClient(r.bus).Resume(t.Context(), &coordv1.ResumeRequest{Caller: bustest.Person("pat"), Name: "ada"}))
	r.stop()
	r.open()
	r.waitForLine(2, "You were restarted")
}

func TestAnEditorThatIsStartedAgainIsNotGone(t *testing.T) {
	r := newRig(t, "")
	r.startIdle()
	r.crashUnseen()
	r.waitForStateOnBus("idle")
}

// reportTurn tells the bus of a hook of ada's editor.
func (r *rig) reportTurn(req *coordv1.ReportTurnRequest) {
	req.Caller = &coordv1.Caller{Session: "ada's", Bound: "ada", Origin: &coordv1.Origin{Client: "claude", Conversation: "c"}}
	bustest.Must(coordv1.NewDRPCTurnServiceClient(r.bus).ReportTurn(r.t.Context(), req))
}

// crashUnseen kills ada's editor while no daemon runs, which leaves her as gone on the bus.
func (r *rig) crashUnseen() {
	ended := &coordv1.HeartbeatRequest{Caller: &coordv1.Caller{AgentId: bustest.Must(r.fleet.ByName("ada")).ID}, Ended: true}
	r.stop()
	bustest.Must(0, syscall.Kill(int(r.supervisorState().Command.GetPid()), syscall.SIGKILL))
	tmuxtest.Until(r.t, "it runs again", func() bool { return r.supervisorState().Runs == 2 })
	bustest.Must(r.bus.Agents.Heartbeat(r.t.Context(), ended))
	r.open()
}
