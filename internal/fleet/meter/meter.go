// Package meter reads the counts of tokens from the transcripts of this machine's editors, and
// reports them to the bus.
//
// Hooks say which conversations there are, where their transcripts lie, and when each turn
// began (seen.go). A round reads what is new in those (round.go), and reports it in batches.
// Only once the bus has answered is the progress stored (report.go). The bus counts a response
// once however often it is reported, so after any failure or doubt it is safe to read again.
// Batches are numbered, so a bus that has lost some is found out, and gets them again.
// What could not be counted is reported too, as a gap (progress.go).
package meter

import (
	"context"
	"maps"
	"sync"
	"time"

	"cdr.dev/slog/v3"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// flushTime is how long after a turn's last hook its editor may still write the last response.
	flushTime = 250 * time.Millisecond
	// minPause and maxPause bound the time between rounds while any conversation is active.
	minPause = 5 * time.Second
	maxPause = time.Minute
)

// Options is what a [Meter] needs from the daemon.
type Options struct {
	// Store is the machine's own, also while a hub answers for the bus.
	Store *store.Workspace
	// Authority reaches the bus, whether that is in this daemon or on a hub.
	Authority drpc.Conn
	// Name tells this meter from the others that report to a hub.
	Name string
	Log  slog.Logger
}

// Meter follows the transcripts of the conversations whose hooks it has seen.
type Meter struct {
	opts Options
	bus  coordv1.DRPCUsageServiceClient

	// timer starts the next round that nobody has asked for.
	timer *time.Timer
	// roundWanted and recordWanted hold at most one token each.
	roundWanted  chan struct{}
	recordWanted chan struct{}
	// recording is held while events move to the store, which keeps them in order.
	recording sync.Mutex

	mu sync.Mutex
	// events are the hooks that are not in the store yet.
	events []event
	// due is when the timer fires. It is zero while that is stopped.
	due time.Time
	// flushed has, for each agent whose turn has just ended, when its transcript will be whole.
	flushed map[string]time.Time
	// waiters are the calls that wait for the next round.
	waiters []chan<- outcome
}

// New returns a meter, which reads nothing before [Meter.Run].
func New(opts Options) *Meter {
	timer := time.NewTimer(maxPause)
	timer.Stop()
	return &Meter{
		opts:         opts,
		bus:          coordv1.NewDRPCUsageServiceClient(opts.Authority),
		timer:        timer,
		roundWanted:  make(chan struct{}, 1),
		recordWanted: make(chan struct{}, 1),
		flushed:      map[string]time.Time{},
	}
}

// ObserveHook takes note of a hook, without blocking. Turn is nil if the bus has not said
// whose hook it is.
func (m *Meter) ObserveHook(req *coordv1.HookRequest, turn *coordv1.ReportTurnResponse) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	ev := newEvent(req, turn, now)
	m.events = append(m.events, ev)

	switch ev.kind {
	case editors.BeforeTool, editors.AfterTool, editors.Waiting:
		// These come too often for a write each, so they wait for the round.
		m.scheduleRound(minPause)
	case editors.Stop, editors.Idle, editors.End:
		maps.DeleteFunc(m.flushed, func(_ string, at time.Time) bool { return at.Before(now) })
		m.flushed[ev.agentID] = now.Add(flushTime)
		m.scheduleRound(flushTime)
		notify(m.recordWanted)
	default:
		m.scheduleRound(minPause)
		notify(m.recordWanted)
	}
}

// scheduleRound has a round begin after that time, or earlier. The caller holds m.mu.
func (m *Meter) scheduleRound(after time.Duration) {
	if at := time.Now().Add(after); m.due.IsZero() || at.Before(m.due) {
		m.due = at
		m.timer.Reset(after)
	}
}

// Run reads transcripts until ctx ends. While no hook fires, it does nothing.
func (m *Meter) Run(ctx context.Context) error {
	var recorder sync.WaitGroup
	defer recorder.Wait()
	recorder.Go(func() { m.keepRecording(ctx) })

	m.warnIfFailed(ctx, "forget old conversations", forgetOld(ctx, m.opts.Store))
	// A hook may have been lost with the last daemon, so the first round is a thorough one.
	m.runRound(ctx, watched)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-m.roundWanted:
			m.runRound(ctx, watched)
		case <-m.timer.C:
			m.mu.Lock()
			m.due = time.Time{}
			m.mu.Unlock()
			m.runRound(ctx, active)
		}
	}
}

// runRound reads the conversations in a scope, answers those who wait for that, and plans the next round.
func (m *Meter) runRound(ctx context.Context, s scope) {
	var waiters []chan<- outcome
	if s == watched {
		m.mu.Lock()
		waiters = m.waiters
		m.waiters = nil
		m.mu.Unlock()
	}

	result := m.readAll(ctx, s)
	m.warnIfFailed(ctx, "count tokens", result.err)
	for _, waiter := range waiters {
		waiter <- result
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if result.err != nil || !result.lastActive.IsZero() {
		// The longer all have been quiet, the longer is the pause.
		m.scheduleRound(min(max(time.Since(result.lastActive), minPause), maxPause))
	}
	// A round that was due sooner has taken the place of the one for these turns.
	for _, at := range m.flushed {
		if at.After(result.began) {
			m.scheduleRound(time.Until(at))
		}
	}
}

// keepRecording stores events as they come, so that a long round does not leave them to a kill.
func (m *Meter) keepRecording(ctx context.Context) {
	for ctx.Err() == nil {
		select {
		case <-m.recordWanted:
		case <-ctx.Done():
		}
		m.warnIfFailed(ctx, "record a conversation", m.record(context.WithoutCancel(ctx)))
	}
}

// record moves the events to the store. If that fails, they stay for the next try.
func (m *Meter) record(ctx context.Context) error {
	m.recording.Lock()
	defer m.recording.Unlock()

	m.mu.Lock()
	events := m.events
	m.mu.Unlock()
	if len(events) == 0 {
		return nil
	}
	if err := saveEvents(ctx, m.opts.Store, events); err != nil {
		return err
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.events = m.events[len(events):]
	return nil
}

func (m *Meter) warnIfFailed(ctx context.Context, what string, err error) {
	if err != nil && ctx.Err() == nil {
		m.opts.Log.Warn(ctx, "cannot "+what, slog.Error(err))
	}
}

// notify leaves a token in a channel with room for one, unless one is there already.
func notify(tokens chan struct{}) {
	select {
	case tokens <- struct{}{}:
	default:
	}
}
