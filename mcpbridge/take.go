package mcpbridge

// This file takes mail and tasks for a call's result, each under a [lease].

import (
	"context"
	"errors"

	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// keyedCaller returns a Caller with a new key. The server names what a request
// takes after its key, so that can be given back even if the response is lost.
func (c *call) keyedCaller() *coordv1.Caller {
	caller := c.caller()
	caller.Key = rpc.NewKey()
	return caller
}

// takeMail reads the caller's mail, and sees to it that the mail counts as read
// only if the call's result is written out.
func (c *call) takeMail(ctx context.Context, req *coordv1.ReadRequest) (*coordv1.ReadResponse, error) {
	req.Caller = c.keyedCaller()
	l := c.openLease(ctx)
	var resp *coordv1.ReadResponse
	defer func() { c.settleMail(l, req, resp) }() // It is deferred so that a panic leaves no lease open.

	waits := req.GetWaitMs() != 0
	if waits {
		var cancel context.CancelFunc
		ctx, cancel = c.waitContext(ctx)
		defer cancel()
	}
	resp, err := c.messages.Read(ctx, req)
	if err != nil && waits && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if errors.Is(err, errClosing) {
		return &coordv1.ReadResponse{TimedOut: true}, nil
	}
	return resp, err
}

// settleMail arranges the end of a read's lease. Resp is nil if the read failed.
func (c *call) settleMail(l *lease, req *coordv1.ReadRequest, resp *coordv1.ReadResponse) {
	switch {
	case resp.GetLease() != "":
		l.settleAfterReply(func(ctx context.Context, written bool) error {
			if written {
				_, err := c.messages.Confirm(ctx, &coordv1.ConfirmRequest{Lease: resp.GetLease()})
				return err
			}
			_, err := c.messages.Release(ctx, &coordv1.ReleaseRequest{Lease: resp.GetLease()})
			return err
		})
	case resp == nil && !req.GetPeek(): // The read may have been carried out all the same.
		l.settle(func(ctx context.Context) error {
			_, err := c.messages.Release(ctx, &coordv1.ReleaseRequest{Lease: req.GetCaller().GetKey(), Unseen: true})
			return err
		})
	default:
		l.close()
	}
}

// takeTask claims a task for the caller, and puts it back unless the call's result
// is written out. An agent that held a task without knowing would keep it from all.
func (c *call) takeTask(ctx context.Context, req *coordv1.ClaimTaskRequest) (*coordv1.ClaimTaskResponse, error) {
	req.Caller = c.keyedCaller()
	putBack := func(ctx context.Context) error {
		_, err := c.tasks.AbandonClaim(ctx, &coordv1.AbandonClaimRequest{Key: req.GetCaller().GetKey()})
		return err
	}
	l := c.openLease(ctx)
	ctx, cancel := c.waitContext(ctx)
	defer cancel()

	resp, err := c.tasks.ClaimTask(ctx, req)
	switch {
	case err != nil && !isRefusal(err): // The claim may have been carried out all the same.
		l.settle(putBack)
	case resp.GetTask() != nil:
		l.settleAfterReply(func(ctx context.Context, written bool) error {
			if written {
				return nil
			}
			return putBack(ctx)
		})
	default:
		l.close()
	}
	return resp, err
}
