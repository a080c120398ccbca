package hooks_test

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/delivery/hooks"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// takeHeard returns the kinds of the events that observers have been told of since the last call.
func (e *failingEditor) takeHeard() (kinds string) {
	for len(e.heard) > 0 {
		kinds += <-e.heard + " "
	}
	return kinds
}

func TestAStopThatTheHubMissedReachesItThroughTheNextDaemonAndTakesNoMail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newFailingEditor(t, "claude")
		e.fire(&coordv1.HookEvent{Kind: "prompt"})
		e.Send(bustest.As("ben"), "ann", "hello")
		e.hubIsAway.Store(true)
		e.fire(&coordv1.HookEvent{Kind: "stop", Channel: asContext})
		e.stop()
		e.startDaemon()
		e.hubIsAway.Store(false)

		bustest.Equal(t, e.stateAfter(time.Minute), "idle")
		bustest.Equal(t, e.takeHeard(), "prompt stop ")
		check(t, e.Mail(bustest.As("ann")), "hello")
	})
}

func TestMissedEventsComeInOrderBeforeTheNextAndOnlyTheLatestOfASort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newFailingEditor(t, "claude")
		e.hubIsAway.Store(true)
		for _, kind := range []string{"prompt", "after_tool", "waiting", "after_tool", "after_tool", "stop"} {
			e.fire(&coordv1.HookEvent{Kind: kind})
			time.Sleep(time.Second)
		}
		e.hubIsAway.Store(false)
		e.fire(&coordv1.HookEvent{Kind: "prompt"})

		bustest.Equal(t, e.stateAfter(time.Minute), "working")
		bustest.Equal(t, e.takeHeard(), "prompt waiting after_tool stop prompt ")
	})
}

func TestAMissedEventIsStoredWithoutCredentialsAndDroppedWithItsEditor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newFailingEditor(t, "claude")
		e.stop()
		dead := e.caller()
		dead.Origin.Lineage[0].Started--
		prompt := &coordv1.HookEvent{Kind: "prompt", Text: "use https://ann:hunter2hunter2@example.com"}
		bustest.Must(0, hooks.Offline{Workspace: e.ws}.Keep(&coordv1.HookRequest{Caller: dead, Event: prompt}))
		stored := bustest.Must(filepath.Glob(filepath.Join(e.ws.Dir(), "missed-hooks", "*")))[0]
		bustest.Equal(t, bytes.Contains(bustest.Must(os.ReadFile(stored)), []byte("hunter2")), false)

		e.startDaemon()
		e.fire(&coordv1.HookEvent{Kind: "stop"})
		bustest.Equal(t, e.takeHeard(), "stop ")
	})
}

func TestAHookThatTheDaemonDidNotAnswerTakesEffectLater(t *testing.T) {
	e := newMachine(t)
	output(t, hook(e, "claude", event("UserPromptSubmit", "")))
	awaitWho(t, e, "working")
	var daemon struct{ PID int }
	e.JSON(&daemon, "daemon", "status")

	stop := hook(e, "claude", event("Stop", ""))
	stop.Env = append(stop.Environ(), "COORD_HOOK_TIMEOUT=500ms")
	bustest.Must(0, syscall.Kill(daemon.PID, syscall.SIGSTOP))
	err := stop.Run()
	bustest.Must(0, syscall.Kill(daemon.PID, syscall.SIGCONT))
	bustest.Equal(t, err, nil)
	awaitWho(t, e, "idle")
}
