package wakelimit

import (
	"errors"
	"fmt"
	"time"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/incidents"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/store"
)

const (
	defaultBudget = 20
	maxBudget     = 10_000
	// refillEvery gives one wake-up back, so that mail now and then never adds
	// up. Once the budget has run out nothing is given back, or the exchange
	// would only go on more slowly.
	refillEvery = 15 * time.Minute
	// taskScale is how many times larger the budget for tasks is than that for chat, and how
	// many times as fast it refills. A lead hears twice of each task of a night's plan.
	taskScale = 10
)

// The reasons for which an agent with mail is not woken.
const (
	heldPaused  = "it is paused"
	heldLimited = "it is limited by its model's API"
	heldSpent   = `its wake budget is spent; "coord resume" renews it`
)

// budgetOf returns an agent's own budget, or else the one set for everyone.
func budgetOf(q store.Querier, agentID string) (int32, error) {
	wakes, err := store.Value[int32](q.Row(`SELECT wakes FROM wake_budgets
		WHERE ws = $1 AND agent_id IN ('', $2) ORDER BY agent_id DESC LIMIT 1`, agentID))
	if errors.Is(err, store.ErrNoRows) {
		return defaultBudget, nil
	}
	return wakes, err
}

// setBudget sets an agent's budget. One for [identity.Everyone] replaces all others.
func setBudget(tx *store.Tx, agentID string, wakes int32) error {
	if err := tx.Exec(`DELETE FROM wake_budgets WHERE ws = $1 AND (agent_id = $2 OR $2 = '')`, agentID); err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO wake_budgets (ws, agent_id, wakes) VALUES ($1, $2, $3)`, agentID, wakes)
}

// dropMerged deletes the rows of an agent that has become part of another.
func dropMerged(tx *store.Tx, fromID, _ string) error {
	if err := tx.Exec(`DELETE FROM wakes WHERE ws = $1 AND agent_id = $2`, fromID); err != nil {
		return err
	}
	return tx.Exec(`DELETE FROM wake_budgets WHERE ws = $1 AND agent_id = $2`, fromID)
}

// Check returns why an agent with mail must not be woken, or "". The first time
// that its budget is the reason, the people are told. Login names the person to
// tell if the bus has none yet.
func (s *Service) Check(tx *store.Tx, agent *identity.Agent, login string) (held string, _ error) {
	return s.check(tx, agent, login, false)
}

// check is [Service.Check] for a wake-up that may hand over a task.
func (s *Service) check(tx *store.Tx, agent *identity.Agent, login string, forTask bool) (held string, _ error) {
	pausedBy, err := identity.PausedBy(tx, agent.ID)
	if err != nil {
		return "", err
	}
	if pausedBy != "" {
		return heldPaused, nil
	}
	if agent.State() == identity.Limited {
		return heldLimited, nil
	}
	u, err := catchUp(tx, agent.ID)
	if err != nil {
		return "", err
	}
	budget, err := budgetOf(tx, agent.ID)
	if err != nil {
		return "", err
	}

	a := u.accountFor(forTask)
	switch {
	case a.exhausted:
		return heldSpent, nil
	case a.refilled(tx.Now()).spent < a.limit(budget):
		return "", nil
	}
	if err := updateUsage(tx, agent.ID, func(u *usage) { u.accountFor(forTask).exhausted = true }); err != nil {
		return "", err
	}
	return heldSpent, s.notifyPeople(tx, agent, a, budget, login)
}

// catchUp brings an agent's usage in line with its mail, and returns it.
func catchUp(tx *store.Tx, agentID string) (usage, error) {
	before, err := loadUsage(tx, agentID)
	if err != nil {
		return before, err
	}
	mail, err := messaging.PendingFor(tx, agentID)
	if err != nil {
		return before, err
	}
	u, err := before.withoutReadNews(tx, agentID)
	if err != nil {
		return before, err
	}
	if mail.FromPerson > u.personSeq {
		u.renew()
		u.personSeq = mail.FromPerson
	}
	if u == before {
		return u, nil
	}
	return u, saveUsage(tx, agentID, u)
}

// notifyPeople tells the people that one of an agent's accounts has run out.
func (s *Service) notifyPeople(tx *store.Tx, agent *identity.Agent, a *account, budget int32, login string) error {
	wakeUps := "automatic wake-ups"
	waits := "its mail now waits"
	if a.scale == taskScale {
		wakeUps = "wake-ups for tasks"
		waits = "its tasks and their news now wait"
	}
	text := fmt.Sprintf(`%s has used its budget of %d %s with no word from a person, so %s. `+
		`"coord tail" shows the exchange; "coord resume %[1]s", or a prompt or message to it, lets it go on.`,
		agent.Name, a.limit(budget), wakeUps, waits)
	if err := incidents.TellPeople(tx, s.agents, login, text); err != nil {
		return err
	}
	return audit.Record(tx, audit.Event{
		Actor:   audit.System,
		Action:  "agent.brake",
		Subject: agent.Name,
		Detail:  fmt.Sprint(a.limit(budget)),
	})
}

// Spend charges an agent the wake-up that [Service.Check] has allowed.
func Spend(tx *store.Tx, agentID string) error { return spend(tx, agentID, false) }

func spend(tx *store.Tx, agentID string, forTask bool) error {
	return updateUsage(tx, agentID, func(u *usage) {
		a := u.accountFor(forTask)
		*a = a.refilled(tx.Now())
		a.spent++
	})
}

// SendTaskNews is [messaging.SendNotice] for news of a task. While that is unread, the
// recipient's wake-ups count as being for tasks.
func SendTaskNews(tx *store.Tx, by *identity.Agent, toID, text string) error {
	seq, err := messaging.AppendNotice(tx, by, toID, text)
	if seq == 0 || err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO wakes (ws, agent_id, spent, spent_at, tripped, person_seq, held, news_seq)
		VALUES ($1, $2, 0, 0, FALSE, 0, '', $3)
		ON CONFLICT (ws, agent_id) DO UPDATE SET news_seq = $3`, toID, seq)
}

// Renew gives an agent its whole budget, as a person has spoken to it.
func Renew(tx *store.Tx, agentID string) error {
	return updateUsage(tx, agentID, (*usage).renew)
}

// SetHeld records why an agent's editor cannot be woken. The empty reason clears it.
func SetHeld(tx *store.Tx, agentID, reason string) error {
	return updateUsage(tx, agentID, func(u *usage) { u.held = reason })
}
