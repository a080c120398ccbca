package local

// This file has the roster show an agent's trouble, which only this machine can see.

import (
	"context"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/text/troublekind"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// repeatInterval is how often the bus is told again of a pane that waits, which keeps its agent present.
	repeatInterval = time.Minute
	// showEndedTimeout bounds what a hub that is away adds to a daemon's start.
	showEndedTimeout = 500 * time.Millisecond
)

// shownState is what a worker has last told the bus, and when it last looked at the pane.
type shownState struct {
	trouble    *coordv1.Trouble
	reportedAt time.Time
	lookedAt   time.Time
}

// showState makes the bus's state of the agent true. WaitReason is why its turn cannot go on, if it cannot.
func (w *worker) showState(ctx context.Context, process supervisor.State, waitReason error) error {
	if err := w.followPane(ctx, process, waitReason); err != nil {
		return err
	}
	trouble := w.findTrouble(process, waitReason)

	isKnown := !w.shown.reportedAt.IsZero() && proto.Equal(trouble, w.shown.trouble)
	isRepeatDue := trouble.GetKind() == troublekind.Waiting && time.Since(w.shown.reportedAt) > repeatInterval
	if isKnown && !isRepeatDue {
		return nil
	}
	if err := w.reportTrouble(ctx, trouble); err != nil {
		w.shown.reportedAt = time.Time{} // Only the answer may have been lost.
		return err
	}
	if w.shown.trouble.GetKind() == troublekind.Waiting && !isKnown {
		w.pollIn(0) // This poll has still taken the agent for one that waits.
	}
	w.shown.trouble = trouble
	w.shown.reportedAt = time.Now()
	return nil
}

// ShowEnded tells the bus of the agents that have ended while no daemon ran, so that even the
// first call to a new daemon does not find them at work. If it fails, their workers do it.
func (f *Fleet) ShowEnded(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, showEndedTimeout)
	defer cancel()
	var reporting sync.WaitGroup
	for _, a := range f.all() {
		r := a.record()
		if process := supervisor.ReadState(a.supervisorDir); r.Stage == stageNone && !process.Live() {
			reporting.Go(func() { _ = a.reportTrouble(ctx, r.troubleAfterEnd(process)) })
		}
	}
	reporting.Wait()
}

// reportTrouble has the roster show a trouble, or none if that is nil.
func (a *agent) reportTrouble(ctx context.Context, trouble *coordv1.Trouble) error {
	_, err := a.incidents.ReportTrouble(ctx, &coordv1.ReportTroubleRequest{Caller: a.record().unkeyedCaller(), Trouble: trouble})
	return unlessPointless(err)
}

// unlessPointless returns the error of a report, or nil if it would fail again: the bus does not
// know the agent, or is a hub of an older release. That is no reason to stop work.
func unlessPointless(err error) error {
	if code := errcode.Of(err); code == errcode.NotFound || code == errcode.Unsupported {
		return nil
	}
	return err
}
