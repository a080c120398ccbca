package identity

import (
	"errors"
	"slices"

	"github.com/agentcoord/coord/internal/names"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// session is one bridge, or one thread of a bridge that serves several.
type session struct {
	id, agentID, bound, client string
	link                       string
	leftAt                     int64
}

const selectSessions = `SELECT id, agent_id, bound, client, link, left_at FROM sessions WHERE ws = $1 `

func scanSession(row store.Row) (*session, error) {
	var s session
	return &s, row.Scan(&s.id, &s.agentID, &s.bound, &s.client, &s.link, &s.leftAt)
}

// openSession returns the caller's session, and stores it at its first call.
func openSession(tx *store.Tx, c *coordv1.Caller) (*session, error) {
	s, err := scanSession(tx.Row(selectSessions+`AND id = $2`, c.GetSession()))
	if !errors.Is(err, store.ErrNoRows) {
		return s, err
	}
	if err := names.Check("session id", c.GetSession()); err != nil {
		return nil, err
	}
	o := c.GetOrigin()
	var editor *coordv1.Process
	if len(o.GetLineage()) > 0 {
		editor = o.GetLineage()[0]
	}
	return &session{id: c.GetSession(), client: o.GetClient()},
		tx.Exec(`INSERT INTO sessions (ws, id, client, host, editor_pid, editor_started, thread, created_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`,
			c.GetSession(), o.GetClient(), o.GetHost(), editor.GetPid(), editor.GetStarted(), o.GetThread(), tx.Now())
}

// inUse picks the sessions that can have an agent behind them. A known editor
// has one for as long as it runs. Any other parent of a bridge may be a mere
// script, and counts only once the bridge has acted and until it ends.
const inUse = `AND (client <> '' OR (agent_id <> '' AND (link <> '' OR interrupted))) `

// editorSessions returns the sessions of the editor that a command runs in.
// There are several if it cannot be told which one is the command's.
func editorSessions(q store.Querier, o *coordv1.Origin) ([]*session, error) {
	if o.GetThread() != "" {
		found, err := store.Collect(q.Query(selectSessions+`AND thread = $2`, o.GetThread()), scanSession)
		if len(found) > 0 || err != nil {
			return current(found), err
		}
	}
	for _, p := range o.GetLineage() {
		found, err := store.Collect(q.Query(selectSessions+inUse+`AND editor_pid = $2 AND editor_started = $3 AND host = $4`,
			p.GetPid(), p.GetStarted(), o.GetHost()), scanSession)
		if len(found) > 0 || err != nil {
			return current(found), err
		}
	}
	return nil, nil
}

// current keeps the attached sessions or, with none, those that ended last.
func current(all []*session) []*session {
	if slices.ContainsFunc(all, func(s *session) bool { return s.link != "" }) {
		return slices.DeleteFunc(all, func(s *session) bool { return s.link == "" })
	}
	var last int64
	for _, s := range all {
		last = max(last, s.leftAt)
	}
	return slices.DeleteFunc(all, func(s *session) bool { return s.leftAt < last })
}
