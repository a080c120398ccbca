package web_test

import (
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/ui/web"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestAHubComparesCheckoutsWithWhatMostHave(t *testing.T) {
	all := web.LinkedCheckouts([]*coordv1.LinkedCheckout{
		{Id: "first by name", Version: 1, WorkspaceHash: "a", Since: 1, Online: true},
		{Id: "offline", Version: 1, WorkspaceHash: "b", Since: 2, SeenAt: 9},
		{Id: "follower", Version: 1, WorkspaceHash: "b", Since: 4, Online: true},
		{Id: "leader", Version: 1, WorkspaceHash: "b", Since: 3, Online: true, SeenAt: 9},
		{Id: "not pulled yet", WorkspaceHash: "a", Online: true},
	})
	bustest.Equal(t, len(all), 4)
	bustest.Equal(t, all[0].Reference, "leader")
	bustest.Equal(t, all[1].OfflineSince, 9)
	bustest.Equal(t, all[3].OfflineSince, 0)
}
