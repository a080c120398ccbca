package work

// This file has a call that completes a task, up to the saving of its work.

import (
	"cmp"
	"context"
	"sync"

	"google.golang.org/protobuf/proto"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A completeCall is one call that completes a task which is held.
type completeCall struct {
	*holder

	update *update
	task   *coordv1.Task
	rec    *record
	who    caller
	// byHolder says that the holder calls, and not the person for it, or someone who forces.
	byHolder bool
}

// complete records a task's work, and completes the task if no check has to pass first. Otherwise it
// starts the check, and returns the task as it is when that ends or the caller's wait is over.
func (s *Service) complete(ctx context.Context, u *update) (*coordv1.Task, error) {
	task, err := s.findTask(ctx, u.req.GetId())
	if err != nil {
		return nil, err
	}
	if task.GetParties() == nil && task.GetStatus() == inProgress {
		return s.completeOnOldHub(ctx, u)
	}
	if holderOf(task) == "" {
		return s.forward(ctx, u) // The bus refuses it, or answers a retry.
	}
	who, err := s.whoIs(ctx, u.req.GetCaller())
	if err != nil {
		return nil, err
	}
	if !who.mayComplete(task, u.req.GetForce()) {
		return s.forward(ctx, u) // The bus says why not.
	}

	h, err := s.lockHolderIfSeen(ctx, u, holderOf(task))
	if err != nil {
		return nil, err
	}
	defer h.unlock()
	if caller := u.req.GetCaller(); caller != nil {
		caller.Seen = nil // A completion is several updates, and the first changes what was seen.
	}
	c := &completeCall{holder: h, update: u, who: who, byHolder: who.holds(task)}
	task, started, err := c.run(ctx)
	if err != nil || started == nil {
		return task, err
	}

	timedOut := c.awaitCheck(ctx, started)
	latest, err := s.taskAfterWait(ctx, started, timedOut)
	if err != nil {
		return nil, err
	}
	latest.CodeNote = task.GetCodeNote()
	return latest, nil
}

// awaitCheck unlocks the holder, and waits until a run has ended or the caller's wait is over.
func (c *completeCall) awaitCheck(ctx context.Context, r *checkRun) (timedOut bool) {
	r.waiters.Add(1)
	if isToolCall := c.byHolder && c.update.req.GetShowsCheck(); isToolCall {
		r.toolCalls.Add(1)
		defer c.endToolCall(ctx, r)
	}
	c.unlock()

	limited, cancel := context.WithTimeout(ctx, c.update.wait)
	defer cancel()
	c.runs.await(limited, r)
	return limited.Err() != nil
}

// run returns the task, and its check if one is under way.
func (c *completeCall) run(ctx context.Context) (*coordv1.Task, *checkRun, error) {
	if err := c.reload(ctx); err != nil {
		return nil, nil, err
	}
	req := c.update.req
	if c.rec == nil {
		task, err := c.forward(ctx, c.update)
		return task, nil, err
	}
	if key := req.GetCaller().GetKey(); key != "" && key == c.rec.Completion.Key {
		// This is a retry. It has more to do only if the check has lost its environment.
		running := c.runs.find(c.id, c.rec.TaskID)
		if !c.rec.Completion.Pending || running.hasEnv() {
			return c.task, running, nil
		}
	}
	if err := c.actForHolder(ctx); err != nil {
		return nil, nil, err
	}

	result, note, err := c.saveWork(ctx)
	var started *checkRun
	if err == nil {
		started, err = c.completeOrCheck(ctx, result)
	} else {
		err = c.handleUnsaved(ctx, err)
	}
	if err != nil {
		return nil, nil, err
	}
	c.task.CodeNote = joinSentences(c.task.GetCodeNote(), note)
	return c.task, started, nil
}

// reload reads the task again, now that its holder is locked, and finds its record. That is nil if
// the task has no code here.
func (c *completeCall) reload(ctx context.Context) (err error) {
	c.task, err = c.findTask(ctx, c.update.req.GetId())
	if err != nil || holderOf(c.task) == "" {
		return err
	}
	if holderOf(c.task) != c.id {
		return errcode.Conflict.Errorf("task %s has just gone to %s", c.task.GetId(), c.task.GetAssignedAgent())
	}
	c.rec, err = c.recordFor(ctx, c.task)
	if err != nil || c.isMember() {
		return err
	}

	checkout := c.update.checkout()
	switch {
	case c.rec == nil && !c.byHolder && !c.update.req.GetForce():
		return errcode.Refused.Errorf("the work of task %s is on the machine %q; run this there",
			c.task.GetId(), c.task.GetWork().GetHost())
	case !c.byHolder || !isCheckout(checkout):
	case c.rec == nil:
		c.rec = &record{HolderID: c.id, TaskID: c.task.GetId(), Checkout: checkout}
	default:
		c.rec.follow(checkout)
	}
	return nil
}

// actForHolder makes the person's call the holder's, unless it forces, and has the bus refuse
// a task that is waiting before anything is committed for it.
func (c *completeCall) actForHolder(ctx context.Context) error {
	req := c.update.req
	if c.who.GetPerson() && c.update.env != nil {
		c.env = c.update.env
	}
	if !c.byHolder && c.task.GetCheck() != nil {
		req.Note = cmp.Or(req.GetNote(), c.task.GetNote())
		req.Result = cmp.Or(req.GetResult(), c.task.GetResult())
	}
	if !c.byHolder && req.GetForce() {
		return nil
	}
	if !c.byHolder {
		req.Caller = &coordv1.Caller{AgentId: c.id, Key: req.GetCaller().GetKey()}
	}
	if c.task.GetStatus() == inProgress {
		return nil
	}
	return c.updateAsInProgress(ctx)
}

// updateAsInProgress makes the update with in_progress as its status. The bus thus checks the caller and the
// request, and keeps the result and the note.
func (c *completeCall) updateAsInProgress(ctx context.Context) error {
	req := proto.CloneOf(c.update.req)
	req.Caller = withNewKey(req.GetCaller())
	req.Status = inProgress
	_, err := c.tasks.UpdateTask(ctx, req)
	return err
}

// saveWork saves the task's work while it scans the context. The note names files that are left out.
func (c *completeCall) saveWork(ctx context.Context) (_ saved, note string, _ error) {
	checkout := c.rec.Checkout
	told := sync.OnceValue(func() string { return c.opts.Told(ctx, c.id, checkout) })
	var scans sync.WaitGroup
	scans.Go(func() {
		c.addContextHash(ctx, checkout)
		if c.isMember() {
			told() // It nearly always has work, and after the save this would wait for another scan.
		}
	})
	if !c.isMember() && isCheckout(checkout) {
		scans.Go(func() { note = openRepo(ctx, c.env, checkout).noteLeftOut(ctx) })
	}

	// Another caller must not give the task what the holder is writing for its next one.
	withRest := c.byHolder || c.state.Current == "" || c.state.Current == c.rec.TaskID
	result, err := c.save(ctx, c.rec, c.task, withRest)
	scans.Wait()
	if result.work != nil {
		result.work.ContextHash = told()
	}
	if err == nil {
		note = joinSentences(c.noteSaved(ctx, result), note)
	}
	return result, note, err
}

// addContextHash gives the request the hash of the holder's context. That is the one in the task's
// checkout, unless the holder calls from another.
func (c *completeCall) addContextHash(ctx context.Context, checkout string) {
	req := c.update.req
	if c.byHolder {
		checkout = cmp.Or(c.update.checkout(), checkout)
	}
	if req.GetContextHash() == "" {
		req.ContextHash = c.contextHash(ctx, checkout)
	}
}
