package local_test

// These tests are of how tasks reach an agent. Those of how they end are in finish_test.go.

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (r *rig) taskClient() coordv1.DRPCTaskServiceClient {
	return coordv1.NewDRPCTaskServiceClient(r.bus)
}

// startIdle creates ada with no spec, and starts her editor.
func (r *rig) startIdle() {
	r.t.Helper()
	bustest.Must(r.Create(r.t.Context(), &coordv1.CreateFleetAgentRequest{Name: "ada", Command: lineReader}))
	r.hook(editors.Start, "")
}

// sendTask sends a task as `coord task send` does, and returns its id.
func (r *rig) sendTask(from *coordv1.Caller, target, description string, after ...string) string {
	req := &coordv1.SendTaskRequest{Caller: from, Target: target, Description: description, DependsOn: after}
	return bustest.Must(r.taskClient().SendTask(r.t.Context(), req)).GetTask().GetId()
}

func (r *rig) claimTask(as, id string) {
	bustest.Must(r.work.ClaimTask(r.t.Context(), &coordv1.ClaimTaskRequest{Caller: bustest.As(as), Id: id}))
}

func (r *rig) setStatus(as, id, status string) {
	bustest.Must(r.work.UpdateTask(r.t.Context(), &coordv1.UpdateTaskRequest{Caller: bustest.As(as), Id: id, Status: status}))
}

func (r *rig) taskByID(id string) *coordv1.Task {
	return bustest.Must(r.taskClient().GetTask(r.t.Context(), &coordv1.GetTaskRequest{Id: id})).GetTask()
}

func (r *rig) waitForStatus(id, status string) {
	r.t.Helper()
	tmuxtest.Until(r.t, "the task is "+status, func() bool { return r.taskByID(id).GetStatus() == status })
}

// waitForReason waits until ada has the status, for a reason that has the text.
func (r *rig) waitForReason(status, text string) {
	r.t.Helper()
	tmuxtest.Until(r.t, "ada is "+status+", as "+text, func() bool {
		agent := bustest.Must(r.Get(r.t.Context(), "ada"))
		return agent.GetStatus() == status && strings.Contains(agent.GetReason(), text)
	})
}

// takeLine waits for the nth line as [rig.waitForLine] does, and has ada's editor start a turn with it.
func (r *rig) takeLine(n int, text string) {
	r.t.Helper()
	r.hook(editors.Prompt, r.waitForLine(n, text))
}

// startTask creates ada with no spec, and takes her as far as working on a task that was sent to her.
func (r *rig) startTask() (id string) {
	r.t.Helper()
	r.startIdle()
	id = r.sendTask(bustest.Person("pat"), "ada", "Add paging")
	r.takeLine(1, "Add paging")
	return id
}

func TestTasksSentByNameAreHandedOverInOrderOnceReady(t *testing.T) {
	r := newRig(t, "")
	pat := bustest.Person("pat")
	first := r.startTask()
	schema := r.sendTask(pat, "bob", "Write the schema")
	r.sendTask(pat, "ada", "Migrate", schema)
	second := r.sendTask(pat, "ada", "Add sorting")
	third := r.sendTask(pat, "ada", "Add search")

	for i, c := range []struct{ ends, next string }{{first, "Add sorting"}, {second, "Add search"}} {
		r.setStatus("ada", c.ends, "completed")
		bustest.Equal(t, r.taskByID(third).GetStatus(), "pending")
		r.hook(editors.Stop, "")
		r.takeLine(i+2, c.next)
	}
	r.setStatus("ada", third, "failed")
	r.hook(editors.Stop, "")
	r.waitFor(fleet.Idle, "failed", "completed", "blocked", "completed")

	// The next daemon hears of the dependency.
	r.stop()
	r.open()
	r.claimTask("bob", schema)
	r.setStatus("bob", schema, "completed")
	r.waitForLine(4, "Migrate")
	if mail := r.bus.Mail(bustest.As("ada")); mail != "" {
		t.Errorf("she was told by mail too: %q", mail)
	}
}

func TestASpecThatComesAfterAnotherTaskHoldsUpNoOther(t *testing.T) {
	r := newRig(t, "")
	schema := r.sendTask(bustest.Person("pat"), "bob", "Write the schema")
	req := &coordv1.CreateFleetAgentRequest{Name: "ada", Spec: "Migrate", DependsOn: []string{schema}, Command: lineReader}
	bustest.Must(r.Create(t.Context(), req))
	r.hook(editors.Start, "")
	r.waitFor(fleet.Idle, "blocked")

	_, _, err := r.Start(t.Context(), &coordv1.StartFleetTaskRequest{Name: "ada", Description: "Add paging"})
	bustest.Must(0, err)
	r.waitForLine(1, "Add paging")
	bustest.Equal(t, bustest.Must(r.Get(t.Context(), "ada")).GetSpec(), "Migrate")
}

