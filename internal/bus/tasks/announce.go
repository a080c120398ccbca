package tasks

// This file tells agents that a task is ready for them: at once if they are there,
// and otherwise when they arrive.

import (
	"fmt"
	"strings"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/wakelimit"
	"github.com/agentcoord/coord/internal/store"
)

// whereNeedsAnnouncement selects what waits in the queue $2, and what nobody has been
// present to hear of.
const whereNeedsAnnouncement = `AND queue = $2 AND untold = TRUE`

// announce wakes the claims that wait on t's queue, and sends a notice to the agents
// that serve it. A task for anyone gets no notice, which would wake every idle agent
// to spend a turn on it.
func (t *task) announce(tx *store.Tx, by *identity.Agent) error {
	tx.Notify(readyTopic(t.queue))
	t.announcedTo = ""
	if t.skipAnnouncement {
		return nil
	}
	t.needsAnnouncement = false
	switch {
	case t.queue == identity.Anyone:
		return nil
	case tx.HasLine(readyTopic(t.queue)):
		// As a rule that claim takes it in this commit, and a notice would only wake the others.
		tx.Afterwards(func(tx *store.Tx) error { return announceIfUnclaimed(tx, by, t.Id) })
		return nil
	default:
		return t.announceToReaders(tx, by)
	}
}

// announceIfUnclaimed sends the notices of a task that no waiting claim has taken.
func announceIfUnclaimed(tx *store.Tx, by *identity.Agent, id string) error {
	const whereUnclaimed = `AND id = $2 AND status = 'pending' AND told_ids = ''`
	unclaimed, err := queryTasks(tx, whereUnclaimed, id)
	if err != nil || len(unclaimed) == 0 {
		return err
	}
	t := unclaimed[0]
	if err := t.announceToReaders(tx, by); err != nil {
		return err
	}
	return t.save(tx, by)
}

// announceToReaders sends a notice to the agents that serve t's queue. The caller must save t.
func (t *task) announceToReaders(tx *store.Tx, by *identity.Agent) error {
	readers, err := identity.QueueReaders(tx, t.queue)
	if err != nil {
		return err
	}

	t.needsAnnouncement = t.queue != identity.Anyone
	for _, reader := range readers {
		// The fleet hands the task over once its agent is free. A notice would have that
		// agent claim it in the middle of other work, or wake it for a task that another gets.
		// Any other is told even if it seems absent, as it may only be waiting for mail.
		if !reader.InFleet {
			if err := t.announceTo(tx, by, reader.ID); err != nil {
				return err
			}
		}
		if reader.Present(tx.Now()) || (reader.InFleet && isOwnQueue(reader, t.queue)) {
			t.needsAnnouncement = false
		}
	}
	return nil
}

// announceTo sends one agent the notice that t is ready, and notes that in memory.
func (t *task) announceTo(tx *store.Tx, by *identity.Agent, agentID string) error {
	t.announcedTo += agentID + " "
	return t.sendNotice(tx, by, agentID, t.announcement())
}

func (t *task) wasAnnouncedTo(agentID string) bool { return strings.Contains(t.announcedTo, agentID) }

func (t *task) announcement() string {
	return fmt.Sprintf("from %s is ready for %s, priority %s. Take it with claim_task (shell: coord task claim %.8s).",
		t.Source, t.Target, t.priority(), t.Id)
}

// AnnounceToArrivals is an operation that never ends. It tells each agent that arrives, or takes
// up a role, of the tasks and notifications that have waited for it.
func AnnounceToArrivals(tx *store.Tx) error {
	anyWaits, err := store.Value[bool](tx.Row(`SELECT EXISTS (SELECT 1 FROM tasks WHERE ws = $1 AND untold = TRUE)`))
	if err != nil {
		return err
	}
	if anyWaits {
		if err := announceToPresent(tx); err != nil {
			return err
		}
	}
	return store.Park(0, identity.Topic)
}

// announceToPresent announces what waits in the queues of all agents and people who are present.
func announceToPresent(tx *store.Tx) error {
	agents, err := identity.Roster(tx)
	if err != nil {
		return err
	}
	people, err := identity.RoleHolders(tx, identity.Human)
	if err != nil {
		return err
	}

	for _, a := range append(agents, people...) {
		if !a.Present(tx.Now()) {
			continue
		}
		for _, queue := range identity.QueuesOf(a) {
			if err := announceQueue(tx, a, queue); err != nil {
				return err
			}
		}
	}
	return nil
}

// announceQueue tells an agent what waits in one queue: each notification as its own
// message, and all the tasks in one notice.
func announceQueue(tx *store.Tx, to *identity.Agent, queue identity.Queue) error {
	waiting, err := queryTasks(tx, whereNeedsAnnouncement+` ORDER BY seq`, queue)
	if err != nil || len(waiting) == 0 {
		return err
	}

	tx.Notify(agentTopic(to.ID)) // It may have taken the name that these wait for.
	var ready []*task
	for _, t := range waiting {
		switch {
		case t.Status == notified:
			if err := t.deliverStored(tx, to); err != nil {
				return err
			}
		case !t.wasAnnouncedTo(to.ID) && !to.InFleet:
			ready = append(ready, t)
		}
	}
	if err := sendReadyNotice(tx, to, ready); err != nil {
		return err
	}
	return tx.Exec(`UPDATE tasks SET untold = FALSE WHERE ws = $1 `+whereNeedsAnnouncement, queue)
}

// sendReadyNotice announces any number of tasks of one queue in at most one notice.
func sendReadyNotice(tx *store.Tx, to *identity.Agent, ready []*task) error {
	switch len(ready) {
	case 0:
		return nil
	case 1:
		return ready[0].sendNotice(tx, nil, to.ID, ready[0].announcement())
	default:
		text := fmt.Sprintf("%d tasks are ready for %s. Take the next with claim_task (shell: coord task claim).",
			len(ready), ready[0].Target)
		return wakelimit.SendTaskNews(tx, nil, to.ID, text)
	}
}
