package local_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// gatedCheck runs for as long as ~/gate exists, and then fails if the work has a file called broken.
const gatedCheck = "land.check = 'while test -e ~/gate; do sleep 0.05; done; test ! -e broken'"

// closeGate trusts [gatedCheck], and keeps it from ending until open is called.
func (r *rig) closeGate() (open func()) {
	bustest.Must(r.Trust(r.t.Context(), nil, false))
	gate := filepath.Join(r.home, "gate")
	bustest.Must(0, os.WriteFile(gate, nil, 0o600))
	return func() { bustest.Must(0, os.Remove(gate)) }
}

// inWorktree returns the path of a file in ada's worktree.
func (r *rig) inWorktree(name string) string {
	return filepath.Join(bustest.Must(r.fleet.ByName("ada")).Path, name)
}

func (r *rig) writeInWorktree(name string) {
	bustest.Must(0, os.WriteFile(r.inWorktree(name), []byte(name), 0o600))
}

func (r *rig) supervisorState() supervisor.State {
	return supervisor.ReadState(filepath.Join(r.opts.Workspace.Dir(), "fleet", "ada"))
}

// closePane ends ada's command for good, as closing her pane does.
func (r *rig) closePane() {
	r.t.Helper()
	bustest.Must(0, syscall.Kill(int(r.supervisorState().Self.GetPid()), syscall.SIGHUP))
	r.waitForReason(fleet.Stopped, "")
}

// askApproval has ada make a request, and returns a function that approves it.
func (r *rig) askApproval(taskID string) (approve func()) {
	approvals := coordv1.NewDRPCApprovalServiceClient(r.bus)
	ask := &coordv1.RequestApprovalRequest{Caller: bustest.As("ada"), TaskId: taskID, Reason: "Drop the table?"}
	id := bustest.Must(approvals.RequestApproval(r.t.Context(), ask)).GetApproval().GetId()
	return func() {
		decide := &coordv1.DecideApprovalRequest{Caller: bustest.Person("pat"), Id: id, Decision: "approved"}
		bustest.Must(approvals.DecideApproval(r.t.Context(), decide))
	}
}

func TestARequestThatNamesNoTaskKeepsItFromCompleting(t *testing.T) {
	r := newRig(t, "")
	id := r.startTask()
	r.hook(editors.Stop, "")
	r.takeLine(2, "set it blocked")
	approve := r.askApproval("")
	r.hook(editors.Stop, "I have asked")
	r.waitForReason(fleet.Idle, "waits for the decision")
	bustest.Equal(t, r.taskByID(id).GetStatus(), "in_progress")

	// No mail wakes her, so she is told to go on. She then has two silent ends again.
	approve()
	r.bus.Mail(bustest.As("ada"))
	r.takeLine(3, "go on with it")
	r.endSilently("dropped")
	r.waitFor(fleet.Idle, "completed")
}

func TestARequestFromAnEarlierTaskStopsTheCompletionButNotTheReminder(t *testing.T) {
	r := newRig(t, "")
	first := r.startTask()
	second := r.sendTask(bustest.Person("pat"), "ada", "Add sorting")
	r.askApproval(first)
	r.hook(editors.Stop, "I have asked")
	r.takeLine(2, "Add sorting")
	r.endSilently("sorted")
	r.waitForReason(fleet.Idle, second[:8]+" waits for the decision")
}

func TestATaskIsFollowedAgainAfterItsApprovalAlsoByALaterDaemon(t *testing.T) {
	r := newRig(t, "")
	id := r.startTask()
	approve := r.askApproval(id)
	r.hook(editors.Stop, "I have asked")
	r.waitForReason(fleet.Idle, "waits for an approval")

	// The decision's mail wakes her, so nothing but the reminder is typed.
	r.stop()
	r.open()
	r.hook(editors.Prompt, "You have mail")
	approve()
	tmuxtest.Until(t, "the task is no longer set aside", func() bool {
		return bustest.Must(r.Get(t.Context(), "ada")).GetReason() == ""
	})
	r.endSilently("dropped")
	r.waitFor(fleet.Idle, "completed")
}

func TestNoEndOfATurnCompletesATaskAfterARejection(t *testing.T) {
	for name, namesTask := range map[string]bool{"the request names the task": true, "it names none": false} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "")
			id := r.startTask()
			approvals := coordv1.NewDRPCApprovalServiceClient(r.bus)
			ask := &coordv1.RequestApprovalRequest{Caller: bustest.As("ada"), Reason: "Drop the table?"}
			if namesTask {
				ask.TaskId = id
			}
			request := bustest.Must(approvals.RequestApproval(t.Context(), ask)).GetApproval().GetId()
			reject := &coordv1.DecideApprovalRequest{Caller: bustest.Person("pat"), Id: request, Decision: "rejected"}
			bustest.Must(approvals.DecideApproval(t.Context(), reject))

			r.endSilently("dropped")
			r.waitForStatus(id, "blocked")
			if mail := r.bus.Mail(bustest.Person("pat")); !strings.Contains(mail, request[:8]+" was rejected") {
				t.Errorf("the sender was told %q", mail)
			}
			r.setStatus("ada", id, "in_progress")
			r.setStatus("ada", id, "completed")
			r.waitForStatus(id, "completed")
		})
	}
}

