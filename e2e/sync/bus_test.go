//go:build e2e && linux

package sync

// This file makes each kind of write to the bus.

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	writers = 6
	rounds  = 3
)

// A writer is an agent that notes what it was promised.
type writer struct {
	*agentsocket.Client

	name     string
	promises []promise
}

func newWriter(t *testing.T, e *testenv.Env, name string) *writer {
	w := &writer{Client: e.Client(agentsocket.Options{Name: name, NoStart: true}), name: name}
	must(w.Agents().Register(t.Context(), &coordv1.RegisterRequest{}))
	must(w.Messages().JoinRoom(t.Context(), &coordv1.JoinRoomRequest{Room: name}))
	return w
}

// mark returns the text for a write. It has its marker twice, since the end of a page can split one.
func (w *writer) mark(what string) string {
	marker := rand.Text()
	w.promises = append(w.promises, promise{what: what, request: marker, mention: marker, stored: true})
	return marker + " " + marker
}

// writeTogether has several agents write at once, so that their writes share commits.
func writeTogether(t *testing.T, e *testenv.Env) []promise {
	var all []*writer
	var group sync.WaitGroup
	for i := range writers {
		w := newWriter(t, e, fmt.Sprint("writer", i))
		peer := newWriter(t, e, fmt.Sprint("peer", i))
		all = append(all, w)
		group.Go(func() {
			t.Run(w.name, func(t *testing.T) {
				for range rounds {
					w.message(t.Context(), peer)
					w.work(t.Context(), peer)
				}
			})
		})
	}
	group.Wait()

	var promises []promise
	for _, w := range all {
		promises = slices.Concat(promises, w.promises)
	}
	return promises
}

// message sends to a peer that waits, whose wake-up must not come before the sync either.
func (w *writer) message(ctx context.Context, peer *writer) {
	var woken *coordv1.ReadResponse
	var waiter errgroup.Group
	waiter.Go(func() (err error) {
		woken, err = peer.Messages().Read(ctx, &coordv1.ReadRequest{Source: "inbox", WaitMs: testenv.Timeout.Milliseconds()})
		return err
	})
	must(w.Messages().Send(ctx, &coordv1.SendRequest{Room: w.name, Text: w.mark("a post")}))
	must(w.Messages().Send(ctx, &coordv1.SendRequest{To: peer.name, Text: w.mark("a message")}))
	must(0, waiter.Wait())
	must(peer.Messages().Confirm(ctx, &coordv1.ConfirmRequest{Lease: woken.GetLease()}))
}

func (w *writer) work(ctx context.Context, peer *writer) {
	id := must(w.Tasks().SendTask(ctx, &coordv1.SendTaskRequest{Target: w.name, Description: w.mark("a task")})).GetTask().GetId()
	must(w.Tasks().ClaimTask(ctx, &coordv1.ClaimTaskRequest{Id: id}))
	must(w.Reservations().Reserve(ctx, &coordv1.ReserveRequest{Paths: []string{id}, Reason: w.mark("a reservation")}))
	must(w.Notes().ShareNote(ctx, &coordv1.ShareNoteRequest{Name: w.name, Text: w.mark("a note")}))

	ask := &coordv1.RequestApprovalRequest{TaskId: id, ApproverRole: peer.name, Reason: w.mark("a request")}
	request := must(w.Approvals().RequestApproval(ctx, ask)).GetApproval().GetId()
	must(peer.Approvals().DecideApproval(ctx, &coordv1.DecideApprovalRequest{Id: request, Decision: "approved", Comments: w.mark("a decision")}))
	must(w.Tasks().UpdateTask(ctx, &coordv1.UpdateTaskRequest{Id: id, Status: "completed", Note: w.mark("a completion")}))
	peer.readAll(ctx)
}

// readAll reads and confirms the agent's mail, and returns the lease.
func (w *writer) readAll(ctx context.Context) string {
	lease := must(w.Messages().Read(ctx, &coordv1.ReadRequest{Source: "inbox"})).GetLease()
	must(w.Messages().Confirm(ctx, &coordv1.ConfirmRequest{Lease: lease}))
	return lease
}

// writeAlone makes the writes that have no text to mark. Nothing else is under way, so what is
// written between the request and its answer is theirs.
func writeAlone(t *testing.T, e *testenv.Env) []promise {
	ctx := t.Context()
	w := newWriter(t, e, "loner")
	id := must(w.Tasks().SendTask(ctx, &coordv1.SendTaskRequest{Target: w.name, Description: "Rest"})).GetTask().GetId()
	key := rand.Text()
	must(w.Tasks().ClaimTask(ctx, &coordv1.ClaimTaskRequest{Caller: &coordv1.Caller{Key: key}, Id: id}))
	must(w.Messages().Send(ctx, &coordv1.SendRequest{To: w.name, Text: "Hello"}))
	return []promise{
		{what: "a claim", request: key, stored: true},
		{what: "a confirmation", request: w.readAll(ctx), stored: true},
	}
}
