package local_test

import (
	"context"
	"crypto/rand"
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

// noTranscripts stands in for the meter. The tests report to the bus themselves.
type noTranscripts struct{}

func (noTranscripts) CatchUp(context.Context) []string             { return nil }
func (noTranscripts) CatchUpWith(context.Context, string) []string { return nil }

// useTokens reports a response of ada's.
func (r *rig) useTokens(n int64) {
	record := &coordv1.UsageRecord{Id: rand.Text(), AgentId: bustest.Must(r.fleet.ByName("ada")).ID, CacheRead: n}
	req := &coordv1.ReportUsageRequest{Records: []*coordv1.UsageRecord{record}}
	bustest.Must(coordv1.NewDRPCUsageServiceClient(r.bus).ReportUsage(r.t.Context(), req))
}

func (r *rig) setBudget(checkout, setting string) {
	bustest.Must(0, os.WriteFile(filepath.Join(checkout, ".coord.toml"), []byte("[fleet]\n"+setting), 0o600))
}

// waitForBudgetAlert reads the person's mail until that tells of a budget, and returns it.
func (r *rig) waitForBudgetAlert() (mail string) {
	r.t.Helper()
	tmuxtest.Until(r.t, "the person is told", func() bool {
		mail += r.bus.Mail(bustest.Person("pat"))
		return strings.Contains(mail, "budget")
	})
	return mail
}

func TestPastTheDailyBudgetNoTaskStartsUntilThePersonRaisesIt(t *testing.T) {
	r := newRig(t, "[fleet]\nmax_daily_tokens = 1000")
	first := r.startTask()
	next := r.sendTask(bustest.Person("pat"), "ada", "Add sorting")
	r.useTokens(1000)
	r.setBudget(r.inWorktree(""), "max_daily_tokens = 9000")
	r.setStatus("ada", first, "completed")
	r.hook(editors.Stop, "")

	const reason = "the daily budget of 1,000 tokens is spent; raise max_daily_tokens"
	r.waitForReason(fleet.Idle, reason)
	bustest.Equal(t, strings.Count(r.waitForBudgetAlert(), reason), 1)

	told, _, err := r.Start(t.Context(), &coordv1.StartFleetTaskRequest{Name: "ada", Description: "Add filters"})
	if !strings.Contains(told.GetReason(), reason) {
		t.Errorf("one more task is answered with %v, %v", told, err)
	}
	bustest.Must(r.Cancel(t.Context(), "ada"))

	// The next daemon does not say so again.
	r.stop()
	r.open()
	r.waitForReason(fleet.Idle, reason)
	bustest.Equal(t, r.taskByID(next).GetStatus(), "pending")
	r.setBudget(filepath.Join(r.home, "shop"), "max_daily_tokens = 1001")
	r.waitForLine(2, "Add sorting")
	bustest.Equal(t, strings.Count(r.bus.Mail(bustest.Person("pat")), reason), 0)
}

func TestATaskPastItsBudgetGetsNoFurtherTurn(t *testing.T) {
	r := newRig(t, "[fleet]\nmax_task_tokens = 1000")
	id := r.startTask()
	r.useTokens(1001)
	r.hook(editors.Stop, "")
	if mail := r.waitForBudgetAlert(); !strings.Contains(mail, "coord task cancel "+id[:8]) {
		t.Errorf("the person got %q", mail)
	}
	bustest.Equal(t, r.taskByID(id).GetStatus(), "in_progress")
	r.waitForLine(1, "Add paging")

	// Another task has a budget of its own.
	r.sendTask(bustest.Person("pat"), "ada", "Add sorting")
	cancel := &coordv1.UpdateTaskRequest{Caller: bustest.Person("pat"), Id: id, Status: "canceled"}
	bustest.Must(r.taskClient().UpdateTask(t.Context(), cancel))
	r.waitForLine(2, "Add sorting")
}

func TestABudgetThatCannotBeReadHoldsWorkBack(t *testing.T) {
	r := newRig(t, "")
	r.startIdle()
	r.setBudget(filepath.Join(r.home, "shop"), "max_daily_tokens = lots")
	r.sendTask(bustest.Person("pat"), "ada", "Add paging")
	r.waitForReason(fleet.Idle, "the token budgets cannot be read")
	if mail := r.waitForBudgetAlert(); !strings.Contains(mail, "line 2") {
		t.Errorf("the person got %q", mail)
	}
}
