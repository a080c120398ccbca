package wakelimit

// This file stores what each agent has used of its budgets.

import (
	"errors"

	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/store"
)

// usage is what one agent has used of its budgets.
type usage struct {
	chat  account
	tasks account
	// personSeq is the last message from a person that has renewed the budgets.
	personSeq int64
	// newsSeq is the last message with news of a task, or 0 once that is known to have been read.
	newsSeq int64
	// held is why the agent's editor cannot be woken, as its machine has reported.
	held string
}

// An account counts the wake-ups of one kind.
type account struct {
	// scale multiplies the agent's budget, and the rate at which it refills. It is not stored.
	scale int64
	// spent is the count of wake-ups as of spentAt.
	spent   int64
	spentAt int64
	// exhausted says that the budget has run out. Only a person ends that.
	exhausted bool
}

func loadUsage(q store.Querier, agentID string) (usage, error) {
	u := usage{chat: account{scale: 1}, tasks: account{scale: taskScale}}
	row := q.Row(`SELECT spent, spent_at, tripped, task_spent, task_spent_at, task_tripped, person_seq, news_seq, held
		FROM wakes WHERE ws = $1 AND agent_id = $2`, agentID)
	err := row.Scan(&u.chat.spent, &u.chat.spentAt, &u.chat.exhausted,
		&u.tasks.spent, &u.tasks.spentAt, &u.tasks.exhausted, &u.personSeq, &u.newsSeq, &u.held)
	if errors.Is(err, store.ErrNoRows) {
		return u, nil
	}
	return u, err
}

func saveUsage(tx *store.Tx, agentID string, u usage) error {
	return tx.Exec(`INSERT INTO wakes (ws, agent_id, spent, spent_at, tripped,
			task_spent, task_spent_at, task_tripped, person_seq, news_seq, held)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (ws, agent_id) DO UPDATE SET spent = $3, spent_at = $4, tripped = $5,
			task_spent = $6, task_spent_at = $7, task_tripped = $8, person_seq = $9, news_seq = $10, held = $11`,
		agentID, u.chat.spent, u.chat.spentAt, u.chat.exhausted,
		u.tasks.spent, u.tasks.spentAt, u.tasks.exhausted, u.personSeq, u.newsSeq, u.held)
}

// updateUsage stores what change makes of an agent's usage, if that is anything new.
func updateUsage(tx *store.Tx, agentID string, change func(*usage)) error {
	before, err := loadUsage(tx, agentID)
	if err != nil {
		return err
	}
	u := before
	change(&u)
	if u == before {
		return nil
	}
	return saveUsage(tx, agentID, u)
}

// accountFor returns the account that pays for the agent's next wake-up.
func (u *usage) accountFor(forTask bool) *account {
	if forTask || u.newsSeq != 0 {
		return &u.tasks
	}
	return &u.chat
}

// withoutReadNews returns the usage less any news of a task that the agent has read.
func (u *usage) withoutReadNews(q store.Querier, agentID string) (usage, error) {
	after := *u
	if u.newsSeq == 0 {
		return after, nil
	}
	isUnread, err := messaging.IsUnread(q, agentID, u.newsSeq)
	if !isUnread {
		after.newsSeq = 0
	}
	return after, err
}

func (u *usage) renew() {
	u.chat.renew()
	u.tasks.renew()
}

func (a *account) renew() {
	a.spent = 0
	a.exhausted = false
}

// limit returns how many wake-ups the account allows an agent with a budget.
func (a *account) limit(budget int32) int64 { return a.scale * int64(budget) }

// refilled returns the account less the wake-ups that time has given back.
func (a *account) refilled(now int64) account {
	after := *a
	period := refillEvery.Milliseconds() / a.scale
	periods := max(now-a.spentAt, 0) / period
	after.spent = max(a.spent-periods, 0)
	if after.spent == 0 {
		after.spentAt = now
	} else {
		after.spentAt += periods * period
	}
	return after
}
