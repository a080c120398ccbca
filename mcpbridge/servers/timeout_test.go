package servers

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
)

func TestProgressExtendsATimeoutOnlyWhereTheEntrySaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for extends, want := range map[bool]time.Duration{false: time.Minute, true: 100 * time.Second} {
			s := &server{}
			s.policy.timeouts = mcpconfig.Timeouts{Tool: time.Minute, ResetByProgress: extends}
			began := time.Now()
			ctx, extend, cancel := new(Manager).withToolTimeout(t.Context(), s)
			if extend != nil {
				time.AfterFunc(40*time.Second, extend)
			}
			<-ctx.Done()
			cancel()
			if got := time.Since(began); got != want {
				t.Errorf("the call ended after %v, want %v", got, want)
			}
		}
	})
}
