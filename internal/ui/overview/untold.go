package overview

// This file follows the concerns of which no message tells the person.

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/internal/text/troublekind"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// untoldPause comes before each look. At a daemon's start it lets the sessions return first.
	untoldPause = 3 * time.Second
	// untoldShare makes the pause that many times as long as a slow look has taken.
	untoldShare = 50
	// untoldEvery catches what no commit announces, such as a heartbeat running out.
	untoldEvery = 5 * time.Minute
)

// A Consider takes all the concerns of one look. It returns how soon it wants the next, or 0 if
// only after a change.
type Consider func(context.Context, []*coordv1.Concern) (again time.Duration)

// WatchUntold passes [Source.Untold] to consider after each change on the bus, until ctx ends.
// It does not listen between two looks, so a busy bus costs it no more than a single change.
func (s Source) WatchUntold(ctx context.Context, consider Consider) error {
	pause := untoldPause
	for retry.Sleep(ctx, pause) == nil {
		took, _ := s.lookAndWait(ctx, consider) // If a hub is away, the link reports that.
		pause = max(untoldPause, untoldShare*took)
	}
	return ctx.Err()
}

// lookAndWait makes one look, and returns when the next is due. Took is how long the look has taken.
func (s Source) lookAndWait(ctx context.Context, consider Consider) (took time.Duration, _ error) {
	ctx, cancel := context.WithTimeout(ctx, untoldEvery)
	defer cancel()
	changes, err := coordv1.NewDRPCAgentServiceClient(s.Conn).WatchAgents(ctx, &coordv1.WatchAgentsRequest{})
	if err != nil {
		return 0, err
	}
	defer changes.Close()
	if _, err := changes.Recv(); err != nil { // The first says that the watch has begun.
		return 0, err
	}

	began := time.Now()
	concerns, err := s.Untold(ctx)
	if err != nil {
		return 0, err
	}
	took = min(time.Since(began), time.Second)
	if again := consider(ctx, concerns); again > 0 {
		defer time.AfterFunc(again-untoldPause, cancel).Stop()
	}
	_, err = changes.Recv()
	return took, err
}

// Untold returns the concerns that need the person, and of which they get no message.
func (s Source) Untold(ctx context.Context) ([]*coordv1.Concern, error) {
	roster, err := coordv1.NewDRPCAgentServiceClient(s.Conn).ListAgents(ctx, &coordv1.ListAgentsRequest{Peek: true})
	if err != nil {
		return nil, err
	}

	var concerns []*coordv1.Concern
	var unclaimable []*coordv1.Task
	isHolder := map[string]bool{}
	for _, status := range []string{inProgress, blocked, pending} {
		tasks, err := s.listTasks(ctx, status)
		if err != nil {
			return nil, err
		}
		causes := s.failuresBehind(ctx, tasks)
		for _, task := range tasks {
			isHolder[task.GetAssignedAgent()] = true
			if task.GetUnclaimable() != "" {
				unclaimable = append(unclaimable, task)
			}
			// A task's sender gets a message when it is blocked.
			if why := blockedReason(task, causes); why != "" && status == blocked && !task.GetParties().GetSenderIsPerson() {
				concerns = append(concerns, taskConcern(task, blocked, why))
			}
		}
	}
	concerns = append(concerns, unclaimedConcerns(unclaimable)...)
	for _, a := range roster.GetAgents() {
		isTold := func(c *coordv1.Concern) bool { return !s.isUntold(c, a, isHolder[a.GetName()]) }
		concerns = append(concerns, slices.DeleteFunc(agentConcerns(a), isTold)...)
	}
	s.sayWhereToRun(concerns, roster.GetAgents())
	sortConcerns(concerns)
	return concerns, nil
}

func (s Source) isUntold(c *coordv1.Concern, a *coordv1.Agent, holdsTask bool) bool {
	// An editor that was started by hand is the business of whoever sits at its machine.
	isOurs := a.GetTrouble() != nil || a.GetHost() == s.Host
	switch c.GetKind() {
	case failed:
		return true
	case stopped:
		return holdsTask && a.GetTrouble().GetKind() == troublekind.Exited
	case waiting:
		return isOurs
	case held:
		isBraked := strings.Contains(a.GetHeld(), "coord resume") // The brake sends a message of its own.
		return isOurs && a.GetState() == identity.Idle && !isBraked
	}
	return false
}
