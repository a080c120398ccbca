package local

import (
	"context"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// History implements [fleet.Backend].
func (c *call) History(ctx context.Context, name string, page fleet.Page) ([]*coordv1.FleetTask, int, error) {
	a, err := c.find(name)
	if err != nil {
		return nil, 0, err
	}
	all, err := a.allTasks(ctx)
	if err != nil {
		return nil, 0, err
	}
	var entries []*coordv1.FleetTask
	for _, t := range fleet.Slice(all, page) {
		full, err := c.task(ctx, t.GetId())
		if err != nil {
			return nil, 0, err
		}
		entry := &coordv1.FleetTask{
			Id: t.GetId(), Status: t.GetStatus(), Message: full.GetDescription(), CreatedAt: t.GetCreatedAt(),
			NeedsUserAttention: t.GetStalled() || slices.Contains([]string{"blocked", "pending_approval", "failed"}, t.GetStatus()),
		}
		if entry.GetMessage() == "" {
			entry.Message = t.GetTitle()
		}
		entries = append(entries, entry)
	}
	return entries, len(all), nil
}

// allTasks leaves out those that ended under an earlier agent of the same name.
func (a *agent) allTasks(ctx context.Context) (all []*coordv1.Task, err error) {
	req := &coordv1.ListTasksRequest{Limit: 1000}
	if req.Agent, err = a.busName(ctx); err != nil {
		return nil, err
	}
	since := a.record().SpecAt
	for {
		resp, err := a.tasks.ListTasks(ctx, req)
		all = append(all, resp.GetTasks()...)
		if req.Page = resp.GetNextPage(); req.GetPage() == "" {
			return slices.DeleteFunc(all, func(t *coordv1.Task) bool { return t.GetCompletedAt() != 0 && t.GetCompletedAt() < since }), err
		}
	}
}

// Log implements [fleet.Backend].
func (c *call) Log(ctx context.Context, name string, page fleet.Page) ([]*coordv1.FleetLogEntry, int, error) {
	a, err := c.find(name)
	if err != nil {
		return nil, 0, err
	}
	name, _ = a.busName(ctx) // the log is the machine's, and needs no hub
	resp, err := c.opts.Activity.ListActivity(ctx, &coordv1.ListActivityRequest{
		Agent: name, Kinds: []string{"prompt", "tool", "waiting", "reply"}, Since: a.record().CreatedAt, Limit: page.Size, Offset: page.Offset(),
	})
	var entries []*coordv1.FleetLogEntry
	for _, e := range resp.GetEntries() {
		entries = append(entries, &coordv1.FleetLogEntry{
			Id: e.GetId(), Time: e.GetTs(), Type: e.GetKind(), Content: strings.TrimSpace(e.GetTool() + " " + e.GetText()),
		})
	}
	return entries, int(resp.GetTotal()), err
}
