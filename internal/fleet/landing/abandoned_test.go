package landing_test

import (
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestAClashWithAFailedTasksChangesNamesThatTask(t *testing.T) {
	r := newRig(t)
	ada := bustest.As("ada")
	abandoned := r.send("Try something")
	left := r.work("main", files{"draft": "first\n"})
	bustest.Must(r.tasks.ClaimTask(t.Context(), &coordv1.ClaimTaskRequest{Caller: ada, Id: abandoned}))
	fail := &coordv1.UpdateTaskRequest{Caller: ada, Id: abandoned, Status: "failed", Note: "no way", Work: left}
	bustest.Must(r.tasks.UpdateTask(t.Context(), fail))
	id := r.complete(r.send("Go on"), r.work(left.GetCommit(), files{"draft": "second\n"}))

	contains(t, r.land("sent_back", id).GetReason(), "changes of the failed task "+abandoned[:8])
}
