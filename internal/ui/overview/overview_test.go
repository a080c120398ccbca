package overview_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/ui/overview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestALongQueueHidesNoHeldTask(t *testing.T) {
	b := bustest.Start(t, storetest.SQLite(t))
	ann, tasks := b.Join("ann", ""), coordv1.NewDRPCTaskServiceClient(b)
	send := func() {
		bustest.Must(tasks.SendTask(t.Context(), &coordv1.SendTaskRequest{Caller: ann, Description: "work"}))
	}
	send()
	bustest.Must(tasks.ClaimTask(t.Context(), &coordv1.ClaimTaskRequest{Caller: ann}))
	var sending sync.WaitGroup
	for range 20 { // side by side, to share commits
		sending.Go(func() {
			for range overview.MaxTasks/20 + 1 {
				send()
			}
		})
	}
	sending.Wait()
	o := bustest.Must(overview.Source{Conn: b}.Get(t.Context()))
	bustest.Equal(t, fmt.Sprint(o.GetOpenTasks()), "map[in_progress:1 pending:1000]")
	bustest.Equal(t, len(o.GetAgents()[0].GetTasks()), 1)
}

func TestNewerWorkHidesNothingThatWaitsOnThePerson(t *testing.T) {
	b := bustest.Start(t, storetest.SQLite(t))
	ann, tasks := b.Join("ann", ""), coordv1.NewDRPCTaskServiceClient(b)
	send := func(description string, after ...string) string {
		return bustest.Must(tasks.SendTask(t.Context(), &coordv1.SendTaskRequest{Caller: ann, Description: description, DependsOn: after})).GetTask().GetId()
	}
	ask := func(reason string) {
		bustest.Must(coordv1.NewDRPCApprovalServiceClient(b).RequestApproval(t.Context(), &coordv1.RequestApprovalRequest{Caller: ann, Reason: reason}))
	}
	dropped, sound := send("dropped"), send("sound")
	stuck := send("stuck", dropped)
	bustest.Must(tasks.UpdateTask(t.Context(), &coordv1.UpdateTaskRequest{Caller: ann, Id: dropped, Status: "canceled"}))
	ask("oldest")
	var sending sync.WaitGroup
	for range 100 { // side by side, to share commits
		sending.Go(func() {
			ask("newer")
			for range overview.MaxTasks / 100 {
				send("awaits its turn", sound)
			}
		})
	}
	sending.Wait()

	o := bustest.Must(overview.Source{Conn: b}.Get(t.Context()))
	if concerns := o.GetConcerns(); len(concerns) != 2 || concerns[0].GetTaskId() != stuck || concerns[1].GetTaskId() != sound {
		t.Errorf("concerns = %v, want the stuck task and the unclaimed one", concerns)
	}
	bustest.Equal(t, len(o.GetApprovals()), 101)
	bustest.Equal(t, o.GetApprovals()[0].GetReason(), "oldest")
}
