package merge_test

import (
	"fmt"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func (b bus) finishWithWork(id string) {
	bob := bustest.As("bob")
	work := &coordv1.Work{Base: "ba5e", Commit: "c1", Files: []string{"a.go"}}
	bustest.Must(b.tasks.ClaimTask(b.t.Context(), &coordv1.ClaimTaskRequest{Caller: bob, Id: id}))
	bustest.Must(b.tasks.UpdateTask(b.t.Context(), &coordv1.UpdateTaskRequest{Caller: bob, Id: id, Status: "completed", Work: work}))
}

func (b bus) getTask(id string) *coordv1.Task {
	return bustest.Must(b.tasks.GetTask(b.t.Context(), &coordv1.GetTaskRequest{Id: id})).GetTask()
}

func TestWorkAndItsLandingAreMergedWithTheirTask(t *testing.T) {
	eachDiverged(t, noSetup, func(ours, theirs bus) {
		id := theirs.sendTask("paging")
		theirs.finishWithWork(id)
		ours.importFrom(theirs)
		bustest.Equal(ours.t, fmt.Sprint(ours.getTask(id).GetWork().GetFiles()), "[a.go]")

		sendBack := &coordv1.ReportLandingRequest{Id: id, Landing: &coordv1.Landing{State: "sent_back"}}
		followUp := bustest.Must(theirs.tasks.ReportLanding(ours.t.Context(), sendBack)).GetTask().GetFollowUp()
		ours.importFrom(theirs)
		bustest.Equal(ours.t, ours.getTask(ours.getTask(id).GetFollowUp()).GetFollows(), id)

		ours.finishWithWork(followUp)
		theirs.importFrom(ours)
		for commit, b := range map[string]bus{"1a": ours, "2b": theirs} {
			bustest.Must(b.tasks.ReportLanding(b.t.Context(), &coordv1.ReportLandingRequest{Id: followUp, Landed: commit}))
		}
		_, err := ours.Import(theirs.Export())
		bustest.Fails(ours.t, err, errcode.Conflict, "paging")
		bustest.Equal(ours.t, ours.getTask(id).GetLanded(), "1a")
	})
}
