package landing_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A busyBus is a bus on which something happens just before the first call of a method.
type busyBus struct {
	drpc.Conn

	method string
	happen func()
}

func (b busyBus) Invoke(ctx context.Context, name string, enc drpc.Encoding, in, out drpc.Message) error {
	if strings.HasSuffix(name, "/"+b.method) {
		b.happen()
	}
	return b.Conn.Invoke(ctx, name, enc, in, out)
}

// personWhoSawNoFollowUp is the person, as the page has them act on work that has not been sent back.
func (r *rig) personWhoSawNoFollowUp() *coordv1.Caller {
	return &coordv1.Caller{Origin: r.person.GetOrigin(), Seen: &coordv1.Json{Text: `{"follow_up":""}`}}
}

func (r *rig) sendBack(id string) {
	req := &coordv1.SendBackTaskRequest{Caller: r.person, Id: id, Note: "Use tabs"}
	bustest.Must(r.tasks.SendBackTask(r.t.Context(), req))
}

func TestWorkThatIsSentBackWhileItsLandingIsPlannedIsNotQueued(t *testing.T) {
	r := newRig(t)
	id := r.completeUnseen(r.send("Add c"), r.work("main", files{"c.txt": "c\n"})).GetId()
	r.opts.Authority = busyBus{Conn: r.bus, method: "WhoAmI", happen: sync.OnceFunc(func() { r.sendBack(id) })}
	r.restart()

	req := &coordv1.LandRequest{Caller: r.personWhoSawNoFollowUp(), Names: []string{id}, Force: true}
	_, err := lastOf(bustest.Must(r.client.Land(t.Context(), req)))

	bustest.Fails(t, err, errcode.Conflict, "follow up is now")
	bustest.Equal(t, r.subjects(), "")
}

func TestALandingThatHasChangedSinceItWasSeenIsNotCanceled(t *testing.T) {
	r := newRig(t)
	id := r.done("Add a", files{"a.txt": "mine\n"})
	commit(r.Repo, files{"a.txt": "theirs\n"})
	r.land("sent_back", id)

	_, err := r.client.CancelLanding(t.Context(), &coordv1.CancelLandingRequest{Caller: r.personWhoSawNoFollowUp(), Names: []string{id}})

	bustest.Fails(t, err, errcode.Conflict, "follow up is now")
	bustest.Equal(t, statesOf(r.list()), "sent_back")
}
