package coder

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// glanceTimeout bounds a question to AgentAPI whose answer can be done without.
const glanceTimeout = 3 * time.Second

// agentAPI returns the AgentAPI app, and the workspace agent that runs it.
func (r resources) agentAPI() (workspaceAgent, app, bool) {
	for _, agent := range r.agents() {
		for _, a := range agent.Apps {
			if a.isAgentAPI() {
				return agent, a, true
			}
		}
	}
	return workspaceAgent{}, app{}, false
}

// isAgentAPI goes by the app's slug, since Coder does not record what an app is.
func (a app) isAgentAPI() bool {
	slug := strings.ToLower(a.Slug)
	inSlug := func(word string) bool { return strings.Contains(slug, word) }
	return !a.External && slices.ContainsFunc([]string{"ccw", "agentapi", "claude"}, inSlug)
}

// appURL returns where Coder's proxy serves a running workspace's AgentAPI.
func (c *client) appURL(ctx context.Context, w *workspace) (*url.URL, error) {
	agent, a, ok := w.Build.Resources.agentAPI()
	if !ok {
		return nil, errcode.Unsupported.Errorf(
			"the workspace %s has no AgentAPI app (one with ccw, agentapi or claude in its slug), "+
				"which tasks, logs and cancel need; add one to the template %s", w.Name, w.Template)
	}
	if a.Subdomain && a.SubdomainName != "" {
		var wildcard struct{ Host string }
		if err := c.get(ctx, c.apiURL("applications", "host"), &wildcard); err != nil {
			return nil, err
		}
		// The token goes to this host, so the name must not be able to leave the wildcard's domain.
		if strings.HasPrefix(wildcard.Host, "*") && !strings.ContainsAny(a.SubdomainName, "./:@") {
			return &url.URL{Scheme: c.base.Scheme, Host: a.SubdomainName + wildcard.Host[1:]}, nil
		}
	}
	return joinURL(c.base, "@"+w.Owner, w.Name+"."+agent.Name, "apps", a.Slug), nil
}

// sendMessage gives AgentAPI a message of the kind "user", which is a prompt, or "raw", which is keys.
func (c *client) sendMessage(ctx context.Context, api *url.URL, kind, content string) error {
	var answer struct{ OK bool }
	body := map[string]string{"type": kind, "content": content}
	err := c.call(ctx, http.MethodPost, joinURL(api, "message"), body, &answer)
	if err == nil && !answer.OK {
		return errcode.Unsupported.Errorf("the app at %s did not answer as AgentAPI does", api.Redacted())
	}
	return err
}

// sendPrompt gives AgentAPI a task. If that is busy it answers 500, and only the text says why.
func (c *client) sendPrompt(ctx context.Context, api *url.URL, name, text string) error {
	err := c.sendMessage(ctx, api, "user", strings.TrimSpace(text)) // It refuses spaces around a message.
	if failure, ok := errors.AsType[*apiError](err); ok && strings.Contains(failure.cause, "waiting for user input") {
		return fleet.BusyError(name)
	}
	return err
}

// askStatus gives the agent a of a ready workspace the status that its AgentAPI has. That knows
// better than Coder, which hears only what the agent chooses to report.
func (c *client) askStatus(ctx context.Context, api *url.URL, a *coordv1.FleetAgent) error {
	var current struct{ Status string }
	err := c.get(ctx, joinURL(api, "status"), &current)
	switch {
	case current.Status == "running":
		a.Status = fleet.Busy
	case current.Status == "stable" && a.GetStatus() == fleet.Busy:
		a.Status = fleet.Idle
	}
	return err
}

// describeLive is [workspace.describe] with AgentAPI's status, if that answers soon.
func (c *client) describeLive(ctx context.Context, w *workspace) *coordv1.FleetAgent {
	a := w.describe()
	if !w.isReady() {
		return a
	}
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	if api, err := c.appURL(ctx, w); err == nil {
		_ = c.askStatus(ctx, api, a)
	}
	return a
}

