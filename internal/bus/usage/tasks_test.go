package usage_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/bus/tasks"
	"github.com/agentcoord/coord/internal/store/storetest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (f *fixture) tasks() coordv1.DRPCTaskServiceClient { return coordv1.NewDRPCTaskServiceClient(f) }

func (f *fixture) send() (id string) {
	req := &coordv1.SendTaskRequest{Caller: bustest.As("lead"), Target: "anyone", Description: "Add paging"}
	return bustest.Must(f.tasks().SendTask(f.t.Context(), req)).GetTask().GetId()
}

// move has an agent claim a task, retry it, or give it a status.
func (f *fixture) move(agent, verb, id string) *coordv1.Task {
	if verb == "claim" {
		return bustest.Must(f.tasks().ClaimTask(f.t.Context(), &coordv1.ClaimTaskRequest{Caller: bustest.As(agent), Id: id})).GetTask()
	}
	req := &coordv1.UpdateTaskRequest{Caller: bustest.As(agent), Id: id, Status: verb}
	if verb == "retry" {
		req = &coordv1.UpdateTaskRequest{Caller: bustest.As(agent), Id: id, Retry: true}
	}
	return bustest.Must(f.tasks().UpdateTask(f.t.Context(), req)).GetTask()
}

// TestAResponseBelongsToTheTaskOfItsTime plays scripts with a step a second. "ada =A" is a response of
// ada's that belongs to the task A, "ada =" one that belongs to none, and "ada turn" starts a turn.
// All is reported at the end, as a daemon does whose hub was away.
func TestAResponseBelongsToTheTaskOfItsTime(t *testing.T) {
	for name, script := range map[string]string{
		"the rest of the turn": "ada turn, ada =, ada claim A, ada =A, ada completed A, ada =A, ada turn, ada =",
		"no known turn":        "ada claim A, ada =A, ada failed A, ada =",
		"two in one turn":      "ada turn, ada claim A, ada completed A, ada =A, ada claim B, ada =B",
		"given back":           "ada claim A, ada =A, ada pending A, bob claim A, ada =, bob =A",
		"retried":              "ada claim A, ada =A, ada failed A, lead retry A, ada =, bob claim A, bob =A",
		"canceled by another":  "ada claim A, ada turn, lead canceled A, ada =A, ada turn, ada =",
		"blocked alone":        "ada claim A, ada blocked A, ada turn, ada =A",
		"set aside":            "ada claim A, ada blocked A, ada claim B, ada turn, ada =B, ada completed B, ada =B, ada turn, ada =A",
		"taken up again":       "ada claim A, ada blocked A, ada claim B, ada blocked B, ada in_progress A, ada turn, ada =A",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { play(newFixture(t, bustest.Start(t, storetest.SQLite(t))), script) })
		})
	}
}

func play(f *fixture, script string) {
	agentIDs := map[string]string{"ada": f.join("ada"), "bob": f.join("bob")}
	taskIDs := map[string]string{"A": f.send(), "B": f.send()}
	var turnStartedAt int64
	var records []*coordv1.UsageRecord
	want := map[string]int64{}

	for i, step := range strings.Split(script, ", ") {
		time.Sleep(time.Second)
		words := strings.Fields(step)
		task, isResponse := strings.CutPrefix(words[1], "=")
		switch {
		case isResponse:
			record := response(fmt.Sprint(i), agentIDs[words[0]], time.Now().UnixMilli(), 1<<i)
			record.TurnStartedAt = turnStartedAt
			records = append(records, record)
			want[taskIDs[task]] += record.GetInput()
		case words[1] == "turn":
			turnStartedAt = time.Now().UnixMilli()
		default:
			f.move(words[0], words[1], taskIDs[words[2]])
		}
	}

	f.report(records...)
	got := map[string]int64{}
	for _, row := range bustest.Must(f.GetUsage(f.t.Context(), &coordv1.GetUsageRequest{By: "task"})).GetRows() {
		got[row.GetKey()] = row.GetInput()
	}
	bustest.Equal(f.t, fmt.Sprint(got), fmt.Sprint(want))
}

func TestATasksTokensOutlastItsHolderAndItself(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		former := f.join("ada")
		id := f.send()
		claimedAt := f.move("ada", "claim", id).GetClaimedAt()
		f.report(response("open", former, claimedAt, 1))
		endedAt := f.move("ada", "completed", id).GetCompletedAt()

		bustest.Must(f.Agents.Unregister(t.Context(), &coordv1.UnregisterRequest{Caller: bustest.As("ada")}))
		f.join("eve")
		bustest.Must(f.Agents.Rename(t.Context(), &coordv1.RenameRequest{Caller: bustest.As("eve"), NewName: "ada"}))
		bustest.Must(0, tasks.DeleteBefore(t.Context(), f.Store, endedAt))
		f.report(response("late", former, endedAt, 10), response("after", former, endedAt+1, 100))
		bustest.Equal(t, f.by("task"), " 100; "+id+" 11")

		for budget, want := range map[int64]int{11: 1, 12: 0} {
			resp := bustest.Must(f.ListOverruns(t.Context(), &coordv1.ListOverrunsRequest{MaxTaskTokens: budget, TaskId: id}))
			bustest.Equal(t, len(resp.GetOverruns()), want)
		}
	})
}
