package work

import (
	"context"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// slowMembers lets something happen just before a member is locked.
type slowMembers struct {
	*members

	happen chan func()
}

func (m slowMembers) Env(ctx context.Context, id string) (proc.Env, error) {
	select {
	case happen := <-m.happen:
		happen()
	default:
	}
	return m.members.Env(ctx, id)
}

func TestNothingIsCommittedForATaskThatChangesWhileAnUpdateWaitsForItsLock(t *testing.T) {
	for _, status := range []string{completed, canceled} {
		t.Run(status, func(t *testing.T) {
			r := newRig(t)
			slow := slowMembers{members: r.members, happen: make(chan func(), 1)}
			r.stop()
			r.opts.Members = slow
			r.start()
			ada := r.member("ada")
			id := ada.take()
			ada.Write("draft", "half done")

			slow.happen <- func() {
				block := &coordv1.UpdateTaskRequest{Caller: ada.caller(), Id: id, Status: "blocked", Note: "Which API?"}
				bustest.Must(r.tasks.UpdateTask(t.Context(), block))
			}
			req := r.person().request(id, status)
			req.Force = true
			req.Caller.Seen = &coordv1.Json{Text: `{"status":"in_progress"}`}
			_, err := r.try(req)

			bustest.Fails(t, err, errcode.Conflict, `status is now "blocked"`)
			bustest.Equal(t, strings.TrimSpace(ada.Git("status", "--short")), "?? draft")
		})
	}
}
