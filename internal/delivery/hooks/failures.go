package hooks

// This file finds the errors of a model's API that an editor's hooks do not report.

import (
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/internal/text/textfile"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// tailBytes is how much of a transcript's end is searched for a failure.
	tailBytes = 64 << 10
	// The pause between two looks at an open turn grows with the time since its last hook, within these bounds.
	minLookPause = time.Second
	maxLookPause = 15 * time.Second
)

// A failureWatch is what a conversation knows of its turn, in order to tell whether that has failed.
type failureWatch struct {
	format *editors.FailureFormat
	// changed holds a token when there may be something to look for.
	changed chan struct{}

	mu         sync.Mutex
	transcript string
	// hasSeenHook is false in a conversation of the last daemon's, until its next hook.
	hasSeenHook bool
	turnIsOpen  bool
	// promptAt is when the turn began, in Unix milliseconds, or 0 if that is not known.
	promptAt int64
	// isGivingUp says that coord has closed a dialog, so that the turn ends with a failure that is over.
	isGivingUp bool
	// unanswered is the turn's prompt, until the model has answered it.
	unanswered unansweredPrompt
}

func newFailureWatch(client string, routes *coordv1.WakeRoutes) *failureWatch {
	f := &failureWatch{format: &editors.FailureFormat{}, changed: make(chan struct{}, 1), transcript: routes.GetTranscript()}
	if editor, err := editors.ByName(client); err == nil {
		f.format = &editor.Failures
	}
	return f
}

// addFailure gives the event that ends a turn the failure that it does not show itself.
func (f *failureWatch) addFailure(ev *coordv1.HookEvent) {
	isStop := editors.Kind(ev.GetKind()) == editors.Stop && !ev.GetSubagent()
	if !isStop || !f.format.FiresStop || ev.GetFailure() != nil {
		return
	}
	found := f.findInTranscript()
	if found == nil {
		return
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if f.isGivingUp {
		found.ResetsAt = time.Now().Add(minLookPause).UnixMilli()
	}
	ev.Kind = string(editors.Idle)
	ev.Channel = editors.Mute.String()
	ev.Text = ""
	ev.Failure = found
}

// observe follows the turn through an event that was fired at a time.
func (f *failureWatch) observe(ev *coordv1.HookEvent, at time.Time) {
	if ev.GetSubagent() || ev.GetKind() == "" {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.hasSeenHook = true
	if ev.GetTranscript() != "" {
		f.transcript = ev.GetTranscript()
	}

	switch editors.Kind(ev.GetKind()) {
	case editors.Prompt:
		f.promptAt = at.UnixMilli()
		f.turnIsOpen = true
	case editors.BeforeTool, editors.AfterTool, editors.Retrying:
		f.turnIsOpen = true
	case editors.Stop, editors.Idle, editors.End:
		f.turnIsOpen = false
		f.isGivingUp = false
	default:
	}
	notify(f.changed)
}

// keepTurnOpen is for a turn that goes on, though no hook has shown that.
func (f *failureWatch) keepTurnOpen() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.turnIsOpen = true
	notify(f.changed)
}

// needsLook reports whether there is an open turn that can fail with no hook.
func (f *failureWatch) needsLook() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failsSilently() && (f.turnIsOpen || !f.hasSeenHook)
}

func (f *failureWatch) failsSilently() bool {
	return f.format.OnScreen != nil || (f.format.InTranscript != nil && !f.format.FiresStop)
}

// findInTranscript returns the failure that has ended the present turn, or nil. A transcript that
// cannot be read shows none.
func (f *failureWatch) findInTranscript() *coordv1.Failure {
	f.mu.Lock()
	path := f.transcript
	promptAt := f.promptAt
	f.mu.Unlock()

	file, err := textfile.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	_, _ = file.Seek(-tailBytes, io.SeekEnd) // A shorter file is read from its start.
	tail, _ := io.ReadAll(io.LimitReader(file, 2*tailBytes))
	if found := f.format.InTranscript(tail); found.GetSince() >= promptAt {
		return found
	}
	return nil
}

// findDialog returns the dialog about a failure that the conversation's pane shows, or nil.
func (c *conversation) findDialog(ctx context.Context) *editors.FailureDialog {
	pane := c.routes.GetPane()
	if pane == nil || c.failures.format.OnScreen == nil {
		return nil
	}
	screen, err := tmux.At(pane).RecentOutput(ctx, pane.GetTarget(), 0)
	if err != nil {
		return nil
	}
	return c.failures.format.OnScreen(strings.Split(screen, "\n"), time.Now())
}

// watchFailures reports a conversation's failures as its hooks would, until ctx ends. It does nothing between turns.
func (s *Service) watchFailures(ctx context.Context, conv *conversation) {
	for ctx.Err() == nil {
		if !conv.failures.needsLook() {
			select {
			case <-conv.failures.changed:
			case <-ctx.Done():
			}
			continue
		}
		if awaitNextLook(ctx, conv) {
			s.lookForFailure(ctx, conv)
		}
	}
}

// awaitNextLook reports whether the pause before a look has passed with no hook.
func awaitNextLook(ctx context.Context, conv *conversation) bool {
	const share = 4 // A failure is found within a quarter of the time that it took to come.
	lastHookAt := conv.lastHookAt.Load()
	pause := min(max(time.Since(time.UnixMilli(lastHookAt))/share, minLookPause), maxLookPause)
	return retry.Sleep(ctx, pause) == nil && conv.lastHookAt.Load() == lastHookAt
}

func (s *Service) lookForFailure(ctx context.Context, conv *conversation) {
	f := conv.failures
	f.mu.Lock()
	hasSeenHook := f.hasSeenHook
	transcript := f.transcript
	f.mu.Unlock()

	if !hasSeenHook && !s.restoreTurn(ctx, conv) {
		return
	}

	lastHookAt := conv.lastHookAt.Load()
	var found *coordv1.Failure
	if dialog := conv.findDialog(ctx); dialog != nil {
		found = dialog.Failure
	} else if f.format.InTranscript != nil && !f.format.FiresStop {
		found = f.findInTranscript()
	}
	if found != nil && conv.lastHookAt.Load() == lastHookAt {
		ev := &coordv1.HookEvent{Kind: string(editors.Idle), Transcript: transcript, Failure: found}
		_ = s.reportForEditor(ctx, conv, ev) // If that fails, the event waits in the backlog.
	}
}

// restoreTurn asks the bus whether the last daemon has left the conversation in a turn. It reports whether
// that turn may have failed unnoticed, as it may even if the bus has since taken the agent for idle.
func (s *Service) restoreTurn(ctx context.Context, conv *conversation) bool {
	turn, err := s.turns.ReportTurn(ctx, &coordv1.ReportTurnRequest{Caller: conv.caller})
	f := conv.failures
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil || f.hasSeenHook {
		return false
	}
	f.hasSeenHook = true
	f.turnIsOpen = turn.GetState() == identity.Working || turn.GetState() == identity.Waiting
	return turn.GetState() != identity.Limited
}

// reportForEditor handles an event for which the editor has fired no hook.
func (s *Service) reportForEditor(ctx context.Context, conv *conversation, ev *coordv1.HookEvent) error {
	_, err := s.Hook(ctx, &coordv1.HookRequest{Caller: conv.caller, Event: ev, Routes: conv.routes})
	return err
}
