package coder

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// agentAPI returns the workspace's AgentAPI app and the machine that runs it.
func (w *workspace) agentAPI() (machine, app, bool) {
	for _, m := range w.machines() {
		for _, a := range m.Apps {
			slug := strings.ToLower(a.Slug)
			if !a.External && (strings.Contains(slug, "ccw") || strings.Contains(slug, "agentapi") || strings.Contains(slug, "claude")) {
				return m, a, true
			}
		}
	}
	return machine{}, app{}, false
}

// appURL returns where Coder's proxy serves a running workspace's AgentAPI.
func (c *client) appURL(ctx context.Context, w *workspace) (*url.URL, error) {
	m, a, ok := w.agentAPI()
	if !ok {
		return nil, errcode.Unsupported.Errorf("the workspace %s has no AgentAPI app (one with ccw, agentapi or claude in its slug), "+
			"which tasks, logs and cancel need; add one to the template %s", w.Name, w.Template)
	}
	if a.Subdomain && a.SubdomainName != "" {
		var wildcard struct{ Host string }
		if err := c.get(ctx, c.api("applications", "host"), &wildcard); err != nil {
			return nil, err
		}
		if strings.HasPrefix(wildcard.Host, "*") && !strings.ContainsAny(a.SubdomainName, "./:@") {
			return &url.URL{Scheme: c.base.Scheme, Host: a.SubdomainName + wildcard.Host[1:]}, nil
		}
	}
	return below(c.base, "@"+w.Owner, w.Name+"."+m.Name, "apps", a.Slug), nil
}

func (c *client) send(ctx context.Context, api *url.URL, kind, content string) error {
	var answer struct{ OK bool }
	err := c.call(ctx, http.MethodPost, below(api, "message"), map[string]string{"type": kind, "content": content}, &answer)
	if err == nil && !answer.OK {
		return errcode.Unsupported.Errorf("the app at %s did not answer as AgentAPI does", api.Redacted())
	}
	return err
}

// Start implements [fleet.Backend].
func (c *client) Start(ctx context.Context, name, description string) (*coordv1.FleetAgent, string, error) {
	w, err := c.find(ctx, name)
	if err != nil {
		return nil, "", err
	}
	a := w.view()
	if down, _ := w.notReady(); down == "" && a.GetStatus() == fleet.Failed {
		a.Status = fleet.Idle // only its last task has failed
	}
	if err := fleet.CheckIdle(a); err != nil {
		return nil, "", err
	}
	api, err := c.appURL(ctx, w)
	if err != nil {
		return nil, "", err
	}
	// AgentAPI refuses outer spaces, and says that it is busy with a 500.
	err = c.send(ctx, api, "user", strings.TrimSpace(description))
	if strings.Contains(failureOf(err).text, "waiting for user input") {
		err = fleet.IsBusy(a.GetName())
	}
	a.LastTask = fleet.Clip(description, 1000)
	return a, "", err
}

// Cancel implements [fleet.Backend]. Escape ends the turn; Ctrl-C could end the agent.
func (c *client) Cancel(ctx context.Context, name string) (*coordv1.FleetAgent, error) {
	w, err := c.find(ctx, name)
	if err != nil {
		return nil, err
	}
	a := w.view()
	if down, _ := w.notReady(); down != "" {
		return nil, fleet.NotBusy(a)
	}
	api, err := c.appURL(ctx, w)
	if err != nil {
		return nil, err
	}
	if a.GetStatus() != fleet.Busy { // Coder hears of a new task only when the agent reports it
		var now struct{ Status string }
		if err := c.get(ctx, below(api, "status"), &now); err != nil {
			return nil, err
		}
		if now.Status != "running" {
			return nil, fleet.NotBusy(a)
		}
	}
	return a, c.send(ctx, api, "raw", "\x1b")
}

// History implements [fleet.Backend].
func (c *client) History(ctx context.Context, name string, page fleet.Page) ([]*coordv1.FleetTask, int, error) {
	w, err := c.find(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	_, a, _ := w.agentAPI()
	slices.SortStableFunc(a.Statuses, func(x, y appStatus) int { return y.CreatedAt.Compare(x.CreatedAt) })
	var tasks []*coordv1.FleetTask
	for _, s := range fleet.Slice(a.Statuses, page) {
		tasks = append(tasks, &coordv1.FleetTask{
			Id: s.ID, Status: s.State, Message: s.Message, Uri: s.URI, NeedsUserAttention: s.NeedsAttention, CreatedAt: millis(s.CreatedAt),
		})
	}
	return tasks, len(a.Statuses), nil
}

// Log implements [fleet.Backend].
func (c *client) Log(ctx context.Context, name string, page fleet.Page) ([]*coordv1.FleetLogEntry, int, error) {
	w, err := c.find(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	if w.Build.Status != "running" {
		return nil, 0, errcode.Refused.Errorf("agent %q is offline: it is %s, and its log is inside its workspace", name, w.Build.Status)
	}
	api, err := c.appURL(ctx, w)
	if err != nil {
		return nil, 0, err
	}
	var log struct {
		Messages []struct {
			ID            int64
			Role, Content string
			Time          time.Time
		}
	}
	err = c.get(ctx, below(api, "messages"), &log)
	slices.Reverse(log.Messages)
	var entries []*coordv1.FleetLogEntry
	for _, m := range fleet.Slice(log.Messages, page) {
		entries = append(entries, &coordv1.FleetLogEntry{Id: m.ID, Time: millis(m.Time), Type: m.Role, Content: unpadded(m.Content)})
	}
	return entries, len(log.Messages), err
}

// unpadded drops the spaces that fill each row of a terminal's screen.
func unpadded(screen string) string {
	rows := strings.Split(screen, "\n")
	for i, row := range rows {
		rows[i] = strings.TrimRight(row, " ")
	}
	return strings.Join(rows, "\n")
}
