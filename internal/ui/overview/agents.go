package overview

// This file has the concerns that are about agents.

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/text/agentlist"
	"github.com/agentcoord/coord/internal/text/failure"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/internal/text/terminal"
	"github.com/agentcoord/coord/internal/text/troublekind"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// markUnwakeable shows each idle agent that cannot be woken for its mail or its task as waiting,
// since only a person can set it going.
func markUnwakeable(agents []*coordv1.Agent) {
	for _, a := range agents {
		trouble := a.GetTrouble().GetKind()
		isStuck := whyNotWoken(a) != "" || trouble == troublekind.Held || trouble == troublekind.Budget
		if isStuck && a.GetState() == identity.Idle {
			a.State = identity.Waiting
		}
	}
}

// whyNotWoken says what keeps mail from an agent. Mail that a pause holds back is what the person
// asked for, and a limit is a concern of its own.
func whyNotWoken(a *coordv1.Agent) string {
	if a.GetPaused() || agentlist.IsGone(a) || a.GetState() == limited {
		return ""
	}
	return cmp.Or(a.GetHeld(), a.GetTransport().GetHeld())
}

// addAgentConcerns leaves out an agent that has stopped, unless it holds a task, or could take
// one of those that nobody can.
func addAgentConcerns(o *coordv1.Overview, unclaimable []*coordv1.Task) {
	var toRestart []*coordv1.Concern
	for _, w := range o.GetAgents() {
		couldTake := func(task *coordv1.Task) bool { return isFor(task, w.GetAgent()) }
		for _, c := range agentConcerns(w.GetAgent()) {
			switch {
			case c.GetKind() != stopped:
				o.Concerns = append(o.Concerns, c)
			case len(w.GetTasks()) > 0, slices.ContainsFunc(unclaimable, couldTake):
				toRestart = append(toRestart, c)
			}
		}
	}
	o.Concerns = append(o.Concerns, toRestart...)
	if len(toRestart) > 1 {
		for _, c := range toRestart {
			c.Command = "coord fleet restart --all"
		}
	}
}

// offerRestartOfStale gives a command to each stale agent that is in this machine's fleet. A hub has none.
func (s Source) offerRestartOfStale(ctx context.Context, concerns []*coordv1.Concern) {
	isStale := func(c *coordv1.Concern) bool { return c.GetKind() == stale }
	if !slices.ContainsFunc(concerns, isStale) {
		return
	}
	fleet, _ := coordv1.NewDRPCFleetServiceClient(s.Conn).ListFleetAgents(ctx, &coordv1.ListFleetAgentsRequest{})
	for _, c := range concerns {
		isItsAgent := func(a *coordv1.FleetAgent) bool { return a.GetName() == c.GetAgent() }
		if isStale(c) && slices.ContainsFunc(fleet.GetAgents(), isItsAgent) {
			c.Command = "coord fleet restart --stale"
		}
	}
}

// sayWhereToRun ends a command with its machine, if it is for the fleet of another than the viewer's.
func (s Source) sayWhereToRun(concerns []*coordv1.Concern, agents []*coordv1.Agent) {
	hostOf := map[string]string{}
	for _, a := range agents {
		hostOf[a.GetName()] = a.GetHost()
	}
	for _, c := range concerns {
		host := hostOf[c.GetAgent()]
		isElsewhere := host != "" && s.Host != "" && host != s.Host
		if isElsewhere && strings.HasPrefix(c.GetCommand(), "coord fleet ") {
			c.Command += " # on " + terminal.CleanLine(host)
		}
	}
}

// isFor reports whether a task was sent to an agent, to its role or to anyone.
func isFor(task *coordv1.Task, a *coordv1.Agent) bool {
	target := names.Fold(strings.TrimPrefix(task.GetTarget(), "role:"))
	return target == "" || target == names.Fold(a.GetName()) || target == names.Fold(a.GetRole())
}

func agentConcerns(a *coordv1.Agent) (concerns []*coordv1.Concern) {
	add := func(kind, text string, since int64, command string) {
		concerns = append(concerns, &coordv1.Concern{Kind: kind, Agent: a.GetName(), Text: text, Since: since, Command: command})
	}
	trouble := a.GetTrouble()
	if trouble != nil {
		kind, command := remedyFor(trouble)
		add(kind, trouble.GetText(), trouble.GetSince(), command)
	}

	waitsAtPane := trouble.GetKind() == troublekind.Waiting
	if a.GetState() == identity.Waiting && !waitsAtPane {
		add(waiting, "its editor waits for your answer", 0, "")
	}
	if a.GetState() == limited {
		add(limited, failure.DescribeLimit(a, time.Now()), a.GetLimit().GetSince(), "coord resume "+a.GetName())
	}
	if why := whyNotWoken(a); why != "" && !waitsAtPane {
		add(held, "not woken: "+why, a.GetOldestUnreadAt(), "")
	}
	if a.GetStale() {
		add(stale, a.GetChanged(), 0, "")
	}
	return concerns
}

// remedyFor returns the kind of concern that a trouble is, and the command with which to go on.
func remedyFor(t *coordv1.Trouble) (kind, command string) {
	switch t.GetKind() {
	case troublekind.Failed:
		return failed, "coord fleet restart " + t.GetFleetName()
	case troublekind.Stopped, troublekind.Exited:
		return stopped, "coord fleet restart " + t.GetFleetName()
	case troublekind.Waiting:
		return waiting, "coord fleet attach " + t.GetFleetName()
	case troublekind.Budget:
		return budget, showSpending(t.GetText())
	default:
		return held, "coord fleet show " + t.GetFleetName()
	}
}

// showSpending returns the command that shows where a budget has gone. Overrun says that it is spent,
// and starts with the task if the budget is a task's.
func showSpending(overrun string) string {
	if strings.HasPrefix(overrun, "task ") {
		return "coord usage --by task"
	}
	return "coord usage --since 24h"
}
