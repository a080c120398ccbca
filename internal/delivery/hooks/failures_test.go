package hooks_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/bus/activity"
	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/context/stale"
	"github.com/agentcoord/coord/internal/delivery/hooks"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc/liveness"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/text/failure"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// failingEditor is ann's editor and its daemon, under a simulated clock. It is the daemon's
// connection to the bus too.
type failingEditor struct {
	*bustest.Bus

	t          *testing.T
	client     string
	transcript string
	ws         *workspace.Workspace
	// heard has the kinds of the events that observers were told of.
	heard     chan string
	service   *hooks.Service
	stop      func()
	hubIsAway atomic.Bool
}

func newFailingEditor(t *testing.T, client string) *failingEditor {
	e := &failingEditor{Bus: bustest.Start(t, storetest.SQLite(t)), t: t, client: client}
	e.transcript = filepath.Join(t.TempDir(), "transcript.jsonl")
	e.ws = bustest.Must(workspace.ResolveIn(t.TempDir(), t.TempDir()))
	e.heard = make(chan string, 100)
	e.startDaemon()
	t.Cleanup(func() { e.stop() })
	return e
}

func (e *failingEditor) Invoke(ctx context.Context, rpc string, enc drpc.Encoding, in, out drpc.Message) error {
	if e.hubIsAway.Load() {
		return errcode.Unavailable.Errorf("the hub is away")
	}
	return e.Bus.Invoke(ctx, rpc, enc, in, out)
}

func (e *failingEditor) startDaemon() {
	ctx, cancel := context.WithCancel(e.t.Context())
	watchesNothing, stopWatching := context.WithCancel(ctx)
	stopWatching()
	service := bustest.Must(hooks.Open(ctx, hooks.Options{
		AwaitExit: func(ctx context.Context, _ *coordv1.Process) { <-ctx.Done() },
		Workspace: e.ws,
		Liveness:  liveness.New(ctx, e, noHub{}),
		Store:     e.Store,
		Authority: e,
		Activity:  activity.New(e.Store, e),
		Stale:     stale.New(watchesNothing, stale.Options{Authority: e}),
	}))
	service.OnEvent(func(req *coordv1.HookRequest, _ *coordv1.ReportTurnResponse) { e.heard <- req.GetEvent().GetKind() })
	var running sync.WaitGroup
	running.Go(func() { _ = service.Run(ctx) })
	e.service = service
	e.stop = func() {
		cancel()
		running.Wait()
	}
}

func (e *failingEditor) caller() *coordv1.Caller {
	lineage := []*coordv1.Process{proc.Find(os.Getpid())}
	return &coordv1.Caller{Name: "ann", Origin: &coordv1.Origin{Client: e.client, Conversation: "c", Lineage: lineage}}
}

func (e *failingEditor) fire(ev *coordv1.HookEvent) {
	req := &coordv1.HookRequest{Caller: e.caller(), Event: ev, Routes: &coordv1.WakeRoutes{Transcript: e.transcript}}
	_, err := e.service.Hook(e.t.Context(), req)
	bustest.Equal(e.t, err != nil, e.hubIsAway.Load())
}

func (e *failingEditor) stateAfter(wait time.Duration) string {
	time.Sleep(wait)
	return bustest.Must(e.Agents.ListAgents(e.t.Context(), &coordv1.ListAgentsRequest{})).GetAgents()[0].GetState()
}

// write replaces a transcript by one record, which is given without its time and its braces.
func write(path, record string) {
	line := fmt.Appendf(nil, `{"timestamp":%q,%s}`+"\n", time.Now().Format(time.RFC3339Nano), record)
	bustest.Must(0, os.WriteFile(path, line, 0o600))
}

const codexLimit = `"payload":{"type":"task_complete","error":{"codex_error_info":"usage_limit_exceeded"}}`

func TestAFailureWithNoHookIsFoundEvenByTheNextDaemon(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newFailingEditor(t, "codex")
		write(e.transcript, codexLimit)
		time.Sleep(time.Second)
		e.fire(&coordv1.HookEvent{Kind: "prompt"})
		bustest.Equal(t, e.stateAfter(time.Hour), "working") // That failure was an earlier turn's.
		write(e.transcript, codexLimit)
		bustest.Equal(t, e.stateAfter(20*time.Second), "limited")

		e.fire(&coordv1.HookEvent{Kind: "prompt"})
		e.stop()
		write(e.transcript, codexLimit)
		e.startDaemon()
		bustest.Equal(t, e.stateAfter(5*time.Second), "limited")

		write(e.transcript, `"payload":{"type":"task_complete"}`)
		e.fire(&coordv1.HookEvent{Kind: "stop"})
		e.stop()
		e.startDaemon()
		bustest.Equal(t, e.stateAfter(time.Minute), "idle")
	})
}

func TestAFailureReachesAHubThatWasAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newFailingEditor(t, "claude")
		e.fire(&coordv1.HookEvent{Kind: "prompt"})
		e.hubIsAway.Store(true)
		e.fire(&coordv1.HookEvent{Kind: "idle", Failure: &coordv1.Failure{Cause: failure.SignIn}})
		e.fire(&coordv1.HookEvent{Kind: "idle"})
		bustest.Equal(t, e.stateAfter(time.Minute), "working")
		e.hubIsAway.Store(false)
		bustest.Equal(t, e.stateAfter(time.Minute), "limited")
	})
}

func TestALimitedEditorIsToldToGoOnOnceItsResetHasPassed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := newFailingEditor(t, "claude")
		reset := time.Now().Add(time.Hour)
		e.fire(&coordv1.HookEvent{Kind: "idle", Failure: &coordv1.Failure{Cause: failure.UsageLimit, ResetsAt: reset.UnixMilli()}})
		e.Send(bustest.As("ben"), "ann", "hello")
		e.stop()
		bustest.Equal(t, e.stateAfter(time.Minute), "gone")
		e.startDaemon()
		bustest.Equal(t, e.stateAfter(time.Minute), "limited")

		woken := bustest.Must(e.service.Doze(t.Context(), &coordv1.DozeRequest{Caller: e.caller()}))
		check(t, woken.GetLine(), "Go on where you left off")
		bustest.Equal(t, time.Since(reset).Truncate(time.Minute), 0)
	})
}

func TestAPromptThatTheEditorHasDroppedIsGivenAgainWithItsMail(t *testing.T) {
	f := newFixture(t)
	f.origin.Client = "gemini"
	transcript := filepath.Join(t.TempDir(), "session.jsonl")
	prompt := func(text string) string {
		return f.fire(&coordv1.HookEvent{Kind: "prompt", Channel: asContext, Text: text, Transcript: transcript}).GetText()
	}
	f.Send(bustest.As("ben"), "ann", "the schema moved")
	check(t, prompt("Add paging"), "> the schema moved")

	for range 2 {
		write(transcript, `"type":"error","content":"[API Error: API key not valid.]"`)
		f.Send(bustest.As("ben"), "ann", "more mail")
		check(t, f.fire(&coordv1.HookEvent{Kind: "stop", Channel: "user"}).GetText(), "") // It is not kept going.
		again := prompt("(coord) An error of the model's API cut your last turn short. Go on where you left off. (/coord)")
		check(t, again, "> Add paging")
		check(t, again, "> the schema moved")
	}
	f.hear("after_tool")
	check(t, prompt("Next"), "")
}
