package overview_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/ui/overview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestAWatcherFollowsALongQueueAndCountsNoTaskTwice(t *testing.T) {
	b := bustest.Start(t, storetest.SQLite(t))
	ann := b.Join("ann", "")
	tasks := coordv1.NewDRPCTaskServiceClient(b)
	send := func() {
		bustest.Must(tasks.SendTask(t.Context(), &coordv1.SendTaskRequest{Caller: ann, Description: "work"}))
	}
	var sending sync.WaitGroup
	for range 150 { // side by side, to share commits
		sending.Go(send)
	}
	sending.Wait()

	errDone := errors.New("all was seen")
	hasClaimed := false
	hasSent := false
	err := overview.Source{Conn: b}.Watch(t.Context(), func(o *coordv1.Overview) error {
		switch counts := fmt.Sprint(o.GetOpenTasks()); {
		case !hasClaimed && counts == "map[pending:150]":
			bustest.Must(tasks.ClaimTask(t.Context(), &coordv1.ClaimTaskRequest{Caller: ann}))
			hasClaimed = true
		case !hasSent && counts == "map[in_progress:1 pending:149]":
			send()
			hasSent = true
		case hasSent && counts == "map[in_progress:1 pending:150]":
			return errDone
		case counts != "map[in_progress:1 pending:149]":
			return fmt.Errorf("the open tasks are %s", counts)
		}
		return nil
	})
	if !errors.Is(err, errDone) {
		t.Error(err)
	}
}
