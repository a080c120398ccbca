package roster

import (
	"fmt"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/troublekind"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// describeCutOff gives a fleet agent the one trouble that its machine cannot report: that it is down.
func describeCutOff(q store.Querier, a *identity.Agent, row *coordv1.Agent) error {
	if !a.InFleet || row.GetTrouble() != nil {
		return nil
	}
	isCutOff, err := identity.IsCutOff(q, a)
	if isCutOff {
		text := fmt.Sprintf("its machine %s is down, or out of reach", a.Host)
		row.Trouble = &coordv1.Trouble{Kind: troublekind.Exited, Text: text, Since: a.LeftAt, FleetName: a.Name}
	}
	return err
}
