package local_test

import (
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestAnAgentThatHasLeftGetsNothingFromThePoolUntilItJoins(t *testing.T) {
	r := newRig(t, "")
	r.startPoolWorkers("ada")
	bustest.Must(r.bus.Agents.Unregister(t.Context(), &coordv1.UnregisterRequest{Caller: bustest.As("ada")}))

	id := r.sendTask(bustest.Person("pat"), "anyone", "Add paging")
	r.waitForReason(fleet.Idle, "it has left")
	bustest.Equal(t, r.taskByID(id).GetStatus(), "pending")

	r.bus.Join("ada", "")
	bustest.Equal(t, r.awaitWinner(id), "ada")
}