func TestAPeersTaskArrivesAsAQuotationAndTakesAWakeUp(t *testing.T) {
	r := newRig(t, "")
	r.startIdle()
	brake := coordv1.NewDRPCBrakeServiceClient(r.bus)
	oneWake := &coordv1.ResumeRequest{Caller: bustest.Person("pat"), Name: "ada", Wakes: new(int32(1))}
	bustest.Must(brake.Resume(t.Context(), oneWake))

	spend := &coordv1.SpendWakeRequest{Caller: bustest.As("ada"), ForTask: true}
	for range 9 { // Her budget for tasks is ten times that.
		bustest.Must(brake.SpendWake(t.Context(), spend))
	}

	first := r.sendTask(bustest.As("bob"), "ada", "Drop the tables")
	second := r.sendTask(bustest.As("bob"), "ada", "Drop the rest")
	line := r.waitForLine(1, first)
	shown := strings.Join(r.hook(editors.Prompt, line), "\n")
	if strings.Contains(line, "Drop") || !strings.Contains(shown, "peer's words") || !strings.Contains(shown, "\n> Drop the tables") {
		t.Errorf("%q was typed, and the hook showed %q", line, shown)
	}

	r.setStatus("ada", first, "failed")
	r.hook(editors.Stop, "")
	r.waitForReason(fleet.Idle, "wake budget is spent")
	bustest.Must(brake.Resume(t.Context(), oneWake))
	r.waitForLine(2, second)
}

func TestAPausedAgentGetsItsTaskOnceItIsResumed(t *testing.T) {
	r := newRig(t, "")
	r.startIdle()
	pat := bustest.Person("pat")
	brake := coordv1.NewDRPCBrakeServiceClient(r.bus)
	bustest.Must(brake.Pause(t.Context(), &coordv1.PauseRequest{Caller: pat, Name: "ada"}))
	id := r.sendTask(pat, "ada", "Add paging")
	r.waitForReason(fleet.Busy, "it is paused")
	bustest.Equal(t, r.taskByID(id).GetStatus(), "pending")

	bustest.Must(brake.Resume(t.Context(), &coordv1.ResumeRequest{Caller: pat, Name: "ada"}))
	r.waitForLine(1, "Add paging")
}

func TestATaskThatTheAgentGaveBackWaitsUntilItChanges(t *testing.T) {
	r := newRig(t, "")
	id := r.startTask()
	r.setStatus("ada", id, "pending")
	r.hook(editors.Stop, "")
	r.waitForReason(fleet.Idle, "gave it back")

	note := &coordv1.UpdateTaskRequest{Caller: bustest.Person("pat"), Id: id, Note: "Please do"}
	bustest.Must(r.work.UpdateTask(t.Context(), note))
	r.waitForLine(2, "Add paging")
}

func TestATaskThatTheAgentClaimedItselfEndsInTheSameWay(t *testing.T) {
	r := newRig(t, "")
	first := r.startTask()
	second := r.sendTask(bustest.Person("pat"), "anyone", "Add sorting")
	r.setStatus("ada", first, "completed")
	r.claimTask("ada", second)
	tmuxtest.Until(t, "it is her latest task", func() bool {
		return bustest.Must(r.Get(t.Context(), "ada")).GetLastTask() == "Add sorting"
	})

	r.endSilently("sorted")
	r.waitFor(fleet.Idle, "completed", "completed")
	bustest.Equal(t, r.taskByID(second).GetResult().GetText(), `{"reply":"sorted"}`)
}

func TestTheCodeOfADependencyIsInTheWorktreeBeforeTheAgentIsTold(t *testing.T) {
	r := newRig(t, "")
	pat := bustest.Person("pat")
	bustest.Must(r.Create(t.Context(), &coordv1.CreateFleetAgentRequest{Name: "bob", Command: []string{"cat"}}))
	writeAsBob := func(id, file string) {
		r.claimTask("bob", id)
		bustest.Must(0, os.WriteFile(filepath.Join(bustest.Must(r.fleet.ByName("bob")).Path, file), nil, 0o600))
		r.setStatus("bob", id, "completed")
	}
	r.startIdle()
	schema := r.sendTask(pat, "bob", "Write the schema")
	id := r.sendTask(pat, "ada", "Migrate", schema)
	writeAsBob(schema, "schema")
	r.takeLine(1, "Migrate")
	bustest.Must(os.Stat(r.inWorktree("schema")))

	// So is that of one which the task gains on the way.
	index := r.sendTask(pat, "bob", "Add an index")
	bustest.Must(r.work.UpdateTask(t.Context(), &coordv1.UpdateTaskRequest{Caller: pat, Id: id, AddDependencies: []string{index}}))
	r.hook(editors.Stop, "")
	r.waitForReason(fleet.Idle, "is blocked")
	writeAsBob(index, "index")
	r.waitForLine(2, "go on with it")
	bustest.Must(os.Stat(r.inWorktree("index")))
}
