package hooks

// This file has the events that the bus has missed take effect late. An editor fires each hook
// once, so without its stop an idle agent would count as working for good.
//
// A hook that has given up cannot know how far the daemon got. So an event may be reported twice
// in a row, which changes no more than once does.

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/dirwatch"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// WatchBacklog notices the events that hooks' own processes leave, until ctx ends. If it cannot,
// those wait for the next hook.
func (s *Service) WatchBacklog(ctx context.Context) error {
	s.warnIfFailed(ctx, "watch for missed hooks", s.watchBacklog(ctx))
	return nil
}

func (s *Service) watchBacklog(ctx context.Context) error {
	if err := os.MkdirAll(s.backlog.dir, 0o700); err != nil {
		return err
	}
	watcher, err := dirwatch.New(func(string) { notify(s.backlogChanged) })
	if err != nil {
		return err
	}
	defer watcher.Close()

	folder := dirwatch.Set{}
	folder.AddAll(s.backlog.dir)
	if _, err := watcher.Watch(folder); err != nil {
		return err
	}
	notify(s.backlogChanged)
	<-ctx.Done()
	return nil
}

// keepIfMissed adds an event to the backlog if err says that the bus has missed it. If ctx has
// ended the hook has given up, and sees to that itself.
func (s *Service) keepIfMissed(ctx context.Context, req *coordv1.HookRequest, at time.Time, err error) {
	if !isOutage(err) || ctx.Err() != nil {
		return
	}
	s.warnIfFailed(ctx, "keep a missed hook", s.backlog.add(req, at))
	notify(s.backlogChanged)
}

// isOutage reports whether a call has failed for want of an answer, and so is worth repeating.
func isOutage(err error) bool {
	code := errcode.Of(err)
	return code == errcode.Unavailable || code == errcode.Timeout ||
		errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
}

// keepReplaying empties the backlog now and whenever it has grown, until ctx ends.
func (s *Service) keepReplaying(ctx context.Context) {
	try := func() error {
		ctx, cancel := s.limitBusCalls(ctx, nil)
		defer cancel()
		return s.replayBacklog(ctx)
	}
	for retry.Until(ctx, maxRetryDelay, try) == nil {
		select {
		case <-s.backlogChanged:
		case <-ctx.Done():
			return
		}
	}
}

// replayBacklog reports the missed events in their order. No later event may be reported unless it succeeds.
func (s *Service) replayBacklog(ctx context.Context) error {
	if len(s.backlog.names()) == 0 {
		return nil
	}
	select {
	case s.replaying <- struct{}{}:
		defer func() { <-s.replaying }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}

	for _, name := range s.backlog.names() {
		err := s.replay(ctx, s.backlog.read(name))
		if isOutage(err) {
			return err
		}
		s.warnIfFailed(ctx, "report a missed hook", err)
		s.warnIfFailed(ctx, "forget a missed hook", s.backlog.remove(name))
	}
	return nil
}

// replay does for a missed event all that needs no reply. It passes over a nil request, and that
// of an editor which has ended since.
func (s *Service) replay(ctx context.Context, req *coordv1.HookRequest) error {
	if req == nil {
		return nil
	}
	caller, err := withSession(req.GetCaller())
	if err != nil {
		return err
	}
	ev := req.GetEvent()
	known := s.findConversation(caller.GetSession())
	switch {
	case known != nil:
		known.failures.addFailure(ev)
	case editors.Kind(ev.GetKind()) == editors.End, !proc.Alive(proc.EditorOf(caller.GetOrigin())):
		return nil
	case s.opts.OnConversation != nil:
		s.opts.OnConversation(ctx, caller)
	}

	conv, turn, err := s.reportTurn(ctx, caller, ev, req.GetRoutes())
	if conv == nil {
		return err
	}
	s.conflicts().ObserveHook(req)
	conv.failures.observe(ev, time.UnixMilli(req.GetMissedAt()))
	s.follow(ctx, conv, req, turn)
	if lines := turn.GetRecap(); len(lines) > 0 {
		conv.unsaid.Store(&lines)
	}
	return nil
}
