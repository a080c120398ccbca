package tasks

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/reservations"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const maxLease = 30 * 24 * time.Hour

// wherePendingInQueue selects the tasks that can be claimed from the queue $2, in the order of claims.
const wherePendingInQueue = `AND status = 'pending' AND queue = $2 ORDER BY rank, seq`

// ClaimTask implements [coordv1.DRPCTaskServiceServer].
func (s *Service) ClaimTask(ctx context.Context, req *coordv1.ClaimTaskRequest) (*coordv1.ClaimTaskResponse, error) {
	if ms := req.GetLeaseMs(); ms < 0 || ms > maxLease.Milliseconds() {
		return nil, errcode.Invalid.Errorf("the lease of %d ms is not from 0 to 30 days", ms)
	}
	wait := store.WaitFor(req.GetWaitMs())
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.ClaimTaskResponse, error) {
		t, err := chooseTask(tx, me, req.GetId())
		if err != nil {
			return nil, err
		}
		if t == nil || (wait.Requested() && t.mayBecomeReadyFor(me)) {
			// The response counts only once the wait is over, when Park returns nil.
			resp := &coordv1.ClaimTaskResponse{TimedOut: wait.Requested()}
			return resp, parkClaim(wait, me, t)
		}

		if err := t.claim(tx, me, req); err != nil {
			return nil, err
		}
		view, err := t.fullView(tx, failureCache{})
		return &coordv1.ClaimTaskResponse{Task: view}, err
	})
}

// chooseTask returns the task that a claim is for. An empty ref asks for the
// caller's next task, which is nil if there is none yet.
func chooseTask(q store.Querier, me *identity.Actor, ref string) (*task, error) {
	if ref != "" {
		return findTask(q, ref)
	}
	t, err := findUnconfirmed(q, me.ID)
	if t != nil || err != nil {
		return t, err
	}
	return nextTask(q, me)
}

// mayBecomeReadyFor reports whether the caller cannot claim t now, but could later.
func (t *task) mayBecomeReadyFor(me *identity.Actor) bool {
	return t.Status != pending && !t.isHeld() && !t.hasEnded() && t.isFor(me)
}

// parkClaim waits for a change of t or, if that is nil, for the caller's next task.
// Whoever serves a queue can take any of its tasks, so those claims stand in line.
func parkClaim(wait store.Wait, me *identity.Actor, t *task) error {
	if t != nil {
		return wait.Park(taskTopic(t.Id))
	}
	var lines []string
	for _, queue := range claimQueues(me) {
		lines = append(lines, readyTopic(queue))
	}
	return wait.ParkInLine(lines, identity.QueuesTopic(me.ID), identity.PauseTopic)
}

// claimQueues returns the queues from which the caller gets its next task.
func claimQueues(me *identity.Actor) []identity.Queue {
	return append(identity.QueuesOf(me.Agent), identity.Anyone)
}

// nextTask returns the first pending task of the caller's queues, or nil. It probes
// the index once for each queue, however many tasks are stored.
func nextTask(q store.Querier, me *identity.Actor) (*task, error) {
	const headOfQueue = selectTasks + wherePendingInQueue + ` LIMIT 1`

	var first *task
	for _, queue := range claimQueues(me) {
		head, err := scanTask(q.Row(headOfQueue, queue))
		if errors.Is(err, store.ErrNoRows) {
			continue
		}
		if err != nil {
			return nil, err
		}
		if first == nil || compareForClaim(head, first) < 0 {
			first = head
		}
	}
	return first, nil
}

// compareForClaim orders tasks by priority, and then by age.
func compareForClaim(a, b *task) int {
	return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.seq, b.seq))
}

// isFor reports whether the caller serves the task's queue. The person serves them all.
func (t *task) isFor(me *identity.Actor) bool {
	return me.IsPerson() || serves(me.Agent, t.queue)
}

// serves reports whether an agent may claim from a queue.
func serves(a *identity.Agent, queue identity.Queue) bool {
	return queue == identity.Anyone || slices.Contains(identity.QueuesOf(a), queue)
}

// claim makes the caller the holder, or says why it cannot be.
func (t *task) claim(tx *store.Tx, me *identity.Actor, req *coordv1.ClaimTaskRequest) error {
	leaseMs := req.GetLeaseMs()
	switch {
	case t.awaitsConfirmationBy(me.ID):
		return t.confirmClaim(tx, me, req)
	case t.hasEnded():
		return t.endedError()
	case t.isHeld():
		return errcode.Conflict.Errorf("task %s is already held by %s", t.Id, t.GetAssignedAgent())
	case !t.isFor(me):
		return errcode.Forbidden.Errorf(
			"task %s is for %s, not for %s; join with that role to claim it", t.Id, t.Target, me.Name)
	case t.Status != pending:
		return t.notReadyError()
	}

	// A lease counts from the holder's last sign of life. That has to be this moment,
	// even if the call has waited long for the task.
	if me.LeftAt == 0 {
		if err := identity.Heartbeat(tx, me.Agent); err != nil {
			return err
		}
	}
	if leaseMs == 0 && !me.Attached {
		leaseMs = defaultShellLease.Milliseconds()
	}

	// A fleet agent that was stopped has given the task back, and has kept the files.
	if err := reservations.ReleaseOfFormerHolders(tx, t.Id, me.ID); err != nil {
		return err
	}

	t.holderID = me.ID
	t.AssignedAgent = new(me.Name)
	t.ClaimedAt = tx.Now()
	t.leaseMs = leaseMs
	t.unconfirmed = req.GetUnconfirmed()
	t.Attempts++
	if me.InFleet && t.placement.repository != "" {
		t.placement.repository = me.Project // Its work is going to be there.
	}
	t.scheduleCheck(tx, t.leaseEnd(me.Agent))
	return t.saveWithEvent(tx, me.Agent, "claim", "")
}

// clearHolder undoes a claim in memory, along with the marks that its holder caused.
func (t *task) clearHolder() {
	t.holderID = ""
	t.AssignedAgent = nil
	t.ClaimedAt = 0
	t.unconfirmed = false
	t.checkAt = 0
	t.halted = false
	t.Stalled = false
	t.setCheck(nil)
}

// endedError is the refusal of any change to a task that has ended.
func (t *task) endedError() error {
	switch t.outcome {
	case notified:
		return errcode.Refused.Errorf("%s is a notification, not work; it completes when it is read", t.Id)
	case completed:
		return errcode.Refused.Errorf("task %s is already %s; send a new task", t.Id, t.withHolder(completed))
	default:
		return errcode.Refused.Errorf("task %s is already %s; its sender can retry it", t.Id, t.outcome)
	}
}

// notReadyError is the refusal to start or complete a task that is blocked or waits for approval.
func (t *task) notReadyError() error {
	switch {
	case t.openApprovals > 0:
		return errcode.Refused.Errorf("task %s is pending_approval; wait for the decision", t.Id)
	case t.unmetDependencies > 0:
		return errcode.Refused.Errorf(
			"task %s is blocked until %d of its dependencies complete; wait for them", t.Id, t.unmetDependencies)
	default:
		return errcode.Refused.Errorf("task %s is blocked (%s); its sender can ask again, or release it", t.Id, t.Note)
	}
}

// withHolder adds the holder, if there is one, to a status: "completed by ada".
func (t *task) withHolder(status string) string {
	if t.AssignedAgent == nil {
		return status
	}
	return status + " by " + t.GetAssignedAgent()
}
