package tasks

// This file has what becomes of work that has not landed when its author goes away.

import (
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
)

// reachableAuthor returns the agent that completed t, or nil if that is gone. One whose editor
// has only just disconnected is not, since that happens at each restart of a daemon.
func (t *task) reachableAuthor(tx *store.Tx) (*identity.Agent, error) {
	author, err := identity.ByID(tx, t.holderID)
	if author == nil || err != nil {
		return nil, err
	}
	if author.Person {
		return author, nil
	}
	sessionEnded := !author.Attached && author.LeftAt != 0 && tx.Now() > author.LeftAt+gracePeriod.Milliseconds()
	// A shell can work on tasks without joining, so being off the roster is not enough.
	offTheBus := !author.Registered() && (t.authorLeft || !author.Present(tx.Now()))
	if sessionEnded || offTheBus {
		return nil, nil
	}
	return author, nil
}

// passWorkToPool is for an agent that leaves. Its follow-ups become anyone's, and so does the review
// of its work that is held. It returns the ids of those follow-ups that nobody holds.
func passWorkToPool(tx *store.Tx, agentID string) (unheldIDs []string, err error) {
	const unlandedOfAuthor = `ws = $1 AND author_id = $2 AND ` + isUnlanded
	if err := tx.Exec(`UPDATE task_work SET author_left = TRUE WHERE `+unlandedOfAuthor, agentID); err != nil {
		return nil, err
	}
	const heldWork = `AND id IN (SELECT task_id FROM task_work WHERE ` + unlandedOfAuthor + ` AND landing_state = 'held')`
	_, err = forEachTask(tx, heldWork, agentID, func(t *task) error { return t.askPoolToReview(tx) })
	if err != nil {
		return nil, err
	}

	_, err = forEachTask(tx, whereOpenInQueue, identity.AgentQueue(agentID), func(t *task) error {
		if t.Follows == "" {
			return nil
		}
		if !t.isHeld() {
			unheldIDs = append(unheldIDs, t.Id)
		}
		return t.moveToPool(tx)
	})
	return unheldIDs, err
}

// moveToPool lets anyone claim a task that was for one agent.
func (t *task) moveToPool(tx *store.Tx) error {
	cause := t.Target + " has left"
	former := t.queue
	t.queue = identity.Anyone
	t.Target = ""
	if err := t.saveQueue(tx, nil, former); err != nil {
		return err
	}
	if err := t.saveWithEvent(tx, nil, "pool", cause); err != nil {
		return err
	}
	return t.sendNotice(tx, nil, t.senderID, withReason("is now for anyone", cause))
}

// askPoolToReview sends back held work whose author has just left. At the end of a full chain
// it stays held, for the person to decide.
func (t *task) askPoolToReview(tx *store.Tx) error {
	isFull, err := t.endsFullChain(tx)
	if err != nil || isFull {
		return err
	}
	existing, err := t.liveFollowUp(tx)
	if err != nil || existing != nil {
		return err
	}
	t.Landing.State = landingSentBack
	return t.addFollowUp(tx, nil, nil, t.cannotLand(reviewText("")))
}
