package overview

import (
	"cmp"
	"fmt"
	"slices"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A concern is something that the person should look at. These are its kinds.
const (
	failed    = "failed"
	stopped   = "stopped"
	waiting   = "waiting"
	limited   = "limited"
	budget    = "budget"
	check     = "check"
	landing   = "landing"
	blocked   = "blocked"
	unclaimed = "unclaimed"
	stalled   = "stalled"
	held      = "held"
	stale     = "stale"
	// Ready is the kind of the one concern for all work that is ready to land, and the state of that work.
	Ready = "ready"
)

// rank puts work that has stopped before work that goes on.
func rank(c *coordv1.Concern) int {
	order := []string{failed, stopped, waiting, limited, budget, check, landing, blocked, unclaimed, stalled, held, stale, Ready}
	return slices.Index(order, c.GetKind())
}

func sortConcerns(concerns []*coordv1.Concern) {
	slices.SortStableFunc(concerns, func(a, b *coordv1.Concern) int { return cmp.Compare(rank(a), rank(b)) })
}

// showTask returns the command that says all about a task.
func showTask(id string) string { return fmt.Sprintf("coord task show %.8s", id) }

func taskConcern(t *coordv1.Task, kind, why string) *coordv1.Concern {
	return &coordv1.Concern{
		Kind:    kind,
		Agent:   t.GetAssignedAgent(),
		TaskId:  t.GetId(),
		Text:    t.GetTitle() + ": " + why,
		Since:   t.GetUpdatedAt(),
		Command: showTask(t.GetId()),
	}
}

// taskConcerns returns those of an open task.
func taskConcerns(t *coordv1.Task, causes failures) (concerns []*coordv1.Concern) {
	add := func(kind, why string) { concerns = append(concerns, taskConcern(t, kind, why)) }
	if t.GetCheck().GetState() == "needs_person" {
		add(check, cmp.Or(t.GetCheck().GetReason(), "its check has not passed"))
	}
	if t.GetStalled() {
		add(stalled, "no sign of activity")
	}
	if why := blockedReason(t, causes); why != "" && t.GetStatus() == blocked {
		add(blocked, why)
	}
	return concerns
}

// unclaimedConcerns takes the ready tasks that nobody can take, newest first. It returns one
// concern for each reason, which names the oldest.
func unclaimedConcerns(tasks []*coordv1.Task) (concerns []*coordv1.Concern) {
	counts := map[string]int{}
	for _, t := range tasks {
		counts[t.GetUnclaimable()]++
	}
	for _, t := range slices.Backward(tasks) {
		why := t.GetUnclaimable()
		count := counts[why]
		if count == 0 {
			continue
		}
		delete(counts, why)

		c := taskConcern(t, unclaimed, why)
		if count > 1 {
			c.Text = fmt.Sprintf("%s (+%d): %s", t.GetTitle(), count-1, why)
			c.Command = "coord task list --status pending"
		}
		concerns = append(concerns, c)
	}
	return concerns
}

// blockedReason says why a blocked task needs help, or nothing if it only awaits its turn.
func blockedReason(t *coordv1.Task, causes failures) string {
	approvals := t.GetApprovals()
	switch {
	case len(t.GetFailedDependencies()) > 0:
		return causes.describe(t.GetFailedDependencies())
	case t.GetAssignedAgent() != "":
		return cmp.Or(t.GetNote(), "no reason was given")
	case len(approvals) > 0 && approvals[len(approvals)-1].GetStatus() != "approved":
		return cmp.Or(t.GetNote(), "it was not approved")
	default:
		return ""
	}
}
