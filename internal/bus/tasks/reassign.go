package tasks

// This file moves an open task to another queue.

import (
	"cmp"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/proto/errcode"
)

// reassign gives the task the target that the request names. A holder loses it as by a release.
func (u *update) reassign() error {
	former := u.queue
	if _, err := u.address(u.tx, u.agents, u.req.GetCaller(), namedTarget(u.req.GetTarget())); err != nil {
		return err
	}
	target := cmp.Or(u.Target, "anyone")
	switch {
	case u.isHeld() && u.targetID == u.holderID:
		return errcode.Refused.Errorf("%s holds task %s already; name another", target, u.Id)
	case !u.isHeld() && u.queue == former:
		return errcode.Refused.Errorf("task %s is for %s already; name another", u.Id, target)
	case u.isHeld():
		u.Note = u.req.GetNote() // The old one was about its holder's progress.
		u.Attempts--
		u.formerHolderID = u.holderID
		u.clearHolder()
	}

	if err := u.saveQueue(u.tx, u.me.Agent, former); err != nil {
		return err
	}
	if err := u.saveWithEvent(u.tx, u.me.Agent, "reassign", stateDetail("to "+target, u.req.GetNote())); err != nil {
		return err
	}
	var err error
	u.Unclaimable, err = newTakers(u.tx).whyNone(u.task)
	if err != nil {
		return err
	}
	news := withReason("was given to "+target+" by "+u.me.Name, u.req.GetNote())
	return u.sendNotice(u.tx, u.me.Agent, u.senderID, news)
}

// saveQueue stores the queue to which the task has moved, and wakes those who watch the former one.
// If the task stays pending, it is announced in the new one. [task.save] has to follow.
func (t *task) saveQueue(tx *store.Tx, by *identity.Agent, former identity.Queue) error {
	tx.Notify(queueTopic(former))
	err := tx.Exec(`UPDATE tasks SET queue = $3, target = $4 WHERE ws = $1 AND seq = $2`, t.seq, t.queue, t.Target)
	if err != nil || t.Status != pending || t.deriveStatus() != pending {
		return err
	}
	return t.announce(tx, by)
}
