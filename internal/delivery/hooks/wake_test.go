package hooks_test

import (
	"context"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentcoord/coord/internal/bus/activity"
	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/context/stale"
	"github.com/agentcoord/coord/internal/delivery/hooks"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/tmux/typist"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc/liveness"
	"github.com/agentcoord/coord/internal/store/storetest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// noHub is the link of a workspace that has none.
type noHub struct{ liveness.Link }

func (noHub) Linked() bool { return false }

func TestAPaneThatNeverAnswersIsNudgedThriceAndShownStalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := bustest.Start(t, storetest.SQLite(t))
		var nudges atomic.Int32
		var draft atomic.Bool
		ctx, stop := context.WithCancel(t.Context())
		service := bustest.Must(hooks.Open(ctx, hooks.Options{
			Workspace: bustest.Must(workspace.ResolveIn(t.TempDir(), t.TempDir())),
			AwaitExit: func(ctx context.Context, _ *coordv1.Process) { <-ctx.Done() },
			Liveness:  liveness.New(t.Context(), b, noHub{}),
			Store:     b.Store, Authority: b, Activity: activity.New(b.Store, b), Stale: stale.New(ctx, stale.Options{Authority: b}),
			Nudge: func(context.Context, *coordv1.Pane, string) error {
				if draft.Load() {
					return typist.Held("a draft")
				}
				nudges.Add(1)
				return nil
			},
		}))
		var running sync.WaitGroup
		running.Go(func() { _ = service.Run(ctx) })
		defer running.Wait()
		defer stop()

		origin := &coordv1.Origin{Client: "gemini", Conversation: "c", Lineage: []*coordv1.Process{proc.Find(os.Getpid())}}
		after := func(kind string, wait time.Duration) *coordv1.Agent {
			if kind != "" {
				bustest.Must(service.Hook(ctx, &coordv1.HookRequest{
					Caller: &coordv1.Caller{Name: "ann", Origin: origin}, Event: &coordv1.HookEvent{Kind: kind},
					Routes: &coordv1.WakeRoutes{Pane: &coordv1.Pane{Target: "%1"}},
				}))
			}
			time.Sleep(wait)
			return bustest.Must(b.Agents.ListAgents(ctx, &coordv1.ListAgentsRequest{})).GetAgents()[0]
		}
		after("prompt", 0)
		for range 20 {
			b.Send(bustest.As("ben"), "ann", "hello")
		}
		after("", time.Minute)
		after("waiting", time.Minute)
		draft.Store(true)
		bustest.Equal(t, after("idle", 5*time.Second).GetHeld(), "a draft")
		bustest.Equal(t, nudges.Load(), 0)

		draft.Store(false)
		after("", 5*time.Second)
		bustest.Equal(t, nudges.Load(), 1)
		ann := after("", 5*time.Minute)
		bustest.Equal(t, nudges.Load(), 3)
		bustest.Equal(t, ann.GetHeld(), "stalled: 3 wake-ups went unanswered")
		bustest.Equal(t, ann.GetUnread(), 20)

		bustest.Equal(t, after("prompt", 0).GetHeld(), "")
		after("idle", 5*time.Second)
		bustest.Equal(t, nudges.Load(), 4)
	})
}
