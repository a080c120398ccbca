package tasks

// This file has the steps of UpdateTask, and the rules of who may ask for what. The
// moves from one status to another are in transitions.go.

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/rpc/access"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// update is one call of UpdateTask, with the task that it changes.
type update struct {
	*task

	tx     *store.Tx
	agents *identity.Registry
	me     *identity.Actor
	req    *coordv1.UpdateTaskRequest
}

// UpdateTask implements [coordv1.DRPCTaskServiceServer].
func (s *Service) UpdateTask(ctx context.Context, req *coordv1.UpdateTaskRequest) (*coordv1.UpdateTaskResponse, error) {
	if err := checkUpdate(req); err != nil {
		return nil, err
	}
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.UpdateTaskResponse, error) {
		t, err := findTask(tx, req.GetId())
		if err != nil {
			return nil, err
		}
		if err := t.checkSeen(tx, req.GetCaller()); err != nil {
			return nil, err
		}
		u := &update{task: t, tx: tx, agents: s.agents, me: me, req: req}
		if err := u.apply(); err != nil {
			return nil, err
		}
		view, err := t.fullView(tx, failureCache{})
		return &coordv1.UpdateTaskResponse{Task: view}, err
	})
}

func checkUpdate(req *coordv1.UpdateTaskRequest) error {
	status := req.GetStatus()
	switch {
	case status == pendingApproval:
		return errcode.Invalid.Errorf("a task becomes pending_approval by a request for approval, not by an update")
	case status != "" && !slices.Contains(statuses(), status):
		return errcode.Invalid.Errorf(
			"the status %.40q is not one of in_progress, blocked, completed, failed, canceled, pending", status)
	case status != "" && req.GetRetry():
		return errcode.Invalid.Errorf("a retry takes no status; leave one of the two out")
	case reassigns(req) && (changesStatus(req) || req.GetResult() != nil):
		return errcode.Invalid.Errorf("a new target goes with no status, retry or result; make two updates")
	case !changesStatus(req) && !changesDependencies(req) && !reassigns(req) && req.GetNote() == "" && req.GetResult() == nil:
		return errcode.Invalid.Errorf("the update is empty; give a status, a note or a result")
	}

	if err := checkJSON("result", req.GetResult().GetText()); err != nil {
		return err
	}
	if err := checkNote(req.GetNote()); err != nil {
		return err
	}
	if err := checkCode(req.GetWork(), req.GetCheck(), req.GetLanded()); err != nil {
		return err
	}
	return checkOptionalName("context hash", req.GetContextHash())
}

func changesStatus(req *coordv1.UpdateTaskRequest) bool {
	return req.GetStatus() != "" || req.GetRetry()
}

func reassigns(req *coordv1.UpdateTaskRequest) bool { return req.GetTarget() != "" }

func changesDependencies(req *coordv1.UpdateTaskRequest) bool {
	return len(req.GetAddDependencies()) > 0 || len(req.GetRemoveDependencies()) > 0
}

// apply makes the whole change, or returns why the caller cannot.
func (u *update) apply() error {
	// A paused agent can still report on the task that it holds, but not change another.
	if !u.isByHolder() {
		if err := u.me.Authorize(u.tx, access.ChangeOthersTask); err != nil {
			return err
		}
	}
	// To set a task that nobody holds to in_progress is to claim it.
	if u.req.GetStatus() == inProgress && !u.isHeld() {
		if err := u.claim(u.tx, u.me, &coordv1.ClaimTaskRequest{}); err != nil {
			return err
		}
	}
	if err := u.checkState(); err != nil {
		return err
	}
	if err := u.authorize(); err != nil {
		return err
	}
	if err := u.checkAgentToken(); err != nil {
		return err
	}

	if err := u.removeDependencies(u.tx, u.req.GetRemoveDependencies()); err != nil {
		return err
	}
	if err := u.addDependencies(u.tx, u.req.GetAddDependencies()); err != nil {
		return err
	}
	if err := u.storeResult(); err != nil {
		return err
	}
	// A note explains the status that it came with, so a new status clears an old note.
	if u.req.GetNote() != "" || changesStatus(u.req) {
		u.Note = u.req.GetNote()
	}
	if u.holderID == u.me.ID {
		u.Stalled = false
	}
	return u.changeStatus()
}

