package local

import (
	"context"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// List implements [fleet.Backend]. It asks neither tmux nor git, and with the
// hub away it still shows what the machine knows.
func (c *call) List(ctx context.Context) ([]*coordv1.FleetAgent, error) {
	agents := c.all()
	if len(agents) == 0 {
		return nil, nil
	}
	bus, _ := c.busAgents(ctx)
	var views []*coordv1.FleetAgent
	for _, a := range agents {
		v := a.view(bus[a.record().ID])
		v.LastOutput = ""
		views = append(views, v)
	}
	return views, nil
}

// Get implements [fleet.Backend]. With the hub away, the spec is missing.
func (c *call) Get(ctx context.Context, name string) (*coordv1.FleetAgent, error) {
	a, err := c.find(name)
	if err != nil {
		return nil, err
	}
	v := a.now(ctx)
	spec, _ := c.task(ctx, a.record().SpecID)
	v.Spec = spec.GetDescription()
	return v, nil
}

func (a *agent) now(ctx context.Context) *coordv1.FleetAgent {
	bus, _ := a.onBus(ctx)
	return a.view(bus)
}

// Start implements [fleet.Backend].
func (c *call) Start(ctx context.Context, name, description string) (*coordv1.FleetAgent, string, error) {
	a, release, err := c.takeWhole(ctx, name, fleet.CheckIdle)
	if err != nil {
		return nil, "", err
	}
	defer release()
	if err := fleet.CheckIdle(a.now(ctx)); err != nil {
		return nil, "", err
	}
	if err := c.assign(ctx, a, description); err != nil {
		return nil, "", err
	}
	a.tend()
	return a.now(ctx), a.record().Turn.TaskID, nil
}

// assign sends the agent a task in the caller's name, and queues it for the steward.
func (c *call) assign(ctx context.Context, a *agent, description string) error {
	target, err := a.busName(ctx)
	if err != nil {
		return err
	}
	// A task that is sent must also be queued, even if the caller has left.
	resp, err := c.tasks.SendTask(context.WithoutCancel(ctx), &coordv1.SendTaskRequest{
		Caller: c.caller, Target: target, Description: description, Unannounced: true,
	})
	if err != nil {
		return err
	}
	task := resp.GetTask()
	return a.update(ctx, func(r *record) {
		r.Turn, r.LastTask = turn{TaskID: task.GetId()}, task.GetTitle()
		r.Turn.move(queued)
		if r.SpecID == "" {
			r.SpecID, r.SpecAt = task.GetId(), task.GetCreatedAt()
		}
	})
}

// Cancel implements [fleet.Backend].
func (c *call) Cancel(ctx context.Context, name string) (*coordv1.FleetAgent, error) {
	a, release, err := c.takeWhole(ctx, name, fleet.NotBusy)
	if err != nil {
		return nil, err
	}
	defer release()
	bus, _ := a.onBus(ctx) // an agent can be interrupted with the hub away
	v := a.view(bus)
	if v.GetStatus() == fleet.Canceling {
		return v, nil
	}
	if v.GetStatus() != fleet.Busy && (v.GetStatus() != fleet.Idle || a.record().Turn.Step != typed) {
		return nil, fleet.NotBusy(v)
	}
	defer a.tend()
	over := false
	err = a.update(ctx, func(r *record) {
		switch {
		case r.Turn.Step == ended:
			over = true
		case r.Turn.Step == queued && !inTurn(bus):
			r.Turn.move(broken)
		default:
			r.Turn.move(canceling)
		}
	})
	if over {
		v.Status = fleet.Idle
		return nil, fleet.NotBusy(v)
	}
	return v, err
}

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
