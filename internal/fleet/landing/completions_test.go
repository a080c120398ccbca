package landing_test

import (
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestAutoFindsAMissedCompletionThatIsOlderThanOneItHasSeen(t *testing.T) {
	r := newRig(t)
	canceled := r.done("Canceled", files{"0": "0"})
	r.awaitCompletionsSeen()
	r.trustLand("check = 'true'\nauto = true")
	waiting := &coordv1.Landing{State: "waiting", Onto: "main", Reason: "it was not queued"}
	bustest.Must(r.tasks.ReportLanding(t.Context(), &coordv1.ReportLandingRequest{Id: canceled, Landing: waiting}))
	bustest.Must(r.client.CancelLanding(t.Context(), &coordv1.CancelLandingRequest{Names: []string{canceled}}))
	missed := r.completeUnseen(r.send("Missed"), r.work("main", files{"1": "1"})).GetId()
	r.awaitLanded(r.done("Later", files{"2": "2"}))

	r.restart()

	contains(t, r.awaitLanding(missed, "waiting"), "needs the environment")
	if landing := r.task(canceled).GetLanding(); landing != nil {
		t.Errorf("work that the person took out of the queue is back: %v", landing)
	}
}
