package hooks

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A waiter is a "coord hook --wait" that runs in the background of an idle editor, and
// wakes that editor by exiting. A conversation has at most one.
type waiter struct {
	// line gets exactly one value: the wake-up, or "" if a newer waiter replaces this one.
	line chan string
}

// Doze implements [coordv1.DRPCHookServiceServer]. It is a waiter's call.
func (s *Service) Doze(ctx context.Context, req *coordv1.DozeRequest) (*coordv1.DozeResponse, error) {
	caller, err := withSession(req.GetCaller())
	if err != nil {
		return nil, err
	}
	// A waiter starts beside the hook of the same event, so it may have to open the conversation.
	conv, _, err := s.reportTurn(ctx, caller, &coordv1.HookEvent{Source: req.GetSource()}, req.GetRoutes())
	if isOutage(err) {
		conv = s.openConversation(caller, req.GetRoutes()) // It may be the only route for a later wake-up.
	}
	if conv == nil {
		return &coordv1.DozeResponse{}, err
	}

	w := &waiter{line: make(chan string, 1)}
	if older := conv.waiter.Swap(w); older != nil {
		older.line <- ""
	}
	defer conv.waiter.CompareAndSwap(w, nil)
	notify(conv.waiterArrived)

	select {
	case line := <-w.line:
		return &coordv1.DozeResponse{Line: line}, nil
	case <-conv.ended:
		if s.lifetime.Err() != nil {
			// The daemon is stopping. An answer would end the waiter, whereas losing its
			// connection makes it call the next daemon.
			<-ctx.Done()
		}
		return &coordv1.DozeResponse{}, ctx.Err()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