// storeResult stores the result that the request gives. A retry clears the old one.
func (u *update) storeResult() error {
	if u.req.GetResult() == nil && !u.req.GetRetry() {
		return nil
	}
	return u.tx.Exec(`UPDATE task_bodies SET result = $3 WHERE ws = $1 AND seq = $2`, u.seq, u.req.GetResult().GetText())
}

// checkState refuses a change that nobody can make to the task as it is, even by force.
func (u *update) checkState() error {
	isRetry := u.req.GetRetry()
	switch {
	case isRetry && u.outcome != failed && u.outcome != canceled:
		return errcode.Refused.Errorf("task %s has not failed or been canceled, so there is nothing to retry", u.Id)
	case !isRetry && u.hasEnded():
		return u.endedError()
	case u.req.GetStatus() == pending && !u.isHeld() && !u.halted:
		return errcode.Refused.Errorf("nobody holds task %s, so there is nothing to release", u.Id)
	default:
		return nil
	}
}

// authorize refuses a change that is not the caller's to make. Only the holder works on
// a task, and the sender and the person manage it. If the caller forces a change that
// would be refused, authorize records that and allows it.
func (u *update) authorize() error {
	switch {
	case u.isByHolder(), u.isManagement() && u.isManagedBy(u.me):
		return nil
	case u.req.GetForce():
		return u.recordForce()
	case u.formerHolderID == u.me.ID:
		return errcode.Conflict.Errorf(
			"%s lost task %s, so this comes too late: it is now %s", u.me.Name, u.Id, u.withHolder(u.Status))
	case u.isManagement():
		return errcode.Forbidden.Errorf(
			"task %s is %s's to manage, not %s's; ask them, or force it", u.Id, u.Source, u.me.Name)
	case u.isHeld():
		return errcode.Forbidden.Errorf(
			"task %s is held by %s, not %s; ask them, or force it", u.Id, u.GetAssignedAgent(), u.me.Name)
	default:
		return errcode.Refused.Errorf("task %s is %s and nobody holds it; claim it first", u.Id, u.Status)
	}
}

// isByHolder reports whether the caller acts as the holder. A retry is of a task that
// has ended, to which its last holder has no more right than others. Nor does a holder
// choose whom a task is for.
func (u *update) isByHolder() bool {
	return u.holderID == u.me.ID && !u.req.GetRetry() && !reassigns(u.req)
}

// isManagement reports whether the change manages the task, as opposed to working on it.
func (u *update) isManagement() bool {
	if reassigns(u.req) {
		return !u.isHeld() || u.holderID == u.me.ID
	}
	switch u.req.GetStatus() {
	case "":
		return u.req.GetRetry() || u.req.GetResult() == nil
	case canceled:
		return true
	case pending:
		return !u.isHeld()
	default:
		return false
	}
}

// isManagedBy reports whether the caller is the task's sender or the person.
func (t *task) isManagedBy(me *identity.Actor) bool { return t.senderID == me.ID || me.IsPerson() }

// recordForce adds a forced change to the audit trail, and tells the holder.
func (u *update) recordForce() error {
	change := cmp.Or(u.req.GetStatus(), "a change")
	if reassigns(u.req) {
		change = "a new target"
	}
	owner := cmp.Or(u.GetAssignedAgent(), u.Source)
	if err := u.saveWithEvent(u.tx, u.me.Agent, "force", change+" on a task of "+owner); err != nil {
		return err
	}
	news := fmt.Sprintf("was yours, but %s forced %s on it", u.me.Name, change)
	if reassigns(u.req) {
		news = fmt.Sprintf("was taken from you by %s, so stop work on it", u.me.Name)
	}
	return u.sendNotice(u.tx, u.me.Agent, u.holderID, withReason(news, u.req.GetNote()))
}
