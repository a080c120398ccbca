package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// benchTasks measures the task commands, and whether the calls behind them get
// slower as more tasks are stored, or as more claims wait.
func benchTasks(ctx context.Context, b *bench) error {
	few := b.scale(10_000)
	many := b.scale(100_000)
	m, err := b.newMachine(ctx)
	if err != nil {
		return err
	}
	if err := m.Coord(ctx, "join", "worker", "--role", "dev"); err != nil {
		return err
	}
	c, err := m.client(agentsocket.Options{Name: "worker"})
	if err != nil {
		return err
	}
	defer c.Close()

	if err := seedTasks(ctx, c, few); err != nil {
		return err
	}
	if err := benchTaskCommands(ctx, b, m, few); err != nil {
		return err
	}
	withFew, err := timeTaskCalls(ctx, b, c)
	if err != nil {
		return err
	}

	if err := seedTasks(ctx, c, many-few); err != nil {
		return err
	}
	withMany, err := timeTaskCalls(ctx, b, c)
	if err != nil {
		return err
	}

	for i, call := range withMany {
		label := fmt.Sprintf("%s with %s tasks stored", call.name, humanize.Comma(int64(many)))
		reportValue(label, call.ms, "ms")
		reportAtMost(label+", against a tenth of that", call.ms/withFew[i].ms, 2, "times")
	}
	return benchWaitingClaims(ctx, b)
}

// newTask returns a task for the role "dev". Its context hash spares the daemon a scan.
func newTask(i int) *coordv1.SendTaskRequest {
	return &coordv1.SendTaskRequest{
		Caller:      &coordv1.Caller{Name: "lead"},
		Target:      "dev",
		Description: fmt.Sprint("Task ", i),
		ContextHash: "bench",
		Priority:    []string{"low", "normal", "high"}[i%3],
	}
}

// seedTasks sends n tasks. It leaves them all pending, which gives a claim the most to choose from.
func seedTasks(ctx context.Context, c *agentsocket.Client, n int) error {
	var senders errgroup.Group
	senders.SetLimit(64)
	for i := range n {
		senders.Go(func() error {
			_, err := c.Tasks().SendTask(ctx, newTask(i))
			return err
		})
	}
	return senders.Wait()
}

// A timedCall is the median time of one kind of call.
type timedCall struct {
	name string
	ms   float64
}

// timeTaskCalls takes tasks through their life over the socket, and times each call.
func timeTaskCalls(ctx context.Context, b *bench, c *agentsocket.Client) ([]timedCall, error) {
	var id string // This is the task that was claimed last.
	tasks := c.Tasks()
	list := func(req *coordv1.ListTasksRequest) func() (any, error) {
		return func() (any, error) { return tasks.ListTasks(ctx, req) }
	}
	calls := []struct {
		name  string
		run   func() (any, error)
		times samples
	}{
		{name: "a send", run: func() (any, error) { return tasks.SendTask(ctx, newTask(0)) }},
		{name: "a claim", run: func() (any, error) {
			resp, err := tasks.ClaimTask(ctx, &coordv1.ClaimTaskRequest{})
			id = resp.GetTask().GetId()
			return resp, err
		}},
		{name: "a look-up", run: func() (any, error) { return tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: id}) }},
		{name: "a completion", run: func() (any, error) {
			return tasks.UpdateTask(ctx, &coordv1.UpdateTaskRequest{Id: id, Status: "completed", ContextHash: "bench"})
		}},
		{name: "a list", run: list(&coordv1.ListTasksRequest{})},
		{name: "a list of one role's open tasks", run: list(&coordv1.ListTasksRequest{Status: "open", Target: "dev"})},
		{name: "a list of a status that none has", run: list(&coordv1.ListTasksRequest{Status: "failed"})},
		{name: "one task's audit trail", run: func() (any, error) {
			return c.Audit().ListEvents(ctx, &coordv1.ListEventsRequest{Filter: &coordv1.AuditFilter{TaskId: id}})
		}},
	}

	for range b.scale(300) {
		for i := range calls {
			err := calls[i].times.add(func() error {
				_, err := calls[i].run()
				return err
			})
			if err != nil {
				return nil, fmt.Errorf("%s: %w", calls[i].name, err)
			}
		}
	}

	timed := make([]timedCall, len(calls))
	for i, call := range calls {
		timed[i] = timedCall{name: call.name, ms: call.times.median()}
	}
	return timed, nil
}

// benchTaskCommands times whole commands, beside beads if it was given.
func benchTaskCommands(ctx context.Context, b *bench, m *machine, stored int) error {
	theirs, err := timeBeads(ctx, b, stored)
	if err != nil {
		return err
	}
	for _, verb := range []string{"list", "claim"} {
		times, err := sample(b.scale(100), func() error {
			return m.Coord(ctx, "--as", "worker", "--json", "task", verb)
		})
		if err != nil {
			return err
		}
		label := fmt.Sprintf("`coord task %s` with %s tasks stored", verb, humanize.Comma(int64(stored)))
		reportValue(label, times.median(), "ms")
		if theirs != nil {
			reportAtLeast(label+", faster than beads by", theirs[verb]/times.median(), 3, "times")
		}
	}
	return nil
}
