package local_test

import (
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/local"
	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// stateOnBus returns ada's state in the roster, and the kind of her trouble.
func (r *rig) stateOnBus() string {
	ada := bustest.Must(r.bus.Agents.ListAgents(r.t.Context(), &coordv1.ListAgentsRequest{})).GetAgents()[0]
	return strings.TrimSpace(ada.GetState() + " " + ada.GetTrouble().GetKind())
}

func (r *rig) waitForStateOnBus(want string) {
	r.t.Helper()
	tmuxtest.Until(r.t, "the roster has ada as "+want, func() bool { return r.stateOnBus() == want })
}

func TestADialogShowsAsWaitingAndTheTaskComesOnceItIsAnswered(t *testing.T) {
	r := newRig(t, "")
	askFirst := `echo 'Update now? Enter to confirm'; read -r answer; printf '\033[2J\033[H'; ` + lineReader[2]
	bustest.Must(0, r.create("ada", "/bin/sh", "-c", askFirst))
	r.hook(editors.Start, "")
	r.waitForStateOnBus("waiting waiting")
	ada := bustest.Must(r.Get(t.Context(), "ada"))
	bustest.Equal(t, ada.GetStatus()+": "+ada.GetReason(), "busy: the pane shows a dialog; see `coord fleet attach`")

	r.stop()
	r.open()
	bustest.Must(0, tmux.At(ada.GetPane()).Enter(t.Context(), ada.GetPane().GetTarget()))
	r.waitForTyped("Add paging")
	r.waitForStateOnBus("idle")
}

func TestAnAgentThatDiedWithNoDaemonIsGoneBeforeAnyWorkerRuns(t *testing.T) {
	r := newRig(t, "")
	r.startWorking()
	r.stop()
	for _, agent := range bustest.Must(local.SupervisedAgents(r.opts.Workspace)) {
		bustest.Must(0, agent.Stop(t.Context()))
	}
	bustest.Equal(t, r.stateOnBus(), "idle")

	bustest.Must(local.Open(t.Context(), r.opts)).ShowEnded(t.Context())
	bustest.Equal(t, r.stateOnBus(), "gone exited")

	r.open()
	bustest.Must(r.Restart(t.Context(), &coordv1.RestartFleetAgentRequest{Name: "ada", Command: lineReader}))
	r.waitForStateOnBus("idle")
	bustest.Must(r.Stop(t.Context(), "ada"))
	r.waitForStateOnBus("gone stopped")
}

func TestDeleteWithdrawsTheAgentsRequests(t *testing.T) {
	r := newRig(t, "")
	r.startWorking()
	approvals := coordv1.NewDRPCApprovalServiceClient(r.bus)
	tasks := coordv1.NewDRPCTaskServiceClient(r.bus)
	send := &coordv1.SendTaskRequest{Caller: bustest.Person("pat"), Description: "Migrate"}
	pooled := bustest.Must(tasks.SendTask(t.Context(), send)).GetTask().GetId()
	bustest.Must(tasks.ClaimTask(t.Context(), &coordv1.ClaimTaskRequest{Caller: bustest.As("ada"), Id: pooled}))
	for _, req := range []*coordv1.RequestApprovalRequest{
		{Caller: bustest.As("ada"), Reason: "with no task"},
		{Caller: bustest.As("ada"), Reason: "with a task", TaskId: pooled},
		{Caller: r.bus.Join("bob", ""), Reason: "of another"},
	} {
		bustest.Must(approvals.RequestApproval(t.Context(), req))
	}

	bustest.Must(r.Delete(t.Context(), "ada"))
	left := bustest.Must(approvals.ListApprovals(t.Context(), &coordv1.ListApprovalsRequest{Status: "pending"})).GetApprovals()
	if len(left) != 1 || left[0].GetRequester() != "bob" {
		t.Errorf("pending: %v, want only bob's", left)
	}
	bustest.Equal(t, bustest.Must(tasks.GetTask(t.Context(), &coordv1.GetTaskRequest{Id: pooled})).GetTask().GetStatus(), "pending")
}

func TestBeingSeenDoesNotEndAStall(t *testing.T) {
	r := newRig(t, "[fleet]\nstall_after = '1s'")
	r.startWorking()
	// An editor's sessions keep it present, and are no sign of work.
	tmuxtest.Until(t, "ada is flagged", func() bool {
		bustest.Must(r.bus.Agents.Heartbeat(t.Context(), &coordv1.HeartbeatRequest{Caller: bustest.As("ada")}))
		return bustest.Must(r.Get(t.Context(), "ada")).GetStalled()
	})
	r.waitFor(fleet.Busy, "in_progress")
	bustest.Equal(t, strings.Count(r.bus.Mail(bustest.Person("pat")), "seems stalled"), 1)
}
