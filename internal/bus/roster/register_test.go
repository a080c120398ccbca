package roster_test

import (
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestOnlyTheFleetChangesTheRoleOfItsAgent(t *testing.T) {
	t.Parallel()
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		register := func(caller *coordv1.Caller, role string) *coordv1.RegisterResponse {
			return bustest.Must(b.Agents.Register(t.Context(), &coordv1.RegisterRequest{Caller: caller, Role: role}))
		}
		ada := bustest.As("ada")
		fleet := &coordv1.Caller{AgentId: register(ada, "qa").GetAgent().GetId()}
		bustest.Equal(t, register(ada, "writer").GetAgent().GetRole(), "writer")

		register(fleet, "coder")
		kept := register(ada, "developer")
		bustest.Equal(t, kept.GetAgent().GetRole(), "coder")
		bustest.Equal(t, kept.GetWarning(), `ada is in the fleet, and so keeps its project and the role "coder"`)
		bustest.Equal(t, register(ada, "").GetWarning(), "")
		bustest.Equal(t, register(fleet, "reviewer").GetAgent().GetRole(), "reviewer")
	})
}
