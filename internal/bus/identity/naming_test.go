package identity_test

import (
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestAFleetAgentsFormerNameStaysItsOwn(t *testing.T) {
	each(t, func(t *testing.T, f fixture) {
		ann := f.register("ann", "coder")
		ben := f.register("ben", "coder")
		f.write(func(tx *store.Tx) error {
			ann.InFleet = true
			bustest.Must(0, identity.Register(tx, ann))
			bustest.Must(0, f.Rename(tx, ann, "ann2"))
			return f.Rename(tx, ben, "ben2")
		})

		bridge := &coordv1.Caller{Session: "bridge", Bound: "ann"}
		command := bustest.As("Ann")
		for _, caller := range []*coordv1.Caller{bridge, command} {
			bustest.Equal(t, bustest.Must(f.act(asSend(t.Context()), caller)), "ann2")
		}
		f.write(func(tx *store.Tx) error {
			hook := &coordv1.Caller{Session: "hooks", Bound: "ann", Origin: &coordv1.Origin{Conversation: "c"}}
			a, _, err := f.ResolveConversation(tx, hook, "resume")
			bustest.Equal(t, a.ID, ann.ID)
			bustest.Equal(t, bustest.Must(identity.Peek(tx, command)).ID, ann.ID)
			bustest.Fails(t, f.Rename(tx, ben, "ann"), errcode.Exists, "former name of 'ann2'")
			return err
		})

		// Outside the fleet a former name is free.
		bustest.Equal(t, bustest.Must(f.act(asSend(t.Context()), bustest.As("ben"))), "ben")
	})
}
