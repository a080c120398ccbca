package overview

import (
	"cmp"
	"slices"

	"github.com/agentcoord/coord/internal/text/agentlist"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A concern is something that the person should look at. These are its kinds.
const (
	waiting = "waiting"
	blocked = "blocked"
	stalled = "stalled"
	held    = "held"
	stale   = "stale"
	check   = "check"
	landing = "landing"
	// Ready is the kind of the one concern for all work that is ready to land, and the state of that work.
	Ready = "ready"
)

// rank puts work that has stopped before work that goes on.
func rank(c *coordv1.Concern) int {
	return slices.Index([]string{waiting, check, landing, blocked, stalled, held, stale, Ready}, c.GetKind())
}

func agentConcerns(a *coordv1.Agent) (concerns []*coordv1.Concern) {
	add := func(kind, text string, since int64) {
		concerns = append(concerns, &coordv1.Concern{Kind: kind, Agent: a.GetName(), Text: text, Since: since})
	}
	if a.GetState() == waiting {
		add(waiting, "its editor waits for your answer", 0)
	}
	// Mail that a pause holds back is what the person asked for.
	why := cmp.Or(a.GetHeld(), a.GetTransport().GetHeld())
	if why != "" && !a.GetPaused() && !agentlist.IsGone(a) {
		add(held, "not woken: "+why, a.GetOldestUnreadAt())
	}
	if a.GetStale() {
		add(stale, a.GetChanged(), 0)
	}
	return concerns
}

func taskConcern(t *coordv1.Task, kind, why string) *coordv1.Concern {
	return &coordv1.Concern{
		Kind:   kind,
		Agent:  t.GetAssignedAgent(),
		TaskId: t.GetId(),
		Text:   t.GetTitle() + ": " + why,
		Since:  t.GetUpdatedAt(),
	}
}

// taskConcerns returns those of an open task.
func taskConcerns(t *coordv1.Task) (concerns []*coordv1.Concern) {
	add := func(kind, why string) { concerns = append(concerns, taskConcern(t, kind, why)) }
	if t.GetCheck().GetState() == "needs_person" {
		add(check, cmp.Or(t.GetCheck().GetReason(), "its check has not passed"))
	}
	if t.GetStalled() {
		add(stalled, "no sign of activity")
	}
	if why := blockedReason(t); why != "" && t.GetStatus() == blocked {
		add(blocked, why)
	}
	return concerns
}

// blockedReason says why a blocked task needs help, or nothing if it only awaits its turn.
func blockedReason(t *coordv1.Task) string {
	approvals := t.GetApprovals()
	switch {
	case len(t.GetFailedDependencies()) > 0:
		return "a task that it waits for failed or was canceled"
	case t.GetAssignedAgent() != "":
		return cmp.Or(t.GetNote(), "no reason was given")
	case len(approvals) > 0 && approvals[len(approvals)-1].GetStatus() != "approved":
		return cmp.Or(t.GetNote(), "it was not approved")
	default:
		return ""
	}
}
