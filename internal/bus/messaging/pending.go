package messaging

import (
	"slices"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
)

// Pending describes the unread mail that would be pushed to an agent. Each number is
// the seq of the newest such message of some sort, or 0 if there is none.
type Pending struct {
	Any int64
	// Waking leaves out the notices in rooms, which are not worth a turn of the agent.
	Waking int64
	// FromPerson counts only what a person wrote.
	FromPerson int64
	// Topics are notified when any of this may have changed.
	Topics []string
}

// PendingFor returns what would be pushed to an agent.
func PendingFor(q store.Querier, agentID string) (Pending, error) {
	const query = `SELECT
		COALESCE(MAX(seq), 0),
		COALESCE(MAX(CASE WHEN $6 OR NOT system THEN seq END), 0),
		COALESCE(MAX(CASE WHEN NOT system AND sender_id IN (SELECT id FROM ` + identity.AgentsSQL + ` a WHERE person)
			THEN seq END), 0) ` + fromSpanSQL

	spans, streams, err := unreadSpans(q, agentID, "")
	p := Pending{Topics: append(streams, agentTopic(agentID))}
	if err != nil {
		return p, err
	}

	for _, s := range spans {
		// A push leaves out the posts from before the agent joined their room.
		after := max(s.after, s.joinedSeq)
		row := q.Row(query, s.stream, after, s.upto, s.hiddenSender(), isInbox(s.stream))
		var newest, waking, fromPerson int64
		if err := row.Scan(&newest, &waking, &fromPerson); err != nil {
			return p, err
		}
		p.Any = max(p.Any, newest)
		p.Waking = max(p.Waking, waking)
		p.FromPerson = max(p.FromPerson, fromPerson)
	}
	return p, nil
}

// IsUnread reports whether the message at seq in an agent's inbox is yet to be handed to it.
func IsUnread(q store.Querier, agentID string, seq int64) (bool, error) {
	spans, _, err := unreadSpans(q, agentID, InboxStream(agentID))
	return slices.ContainsFunc(spans, func(s span) bool { return s.after < seq && seq <= s.upto }), err
}
