package hooks_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/delivery/hooks"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc/liveness"
	"github.com/agentcoord/coord/internal/store/storetest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// silentHub is an authority that never answers.
type silentHub struct{ drpc.Conn }

func (silentHub) Linked() bool { return true }
func (silentHub) Away() bool   { return false }

func (silentHub) Invoke(ctx context.Context, _ string, _ drpc.Encoding, _, _ drpc.Message) error {
	<-ctx.Done()
	return context.Cause(ctx)
}

func TestAHookDoesNotWaitForAHubThatIsAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ws := bustest.Must(workspace.ResolveIn(t.TempDir(), t.TempDir()))
		monitor := liveness.New(t.Context(), silentHub{}, silentHub{})
		service := bustest.Must(hooks.Open(t.Context(), hooks.Options{Workspace: ws, Store: storetest.SQLite(t), Authority: silentHub{}, Liveness: monitor}))
		origin := &coordv1.Origin{Client: "claude", Conversation: "c", Lineage: []*coordv1.Process{proc.Find(os.Getpid())}}
		// The first hook finds out, and the others know.
		for _, want := range []time.Duration{500 * time.Millisecond, 100 * time.Millisecond, 100 * time.Millisecond} {
			began := time.Now()
			_, err := service.Hook(t.Context(), &coordv1.HookRequest{Caller: &coordv1.Caller{Origin: origin}, Event: &coordv1.HookEvent{Kind: "prompt"}})
			if took := time.Since(began); took != want || err == nil || !strings.Contains(err.Error(), "the hub is away") {
				t.Errorf("after %s: %v", took, err)
			}
		}
	})
}
