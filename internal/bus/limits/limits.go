// Package limits keeps the errors of models' APIs that hold agents up, and says when each agent
// is to try again.
//
// A limit lasts from the first error until the model has answered again. The agent's state is
// limited between its tries, and working during one. So the audit trail and the person hear of a
// limit once, however many tries it takes.
package limits

import (
	"errors"
	"fmt"
	"time"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/incidents"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/failure"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A limit is an agent's row in the table limits. The zero value stands for none.
type limit struct {
	cause    string
	detail   string
	resetsAt int64
	since    int64
	// failures counts the tries in a row that have met this cause.
	failures int64
	// retryAt is when the next try is due, or 0 if that is left to the person.
	retryAt int64
	// editorRetries says that the editor makes that try by itself.
	editorRetries bool
}

func (l limit) exists() bool { return l.failures > 0 }

func load(q store.Querier, agentID string) (limit, error) {
	var l limit
	row := store.CachedRow(q, `SELECT cause, detail, resets_at, since, failures, retry_at, editor_retries
		FROM limits WHERE ws = $1 AND agent_id = $2`, agentID)
	err := row.Scan(&l.cause, &l.detail, &l.resetsAt, &l.since, &l.failures, &l.retryAt, &l.editorRetries)
	if errors.Is(err, store.ErrNoRows) {
		return limit{}, nil
	}
	return l, err
}

func save(tx *store.Tx, agentID string, l limit) error {
	tx.Notify(identity.Topic)
	return tx.Exec(`INSERT INTO limits (ws, agent_id, cause, detail, resets_at, since, failures, retry_at, editor_retries)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (ws, agent_id) DO UPDATE
		SET cause = $3, detail = $4, resets_at = $5, since = $6, failures = $7, retry_at = $8, editor_retries = $9`,
		agentID, l.cause, l.detail, l.resetsAt, l.since, l.failures, l.retryAt, l.editorRetries)
}

func remove(tx *store.Tx, agentID string) error {
	return tx.Exec(`DELETE FROM limits WHERE ws = $1 AND agent_id = $2`, agentID)
}

// moveMerged gives the limit of an agent that has become part of another to that one, unless it has its own.
func moveMerged(tx *store.Tx, fromID, intoID string) error {
	err := tx.Exec(`UPDATE limits SET agent_id = $3 WHERE ws = $1 AND agent_id = $2
		AND NOT EXISTS (SELECT 1 FROM limits WHERE ws = $1 AND agent_id = $3)`, fromID, intoID)
	if err != nil {
		return err
	}
	return remove(tx, fromID)
}

// A Keeper records the limits of one workspace's agents.
type Keeper struct {
	agents *identity.Registry
}

// New returns the keeper of ws.
func New(ws *store.Workspace, agents *identity.Registry) *Keeper {
	ws.CacheTables("limits") // Each tool's hook looks for a limit to end.
	agents.Observe(identity.Observer{Merged: moveMerged})
	return &Keeper{agents: agents}
}

// A Report is one failed try.
type Report struct {
	Failure *coordv1.Failure
	// EditorRetries says that the turn is not over, since the editor tries again at the failure's retry_at.
	EditorRetries bool
	// Login names the person to tell if the bus has none yet.
	Login string
}

// Record begins or prolongs an agent's limit, and plans its next try. Call it before the agent's
// state is set to limited.
func (k *Keeper) Record(tx *store.Tx, a *identity.Agent, report Report) error {
	before, err := load(tx, a.ID)
	if err != nil {
		return err
	}
	l := before.after(report, tx.Now())
	if err := save(tx, a.ID, l); err != nil {
		return err
	}

	if l.failures == 1 {
		event := audit.Event{Actor: audit.System, Action: "agent.limited", Subject: a.Name, Detail: l.auditDetail()}
		if err := audit.Record(tx, event); err != nil {
			return err
		}
	}
	personWasTold := l.failures > 1 && before.retryAt == 0
	if l.retryAt != 0 || personWasTold {
		return nil
	}
	return incidents.TellPeople(tx, k.agents, report.Login, l.alert(a.Name))
}

func (l limit) auditDetail() string {
	if l.resetsAt == 0 {
		return l.cause
	}
	return l.cause + ", resets at " + time.UnixMilli(l.resetsAt).UTC().Format(time.RFC3339)
}

func (l limit) alert(agent string) string {
	return fmt.Sprintf(`%s is stopped by %s, and keeps its work. Mend that, then run "coord resume %s". Its editor says: %q`,
		agent, failure.Name(l.cause), agent, l.detail)
}

// End ends an agent's limit, if it has one, for a reason that goes into the audit trail. It leaves
// a limited agent idle.
func End(tx *store.Tx, a *identity.Agent, reason string) error {
	if a.State() == identity.Limited {
		if err := identity.SetActivity(tx, a, identity.Idle); err != nil {
			return err
		}
	}
	l, err := load(tx, a.ID)
	if !l.exists() || err != nil {
		return err
	}
	if err := remove(tx, a.ID); err != nil {
		return err
	}
	return audit.Record(tx, audit.Event{Actor: audit.System, Action: "agent.unlimited", Subject: a.Name, Detail: reason})
}

// EndIfTrying is [End] for an agent whose turn is still open. One whose turn has failed stays limited.
func EndIfTrying(tx *store.Tx, a *identity.Agent, reason string) error {
	l, err := load(tx, a.ID)
	if err != nil || (a.State() == identity.Limited && !l.editorRetries) {
		return err
	}
	return End(tx, a, reason)
}

// Exists reports whether an agent has met a failure since its model last answered.
func Exists(q store.Querier, agentID string) (bool, error) {
	l, err := load(q, agentID)
	return l.exists(), err
}

// AwaitsReset reports whether an agent has a limit whose reset is known and yet to come, unless the
// person has asked for a try before that.
func AwaitsReset(tx *store.Tx, agentID string) (bool, error) {
	l, err := load(tx, agentID)
	return min(l.resetsAt, l.retryAt) > tx.Now(), err
}

// Of returns why an agent is limited, or nil if it is not.
func Of(q store.Querier, a *identity.Agent) (*coordv1.Failure, error) {
	if a.State() != identity.Limited {
		return nil, nil //nolint:nilnil // That there is no limit is an answer.
	}
	l, err := load(q, a.ID)
	if !l.exists() || err != nil {
		return nil, err
	}
	return &coordv1.Failure{Cause: l.cause, Detail: l.detail, ResetsAt: l.resetsAt, Since: l.since, RetryAt: l.retryAt}, nil
}
