package identity

// This file finds the sessions of the editor that a call comes from, and the agent
// that a new bridge in that editor carries on.

import (
	"slices"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/internal/text/shellwords"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// editorSessions returns the sessions of the editor that a command runs in.
// There are several if it cannot be told which one is the command's.
func editorSessions(q store.Querier, o *coordv1.Origin) ([]*session, error) {
	if o.GetThread() != "" {
		sessions, err := sessionsOfThread(q, o.GetThread())
		if err != nil {
			return nil, err
		}
		if len(sessions) > 0 {
			return onePerAgent(sessions), nil
		}
	}
	for _, p := range o.GetLineage() {
		sessions, err := sessionsOfProcess(q, o.GetHost(), p.GetPid(), p.GetStarted())
		if err != nil {
			return nil, err
		}
		if editors.ForProgram(p.GetName()) == nil {
			// The parent of a hook that a person ran by hand is their terminal, not an editor.
			sessions = filter(sessions, (*session).isBridge)
		}
		if shellwords.IsWrapper(p.GetName()) {
			// A shell in which they ran a bridge by hand is theirs again once that has ended.
			sessions = filter(sessions, func(s *session) bool { return s.isConnected() || s.interrupted })
		}
		if len(sessions) > 0 {
			return onePerAgent(sessions), nil
		}
	}
	return nil, nil
}

// sessionsOfThread returns the sessions of an editor's thread, oldest first.
func sessionsOfThread(q store.Querier, thread string) ([]*session, error) {
	return store.Collect(q.Query(selectSessions+`AND thread = $2 ORDER BY created_at`, thread), scanSession)
}

// sessionsOfProcess returns the sessions that a process has started, oldest first.
// Those of a known editor count for as long as it runs. Any other parent of a bridge
// may be a mere script, so its session counts only from its first act until it ends.
func sessionsOfProcess(q store.Querier, host string, pid int32, started int64) ([]*session, error) {
	rows := q.Query(selectSessions+`AND (client <> '' OR (agent_id <> '' AND (link <> '' OR interrupted)))
		AND editor_pid = $2 AND editor_started = $3 AND host = $4 ORDER BY created_at`, pid, started, host)
	return store.Collect(rows, scanSession)
}

// onePerAgent returns one of an editor's sessions for each agent that it can stand for.
func onePerAgent(sessions []*session) []*session {
	sessions = mostRecent(sessions)
	if bridges := filter(sessions, (*session).isBridge); len(bridges) > 0 {
		return bridges
	}
	return slices.CompactFunc(sessions, func(a, b *session) bool { return a.agentID == b.agentID })
}

// mostRecent returns the connected sessions or, with none, those that ended last.
func mostRecent(sessions []*session) []*session {
	if connected := filter(sessions, (*session).isConnected); len(connected) > 0 {
		return connected
	}
	var last int64
	for _, s := range sessions {
		last = max(last, s.leftAt)
	}
	return filter(sessions, func(s *session) bool { return s.leftAt == last })
}

func filter(sessions []*session, wanted func(*session) bool) []*session {
	var kept []*session
	for _, s := range sessions {
		if wanted(s) {
			kept = append(kept, s)
		}
	}
	return kept
}

// agentOfSession returns a session's agent, or nil. A bridge that has not acted yet
// carries on the agent of its editor's hooks, or of the bridge that it replaces,
// unless it asks for a name that this agent cannot take.
func agentOfSession(q store.Querier, s *session, name string) (*Agent, error) {
	hasEditor := s.pid != 0 || s.thread != ""
	if s.agentID != "" || !s.isBridge() || !hasEditor {
		return ByID(q, s.agentID)
	}
	siblings, err := siblingSessions(q, s)
	if err != nil {
		return nil, err
	}
	a, err := ByID(q, predecessorID(siblings))
	if a == nil || err != nil {
		return nil, err
	}
	name, err = presentName(q, name)
	if err != nil {
		return nil, err
	}
	if name != "" && !a.Provisional && names.Fold(name) != names.Fold(a.Name) {
		return nil, nil //nolint:nilnil // That there is no such agent is an answer.
	}
	return a, nil
}

// siblingSessions returns the other sessions of s's editor and thread, oldest first.
func siblingSessions(q store.Querier, s *session) (sessions []*session, err error) {
	if s.thread != "" {
		sessions, err = sessionsOfThread(q, s.thread)
	} else {
		sessions, err = sessionsOfProcess(q, s.host, s.pid, s.started)
	}
	if err != nil {
		return nil, err
	}
	return filter(sessions, func(other *session) bool { return other.id != s.id && other.thread == s.thread }), nil
}

// predecessorID returns the id of the agent that a new bridge carries on, given its
// sibling sessions, or "" if it starts as a new one.
func predecessorID(siblings []*session) string {
	if slices.ContainsFunc(siblings, func(s *session) bool { return s.isBridge() && s.isConnected() }) {
		return "" // Two bridges at once are two agents.
	}
	for _, s := range slices.Backward(siblings) {
		if s.agentID != "" && !s.isBridge() && s.isLive() {
			return s.agentID
		}
	}
	for _, s := range slices.Backward(siblings) {
		if s.agentID != "" && s.isBridge() && !s.isLive() {
			return s.agentID
		}
	}
	return ""
}
