package landing_test

import (
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestWorkThatWaitsOutsideTheQueueCanBeCanceled(t *testing.T) {
	r := newRig(t)
	id := r.done("Add c", files{"c.txt": "c\n"})
	waiting := &coordv1.Landing{State: "waiting", Onto: "main", Reason: "it was not queued"}
	bustest.Must(r.tasks.ReportLanding(t.Context(), &coordv1.ReportLandingRequest{Id: id, Landing: waiting}))

	resp := bustest.Must(r.client.CancelLanding(t.Context(), &coordv1.CancelLandingRequest{Names: []string{id}}))

	bustest.Equal(t, statesOf(resp.GetLandings()), "canceled")
	bustest.Equal(t, statesOf(r.list()), "ready")
}
