package roster_test

import (
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestTheOldestUnreadMessageCanFollowManyOwnPosts(t *testing.T) {
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		messages := coordv1.NewDRPCMessageServiceClient(b)
		post := func(from string) *coordv1.Message {
			sent := bustest.Must(messages.Send(t.Context(), &coordv1.SendRequest{Caller: bustest.As(from), Text: "hello"}))
			return bustest.Must(messages.GetMessage(t.Context(), &coordv1.GetMessageRequest{Id: sent.GetId()})).GetMessage()
		}
		postOwn := func() {
			for range 101 {
				post("ann")
			}
		}
		b.Join("ann", "")
		b.Join("bob", "")
		postOwn()
		oldest := post("bob")
		postOwn()
		post("bob")

		resp := bustest.Must(coordv1.NewDRPCAgentServiceClient(b).GetAgent(t.Context(), &coordv1.GetAgentRequest{Caller: bustest.As("ann")}))
		bustest.Equal(t, resp.GetAgent().GetUnread(), 2)
		bustest.Equal(t, resp.GetAgent().GetOldestUnreadAt(), oldest.GetTs())
	})
}
