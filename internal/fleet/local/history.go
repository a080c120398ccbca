package local

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// History implements [fleet.Backend].
func (b *backend) History(ctx context.Context, name string, page fleet.Page) ([]*coordv1.FleetTask, int, error) {
	a, err := b.findOrLocate(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	all, err := a.listTasks(ctx)
	if err != nil {
		return nil, 0, err
	}

	var entries []*coordv1.FleetTask
	for _, task := range fleet.Slice(all, page) {
		full, err := b.getTask(ctx, task.GetId()) // A list leaves out the descriptions.
		if err != nil {
			return nil, 0, err
		}
		entries = append(entries, &coordv1.FleetTask{
			Id:                 task.GetId(),
			Status:             task.GetStatus(),
			Message:            cmp.Or(full.GetDescription(), task.GetTitle()),
			CreatedAt:          task.GetCreatedAt(),
			NeedsUserAttention: needsAttention(task),
		})
	}
	return entries, len(all), nil
}

func needsAttention(task *coordv1.Task) bool {
	return task.GetStalled() || slices.Contains([]string{"blocked", "pending_approval", "failed"}, task.GetStatus())
}

// listTasks returns the agent's tasks, without those that ended under an earlier agent of the same name.
func (a *agent) listTasks(ctx context.Context) ([]*coordv1.Task, error) {
	name, err := a.rosterName(ctx)
	if err != nil {
		return nil, err
	}

	r := a.record()
	since := cmp.Or(r.SpecAt, r.CreatedAt) // The first is by the bus's clock, which may be a hub's.
	var own []*coordv1.Task
	for task, err := range fleet.EachTask(ctx, a.tasks, &coordv1.ListTasksRequest{Agent: name, Limit: 1000}) {
		if err != nil {
			return nil, err
		}
		if task.GetCompletedAt() == 0 || task.GetCompletedAt() >= since {
			own = append(own, task)
		}
	}
	return own, nil
}

// Log implements [fleet.Backend].
func (b *backend) Log(ctx context.Context, name string, page fleet.Page) ([]*coordv1.FleetLogEntry, int, error) {
	a, err := b.findOrLocate(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	rosterName, _ := a.rosterName(ctx) // The log is on this machine, and can be read without the hub.
	resp, err := b.opts.Activity.ListActivity(ctx, &coordv1.ListActivityRequest{
		Agent:  rosterName,
		Kinds:  []string{"prompt", "tool", "waiting", "reply"},
		Since:  a.record().CreatedAt,
		Limit:  page.Size,
		Offset: page.Offset(),
	})

	var entries []*coordv1.FleetLogEntry
	for _, e := range resp.GetEntries() {
		entries = append(entries, &coordv1.FleetLogEntry{
			Id:      e.GetId(),
			Time:    e.GetTs(),
			Type:    e.GetKind(),
			Content: strings.TrimSpace(e.GetTool() + " " + e.GetText()),
		})
	}
	return entries, int(resp.GetTotal()), err
}