// Start implements [fleet.Backend].
func (c *client) Start(ctx context.Context, req *coordv1.StartFleetTaskRequest) (*coordv1.FleetAgent, string, error) {
	if len(req.GetDependsOn()) > 0 {
		return nil, "", dependenciesError()
	}
	name := req.GetName()
	description := req.GetDescription()
	w, err := c.findWorkspace(ctx, name)
	if err != nil {
		return nil, "", err
	}
	a := c.describeLive(ctx, w)
	if w.isReady() && a.GetStatus() == fleet.Failed {
		a.Status = fleet.Idle // Only its last task has failed.
	}
	if err := fleet.CheckIdle(a); err != nil {
		return nil, "", err
	}
	api, err := c.appURL(ctx, w)
	if err != nil {
		return nil, "", err
	}

	a.LastTask = fleet.Clip(description, maxFieldBytes)
	return a, "", c.sendPrompt(ctx, api, a.GetName(), description)
}

// Cancel implements [fleet.Backend]. Escape ends the turn; Ctrl-C could end the agent.
func (c *client) Cancel(ctx context.Context, name string) (*coordv1.FleetAgent, error) {
	w, err := c.findWorkspace(ctx, name)
	if err != nil {
		return nil, err
	}
	a := w.describe()
	if !w.isReady() {
		return nil, fleet.NotBusyError(a)
	}
	api, err := c.appURL(ctx, w)
	if err != nil {
		return nil, err
	}

	if err := c.askStatus(ctx, api, a); err != nil {
		return nil, err
	}
	if a.GetStatus() != fleet.Busy {
		return nil, fleet.NotBusyError(a)
	}
	return a, c.sendMessage(ctx, api, "raw", "\x1b")
}

// History implements [fleet.Backend].
func (c *client) History(ctx context.Context, name string, page fleet.Page) ([]*coordv1.FleetTask, int, error) {
	w, err := c.findWorkspace(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	_, a, _ := w.Build.Resources.agentAPI()
	slices.SortStableFunc(a.Statuses, func(x, y appStatus) int { return y.CreatedAt.Compare(x.CreatedAt) })

	var tasks []*coordv1.FleetTask
	for _, s := range fleet.Slice(a.Statuses, page) {
		tasks = append(tasks, &coordv1.FleetTask{
			Id:                 s.ID,
			Status:             s.State,
			Message:            s.Message,
			Uri:                s.URI,
			NeedsUserAttention: s.NeedsAttention,
			CreatedAt:          unixMillis(s.CreatedAt),
		})
	}
	return tasks, len(a.Statuses), nil
}

// Log implements [fleet.Backend].
func (c *client) Log(ctx context.Context, name string, page fleet.Page) ([]*coordv1.FleetLogEntry, int, error) {
	w, err := c.findWorkspace(ctx, name)
	if err != nil {
		return nil, 0, err
	}
	if w.Build.Status != "running" {
		return nil, 0, errcode.Refused.Errorf(
			"agent %q is offline: it is %s, and its log is inside its workspace", name, w.Build.Status)
	}
	messages, err := c.listMessages(ctx, w)
	slices.Reverse(messages)

	var entries []*coordv1.FleetLogEntry
	for _, m := range fleet.Slice(messages, page) {
		entries = append(entries, &coordv1.FleetLogEntry{
			Id:      m.ID,
			Time:    unixMillis(m.Time),
			Type:    m.Role,
			Content: trimRows(m.Content),
		})
	}
	return entries, len(messages), err
}

// A message is one side's turn in AgentAPI's conversation.
type message struct {
	ID            int64
	Role, Content string
	Time          time.Time
}

// listMessages returns a running workspace's conversation, oldest first.
func (c *client) listMessages(ctx context.Context, w *workspace) ([]message, error) {
	api, err := c.appURL(ctx, w)
	if err != nil {
		return nil, err
	}
	var log struct{ Messages []message }
	err = c.get(ctx, joinURL(api, "messages"), &log)
	return log.Messages, err
}

// firstPrompt returns the first task in a workspace's conversation, or "" if that cannot be had soon.
func (c *client) firstPrompt(ctx context.Context, w *workspace) string {
	if !w.isReady() {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, glanceTimeout)
	defer cancel()
	messages, _ := c.listMessages(ctx, w)
	if i := slices.IndexFunc(messages, func(m message) bool { return m.Role == "user" }); i >= 0 {
		return messages[i].Content
	}
	return ""
}

// trimRows drops the spaces that fill each row of a terminal's screen.
func trimRows(screen string) string {
	rows := strings.Split(screen, "\n")
	for i, row := range rows {
		rows[i] = strings.TrimRight(row, " ")
	}
	return strings.Join(rows, "\n")
}