func TestADecisionAfterTheReminderBringsAnother(t *testing.T) {
	r := newRig(t, "")
	r.startTask()
	r.hook(editors.Stop, "")
	r.takeLine(2, "is still open")
	approve := r.askApproval("")
	approve()
	r.endSilently("dropped")
	r.waitFor(fleet.Idle, "completed")
}

func TestATaskWaitsForThoseThatItsHolderSentButNotForItsDependents(t *testing.T) {
	r := newRig(t, "")
	id := r.startTask()
	ada := bustest.As("ada")
	part := r.sendTask(ada, "anyone", "Write the query")
	review := r.sendTask(ada, "anyone", "Review it", id)
	r.sendTask(ada, "anyone", "Release it", review)
	r.hook(editors.Stop, "I wait")
	r.waitForReason(fleet.Idle, "waits for task "+part[:8])

	r.claimTask("bob", part)
	r.setStatus("bob", part, "completed")
	r.bus.Mail(ada)
	r.takeLine(2, "go on with it")
	r.endSilently("all done")
	r.waitForStatus(review, "pending")
}

func TestABlockedTaskFreesTheAgentAndGoesOnAfterTheOthers(t *testing.T) {
	r := newRig(t, "")
	first := r.startTask()
	second := r.sendTask(bustest.Person("pat"), "ada", "Add sorting")
	r.setStatus("ada", first, "blocked")
	r.hook(editors.Stop, "Which page size?")
	r.takeLine(2, "Add sorting")

	r.setStatus("ada", first, "in_progress")
	r.setStatus("ada", second, "completed")
	r.hook(editors.Stop, "")
	r.waitForLine(3, "Task "+first+" is still yours")
}

func TestAFailedCheckComesBeforeTheNextTask(t *testing.T) {
	r := newRig(t, gatedCheck)
	openGate := r.closeGate()
	first := r.startTask()
	r.sendTask(bustest.Person("pat"), "ada", "Add sorting")
	r.writeInWorktree("broken")
	r.endSilently("all done")
	r.waitForReason(fleet.Busy, "the check runs")

	openGate()
	r.takeLine(3, "has failed the check")
	bustest.Must(0, os.Rename(r.inWorktree("broken"), r.inWorktree("mended")))
	r.endSilently("mended")
	r.waitForLine(5, "Add sorting")
	bustest.Equal(t, r.taskByID(first).GetStatus(), "completed")
	bustest.Equal(t, strings.Join(r.taskByID(first).GetWork().GetFiles(), " "), "mended")
}

func TestCancelEndsATaskWhoseCheckRuns(t *testing.T) {
	r := newRig(t, gatedCheck)
	r.closeGate()
	id := r.startTask()
	r.writeInWorktree("paging")
	r.setStatus("ada", id, "completed")
	r.hook(editors.Stop, "")
	r.waitForReason(fleet.Busy, "the check runs")

	bustest.Must(r.Cancel(t.Context(), "ada"))
	r.waitFor(fleet.Idle, "canceled")
}

func TestACheckOutlivesTheCommand(t *testing.T) {
	r := newRig(t, gatedCheck)
	openGate := r.closeGate()
	id := r.startTask()
	r.writeInWorktree("paging")
	r.setStatus("ada", id, "completed")
	r.closePane()

	openGate()
	r.waitFor(fleet.Stopped, "completed")
}

func TestTheWorkOfAnAgentThatExitsIsRecorded(t *testing.T) {
	r := newRig(t, "")
	id := r.startTask()
	next := r.sendTask(bustest.Person("pat"), "ada", "Add sorting")
	r.writeInWorktree("half")
	r.closePane()

	r.waitForStatus(id, "failed")
	bustest.Equal(t, strings.Join(r.taskByID(id).GetWork().GetFiles(), " "), "half")
	bustest.Equal(t, r.taskByID(next).GetStatus(), "pending")
}

func TestAnEditorThatCrashesIsToldOfATaskThatItClaimedItself(t *testing.T) {
	r := newRig(t, "")
	r.startIdle()
	id := r.sendTask(bustest.Person("pat"), "anyone", "Add paging")
	r.hook(editors.Prompt, "Find work")
	r.claimTask("ada", id)
	tmuxtest.Until(t, "the fleet follows it", func() bool { return bustest.Must(r.fleet.ByName("ada")).Busy })

	bustest.Must(0, syscall.Kill(int(r.supervisorState().Command.GetPid()), syscall.SIGKILL))
	tmuxtest.Until(t, "it runs again", func() bool { return r.supervisorState().Runs == 2 })
	r.hook(editors.Start, "")
	r.waitForLine(1, "Task "+id+" is yours.")
	r.waitForTyped("You were restarted")
}
