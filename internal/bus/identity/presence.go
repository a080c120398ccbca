package identity

import (
	"cmp"
	"time"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// heartbeatLife is how long one call keeps an agent without a session present.
	heartbeatLife = 5 * time.Minute
	// rosterLife is how long an agent that is gone stays on the roster.
	rosterLife = 24 * time.Hour
	// seenPrecision is how old the stored time of an agent's last call may get, which
	// spares most calls a write.
	seenPrecision = 10 * time.Second
)

// FleetGracePeriod is how long an agent of the fleet that has gone keeps its tasks and its reservations,
// which is to outlast a reboot. The fleet frees them itself, so it only matters if that machine stays away.
const FleetGracePeriod = 24 * time.Hour

// The states of an agent.
const (
	Working = "working"
	Idle    = "idle"
	Waiting = "waiting" // It waits for a person.
	Limited = "limited" // An error of its model's API keeps it from working.
	Gone    = "gone"
)

// SetActivity records the state that a's editor reports. A repeat wakes no one.
func SetActivity(tx *store.Tx, a *Agent, state string) error {
	if state == Idle {
		state = ""
	}
	if state == a.Activity {
		return nil
	}
	a.Activity = state
	tx.Notify(Topic)
	return tx.Exec(`UPDATE agents SET activity = $3 WHERE ws = $1 AND id = $2`, a.ID, state)
}

// GoneAt is when a went, or will go if it stays silent. It is 0 while a has a
// session attached, however quiet that is.
func (a *Agent) GoneAt() int64 {
	if a.Attached {
		return 0
	}
	return cmp.Or(a.LeftAt, a.SeenAt+heartbeatLife.Milliseconds())
}

// Present reports whether a is there at the time now.
func (a *Agent) Present(now int64) bool {
	return a.Attached || (a.LeftAt == 0 && now < a.GoneAt())
}

// IsAbandoned reports whether a's session ended while it had only its provisional name.
// Nobody returns under such a name, except by resuming that conversation.
func (a *Agent) IsAbandoned() bool { return a.Provisional && !a.Attached && a.LeftAt != 0 }

// markSeen takes a call from o as a sign that the agent is alive.
func markSeen(tx *store.Tx, a *Agent, o *coordv1.Origin) error {
	if a.Activity == Gone {
		// Its conversation has ended, and yet it acts.
		if err := SetActivity(tx, a, Idle); err != nil {
			return err
		}
	}
	client := cmp.Or(o.GetClient(), a.Client)
	host := cmp.Or(o.GetHost(), a.Host)
	checkout := cmp.Or(o.GetCheckout(), a.Checkout)
	moved := client != a.Client || host != a.Host || checkout != a.Checkout
	recent := a.LeftAt == 0 && tx.Now()-a.SeenAt < seenPrecision.Milliseconds()
	if recent && !moved {
		return nil
	}
	a.Client = client
	a.Host = host
	a.Checkout = checkout
	return Heartbeat(tx, a)
}

// Heartbeat records that a is there now.
func Heartbeat(tx *store.Tx, a *Agent) error {
	if !a.Present(tx.Now()) {
		tx.Notify(Topic)
	}
	a.SeenAt = tx.Now()
	a.LeftAt = 0
	return tx.Exec(`UPDATE agents SET seen_at = $3, left_at = 0, client = $4, host = $5, checkout = $6
		WHERE ws = $1 AND id = $2`, a.ID, a.SeenAt, a.Client, a.Host, a.Checkout)
}

// MarkGone records that a has gone, unless it still has a session.
func MarkGone(tx *store.Tx, a *Agent) error {
	if a.LeftAt != 0 {
		return nil
	}
	tx.Notify(Topic)
	return markLeft(tx, a.ID, false)
}

// Register puts a on the roster with its role and project, or updates them.
func Register(tx *store.Tx, a *Agent) error {
	a.RegisteredAt = cmp.Or(a.RegisteredAt, tx.Now())
	tx.Notify(Topic)
	if err := storeRegistration(tx, a); err != nil {
		return err
	}
	return audit.Record(tx, audit.Event{Actor: a.Name, Action: "agent.join", Subject: a.Name, Detail: a.Role})
}

// MarkInFleet records that the fleet runs an agent of the roster, if the call is the fleet's.
func (a *Actor) MarkInFleet(tx *store.Tx) error {
	if a.InFleet || !a.IsFleet() || !a.Registered() || a.Token() != "" {
		return nil
	}
	a.InFleet = true
	return storeRegistration(tx, a.Agent)
}

func storeRegistration(tx *store.Tx, a *Agent) error {
	tx.Notify(QueuesTopic(a.ID))
	return tx.Exec(`UPDATE agents SET registered_at = $3, role = $4, project = $5, in_fleet = $6
		WHERE ws = $1 AND id = $2`, a.ID, a.RegisteredAt, a.Role, a.Project, a.InFleet)
}

// IsDueForEviction reports whether a has been silent for too long to stay on the roster.
func (a *Agent) IsDueForEviction(now int64) bool { return now-a.SeenAt > rosterLife.Milliseconds() }

// Unregister takes a off the roster, and its role with it. By is who did it.
func Unregister(tx *store.Tx, a *Agent, by string) error {
	a.Role = ""
	a.Project = ""
	a.InFleet = false
	return takeOffRoster(tx, a, by)
}

// Evict takes an overdue agent off the roster. It has its role again if it returns.
func Evict(tx *store.Tx, a *Agent) error { return takeOffRoster(tx, a, audit.System) }

func takeOffRoster(tx *store.Tx, a *Agent, by string) error {
	a.RegisteredAt = 0
	tx.Notify(Topic)
	if err := storeRegistration(tx, a); err != nil {
		return err
	}
	return audit.Record(tx, audit.Event{Actor: by, Action: "agent.leave", Subject: a.Name})
}

// State returns the state that a's editor last reported, whether or not a is present.
func (a *Agent) State() string { return cmp.Or(a.Activity, Idle) }

// AdvanceSeenAt records that an agent was seen at a time, unless it was seen later.
func AdvanceSeenAt(tx *store.Tx, agentID string, at int64) error {
	return tx.Exec(`UPDATE agents SET seen_at = $3 WHERE ws = $1 AND id = $2 AND seen_at < $3`, agentID, at)
}
