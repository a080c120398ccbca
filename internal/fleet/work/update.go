package work

// This file has UpdateTask, but for a completion.

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/seen"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// An update is one call of UpdateTask.
type update struct {
	// req is what goes to the bus.
	req *coordv1.UpdateTaskRequest
	// env is the caller's environment, or nil.
	env proc.Env
	// wait is how long the caller waits for the check.
	wait time.Duration
}

func (u *update) checkout() string { return u.req.GetCaller().GetOrigin().GetCheckout() }

// UpdateTask implements [coordv1.DRPCTaskServiceServer]. An outcome records the holder's work, and a
// completion waits for the check. The fleet calls it too, with the agent's id as the caller.
func (s *Service) UpdateTask(ctx context.Context, req *coordv1.UpdateTaskRequest) (*coordv1.UpdateTaskResponse, error) {
	const longestWait = 365 * 24 * time.Hour
	u := &update{req: proto.CloneOf(req)}
	u.env = takeEnv(&u.req.Environ)
	u.wait = time.Duration(min(req.GetCheckWaitMs(), longestWait.Milliseconds())) * time.Millisecond
	u.req.CheckWaitMs = 0
	// Only this service says what a task's work is.
	u.req.Work = nil
	u.req.Check = nil
	u.req.Landed = ""
	s.locate(ctx, u.req.GetCaller())

	var task *coordv1.Task
	var err error
	switch status := req.GetStatus(); {
	case req.GetTarget() != "" && status != "":
		task, err = s.forward(ctx, u) // The bus refuses that, so no work is saved or checked for it.
	case status == completed:
		task, err = s.complete(ctx, u)
	case status == failed, status == canceled, status == pending, req.GetTarget() != "":
		task, err = s.endUnfinished(ctx, u)
	case status == inProgress:
		task, err = s.setInProgress(ctx, u)
	default:
		task, err = s.forward(ctx, u)
	}
	if err != nil {
		return nil, err
	}
	return &coordv1.UpdateTaskResponse{Task: task}, nil
}

// forward hands an update to the bus. One that ends the work gets the hash of the caller's context.
func (s *Service) forward(ctx context.Context, u *update) (*coordv1.Task, error) {
	finishes := u.req.GetStatus() == completed || u.req.GetStatus() == failed
	if finishes && u.req.GetContextHash() == "" {
		u.req.ContextHash = s.contextHash(ctx, u.checkout())
	}
	resp, err := s.tasks.UpdateTask(ctx, u.req)
	return resp.GetTask(), err
}

// setInProgress sets a task to in_progress. That is a claim if nobody holds it, and otherwise brings the
// code of dependencies that it has gained.
func (s *Service) setInProgress(ctx context.Context, u *update) (*coordv1.Task, error) {
	task, err := s.forward(ctx, u)
	if err == nil && !u.req.GetForce() {
		s.beginClaimed(ctx, task, u.req.GetCaller(), u.env)
	}
	return task, err
}

// endUnfinished fails, cancels, releases or reassigns a task, and records what its holder has done for it.
// Work that cannot be recorded does not keep the task open.
func (s *Service) endUnfinished(ctx context.Context, u *update) (*coordv1.Task, error) {
	task, err := s.findTask(ctx, u.req.GetId())
	if isUnreachable(err) {
		return nil, err
	}
	if holderOf(task) == "" {
		return s.forward(ctx, u)
	}
	h, err := s.lockHolderIfSeen(ctx, u, holderOf(task))
	if err != nil {
		return nil, err
	}
	defer h.unlock()
	rec, err := h.recordFor(ctx, task)
	if err != nil {
		return nil, err
	}
	if rec == nil {
		return s.forward(ctx, u)
	}

	// Where the update is sure to be allowed, the work goes first, so that whoever hears of the
	// outcome or claims the task next finds it.
	who, err := s.whoIs(ctx, u.req.GetCaller())
	if err != nil {
		return nil, err
	}
	var saveErr error
	savesFirst := who.holds(task) || (who.GetPerson() && (u.req.GetForce() || u.req.GetStatus() == canceled))
	if savesFirst {
		saveErr = h.saveAndReport(ctx, rec, task)
	}
	task, err = s.forward(ctx, u)
	if err != nil {
		return nil, err
	}

	if savesFirst && saveErr == nil {
		return task, h.abandon(ctx, rec)
	}
	return h.settleAndShow(ctx, rec, task), nil
}

// settleAndShow settles a record, and returns its task as it is afterwards.
func (h *holder) settleAndShow(ctx context.Context, rec *record, task *coordv1.Task) *coordv1.Task {
	if err := h.settle(ctx, rec, task); err != nil {
		task.CodeNote = fmt.Sprintf("Its work is still in %s, and could not be recorded: %v", rec.Checkout, err)
		return task
	}
	if latest, _ := h.findTask(ctx, rec.TaskID); latest != nil {
		return latest
	}
	return task
}

// recordFor returns the record of a task that the holder has, or nil. A member's task always has
// one, even if the first release handed it over.
func (h *holder) recordFor(ctx context.Context, task *coordv1.Task) (*record, error) {
	rec, err := h.findRecord(ctx, h.id, task.GetId())
	if err != nil || rec != nil || !h.isMember() {
		return rec, err
	}
	rec = h.newWorktreeRecord(ctx, task.GetId())
	if h.state.Current == "" {
		h.state.Current = rec.TaskID
	}
	return rec, nil
}

// lockHolderIfSeen is [Service.lockHolder] for the holder of an update's task. It refuses a caller that saw
// the task otherwise than it is once the lock is taken. The bus checks that too, but only after work
// has been committed for the update.
func (s *Service) lockHolderIfSeen(ctx context.Context, u *update, holderID string) (*holder, error) {
	h, err := s.lockHolder(ctx, holderID, u.env)
	if err != nil || !seen.IsStated(u.req.GetCaller()) {
		return h, err
	}
	task, err := s.findTask(ctx, u.req.GetId())
	if err == nil {
		err = seen.Check(u.req.GetCaller(), "the task", task)
	}
	if err != nil {
		h.unlock()
		return nil, err
	}
	return h, nil
}
