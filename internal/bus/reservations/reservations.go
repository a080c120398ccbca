// Package reservations lets agents reserve files, and checks edits against that.
//
// A reservation is one agent's lease on a glob. It is exclusive or shared. Two globs
// overlap if any file could match both, and the reservations of two agents can overlap
// only if both are shared. A reservation is renewed for as long as its holder's editor
// runs, and otherwise ends when its time is up (see [Sweep]). One that was made for a task
// also ends with that task.
//
// An edit is denied if another agent has an exclusive reservation of the file in the same
// checkout. In another checkout, or under a shared reservation, it only gets a warning.
// In strict mode an exclusive reservation denies edits in every checkout.
//
// A machine keeps a [Copy] of the reservations, so that it can check edits by the same
// rule while its daemon or its hub is away.
package reservations

import (
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// reservedTopic is notified with each new reservation, whose expiry [Sweep] has to see.
	reservedTopic = "reservations"
	// tableTopic is notified with every write to the reservations or their strictness.
	tableTopic = "reservation rows"
)

// Service serves the reservations of one workspace.
type Service struct {
	ws     *store.Workspace
	agents *identity.Registry
	// currentTask is given, since package tasks imports this one.
	currentTask CurrentTask
}

// CurrentTask returns the ids of the task that an agent works on, and of its trace. It fails
// with [store.ErrNoRows] if there is none.
type CurrentTask func(q store.Querier, agentID string) (id, traceID string, err error)

var _ coordv1.DRPCReservationServiceServer = (*Service)(nil)

// New returns the service of ws.
func New(ws *store.Workspace, agents *identity.Registry, currentTask CurrentTask) *Service {
	ws.RegisterDeadline("reservations", "expires_at")
	ws.NotifyOnWrite("reservations", tableTopic)
	agents.Observe(identity.Observer{Merged: mergeAgents, Left: releaseAll})
	return &Service{ws: ws, agents: agents, currentTask: currentTask}
}

// mergeAgents moves the reservations of one agent to another, when the two turn out to
// be the same.
func mergeAgents(tx *store.Tx, fromID, intoID string) error {
	return tx.Exec(`UPDATE reservations SET agent_id = $3 WHERE ws = $1 AND agent_id = $2`, fromID, intoID)
}

// reservation is a row of the table: what callers see of it, and the facts behind that.
type reservation struct {
	*coordv1.Reservation

	holderID string
	purpose
	// ttlMs is its time to live, by which each renewal extends it.
	ttlMs int64
	// ignoreCase says that file names in the holder's checkout ignore case.
	ignoreCase bool
}

// purpose is what a reservation was made for.
type purpose struct {
	// taskID is the task with which it ends. It is empty if its holder had none.
	taskID string
	// traceID is that of its events in the audit trail.
	traceID string
}

// queryReservations returns the reservations that meet a condition.
func queryReservations(q store.Querier, condition string, args ...any) ([]reservation, error) {
	rows := q.Query(`SELECT agent_id, (SELECT name FROM `+identity.AgentsSQL+` a WHERE a.id = agent_id),
			seq, repository, pattern, exclusive, reason, host, checkout,
			created_at, expires_at, trace_id, ignore_case, ttl_ms, task_id
		FROM reservations WHERE ws = $1 AND `+condition, args...)
	return store.Collect(rows, scanReservation)
}

func scanReservation(row store.Row) (reservation, error) {
	r := reservation{Reservation: &coordv1.Reservation{}}
	err := row.Scan(
		&r.holderID, &r.Holder,
		&r.Seq, &r.Repository, &r.Path, &r.Exclusive, &r.Reason, &r.Host, &r.Checkout,
		&r.CreatedAt, &r.ExpiresAt, &r.traceID, &r.ignoreCase, &r.ttlMs, &r.taskID,
	)
	return r, err
}

// appliesTo reports whether the reservation counts in a repository. An empty name, on
// either side, stands for any repository.
func (r reservation) appliesTo(repository string) bool {
	return r.GetRepository() == repository || r.GetRepository() == "" || repository == ""
}

func (r reservation) insert(tx *store.Tx) error {
	return tx.Exec(`INSERT INTO reservations (ws, seq, agent_id, repository, pattern, prefix,
			exclusive, reason, host, checkout,
			created_at, ttl_ms, expires_at, trace_id, ignore_case, task_id)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16)`,
		r.GetSeq(), r.holderID, r.GetRepository(), r.GetPath(), indexKey(r.pattern()),
		r.GetExclusive(), r.GetReason(), r.GetHost(), r.GetCheckout(),
		r.GetCreatedAt(), r.ttlMs, r.GetExpiresAt(), r.traceID, r.ignoreCase, r.taskID)
}

func (r reservation) delete(tx *store.Tx) error {
	return tx.Exec(`DELETE FROM reservations WHERE ws = $1 AND seq = $2`, r.GetSeq())
}
