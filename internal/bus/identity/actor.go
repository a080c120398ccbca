package identity

import (
	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
)

// Actor is the agent behind one call, with what is known of how the call came.
type Actor struct {
	*Agent

	// Session is the bridge that the call came through, or whose editor it ran in.
	Session string
	// InSession says that the call came from an editor, whatever name it gave.
	InSession bool
	// Claimed says that the call took its name on its own word: neither an
	// earlier call nor the way that it was started had bound it to that name.
	Claimed bool

	// byID says that the call named the agent by its id, as only coord itself does.
	byID bool
	// scope is nil unless the call came to a hub.
	scope *Scope
	// lacksPersonToken says that it came to a hub without the token of a person of its name.
	lacksPersonToken bool
	// posesAsPerson says that it runs in an agent's session, under a person's name.
	posesAsPerson bool
	// borrowsName says that it runs in an agent's session, under another agent's name.
	borrowsName bool
	// enclosingIDs are the agents in whose sessions the call runs under another
	// name. Their pauses hold for it too.
	enclosingIDs []string
}

// IsPerson reports whether the call may do what only a person may.
func (a *Actor) IsPerson() bool { return a.Person && !a.InSession && !a.lacksPersonToken }

// IsFleet reports whether it is the fleet that calls in the agent's name.
func (a *Actor) IsFleet() bool { return a.byID }

// BorrowsName reports whether the call runs in the editor or the fleet pane of one
// agent, under the name of another.
func (a *Actor) BorrowsName() bool { return a.borrowsName }

// KnowsPerson reports whether the hub that the call came to has a person of that name.
func (a *Actor) KnowsPerson(name string) bool { return a.scope != nil && a.scope.IsPersonName(name) }

// Token names the agents' token that the call came under, or is empty. Whoever
// holds one is a single party, under however many names.
func (a *Actor) Token() string {
	if a.scope == nil {
		return ""
	}
	return names.Fold(a.scope.Token)
}

// HeldElsewhere reports whether a bridge other than the actor's own is
// attached to its name.
func (a *Actor) HeldElsewhere(q store.Querier) (bool, error) {
	return store.Value[bool](q.Row(`SELECT EXISTS (SELECT 1 FROM sessions
		WHERE ws = $1 AND agent_id = $2 AND link > '' AND conversation = '' AND id <> $3)`, a.ID, a.Session))
}

// Record adds what the actor did to the audit trail.
func (a *Actor) Record(tx *store.Tx, action, subject, detail string) error {
	return audit.Record(tx, audit.Event{Actor: a.Name, Action: action, Subject: subject, Detail: detail})
}
