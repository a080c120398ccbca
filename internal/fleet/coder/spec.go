package coder

// This file gives a new agent its spec, where its template has no parameter for that.

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// maxStartWait is how long a workspace has to be built and to start.
	maxStartWait = 20 * time.Minute
	// maxStartPause is the longest pause between looks at it.
	maxStartPause = 3 * time.Second
)

// sendSpec waits for an agent to be ready, and sends the spec as its first message. It goes on with
// that if the caller leaves, since an editor gives up on a tool sooner than most workspaces start.
func (c *client) sendSpec(ctx context.Context, name, spec string) (*coordv1.FleetAgent, error) {
	type outcome struct {
		agent *coordv1.FleetAgent
		err   error
	}
	done := make(chan outcome, 1)
	detached := context.WithoutCancel(ctx)
	go func() {
		pauses := backoff.NewExponentialBackOff()
		pauses.InitialInterval = firstBackoff
		pauses.MaxInterval = maxStartPause
		try := func() (*coordv1.FleetAgent, error) { return c.trySpec(detached, name, spec) }
		a, err := backoff.Retry(detached, try, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(maxStartWait))
		done <- outcome{a, err}
	}()

	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case o := <-done:
		if o.err != nil {
			return nil, errcode.Refused.Errorf("the workspace of %s was created, but sending its spec failed: %w; "+
				"give the spec with `coord fleet task %[1]s`, or delete the agent", name, o.err)
		}
		return o.agent, nil
	}
}

// trySpec sends the spec if the agent is ready for it. Its error is permanent unless waiting can help.
func (c *client) trySpec(ctx context.Context, name, spec string) (*coordv1.FleetAgent, error) {
	w, err := c.findWorkspace(ctx, name)
	if err != nil {
		return nil, waitIfPassing(err)
	}
	a := w.describe()
	if !w.isReady() {
		err := fleet.CheckIdle(a)
		if a.GetStatus() != fleet.Pending && a.GetStatus() != fleet.Starting {
			return nil, backoff.Permanent(err)
		}
		return nil, err
	}

	api, err := c.appURL(ctx, w)
	if err == nil {
		err = c.askStatus(ctx, api, a)
	}
	if err != nil {
		return nil, waitIfPassing(err)
	}
	if a.GetStatus() == fleet.Busy {
		return nil, fmt.Errorf("the editor of %s has not come to rest", name)
	}

	a.LastTask = fleet.Clip(spec, maxFieldBytes)
	a.Status = fleet.Busy
	err = c.sendPrompt(ctx, api, name, spec)
	if err != nil && errcode.Of(err) != errcode.Conflict {
		return nil, backoff.Permanent(err) // The spec may have been typed.
	}
	return a, err
}

// waitIfPassing makes the error of a read permanent, unless it is one of the network or of a server.
func waitIfPassing(err error) error {
	if e, ok := errors.AsType[*apiError](err); ok && (e.status == 0 || e.status >= http.StatusTooManyRequests) {
		return err
	}
	return backoff.Permanent(err)
}
