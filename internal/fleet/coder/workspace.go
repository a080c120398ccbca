package coder

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// workspacePrefix and an agent's name make the name of its workspace.
	workspacePrefix = "agent-"
	pageSize        = 100

	// These bound the texts that are passed on from Coder.
	maxFieldBytes = 1000
	maxSpecBytes  = 1 << 20
)

// The types below are the parts of Coder's answers that the fleet reads.

type workspace struct {
	ID, Name            string
	Owner               string     `json:"owner_name"`
	Template            string     `json:"template_name"`
	TemplateDisplayName string     `json:"template_display_name"`
	CreatedAt           time.Time  `json:"created_at"`
	Build               build      `json:"latest_build"`
	AppStatus           *appStatus `json:"latest_app_status"`
}

type build struct {
	ID, Status string
	Version    string    `json:"template_version_id"`
	Preset     string    `json:"template_version_preset_id"`
	CreatedAt  time.Time `json:"created_at"`
	Job        struct{ Error string }
	Resources  resources
}

// resources are what a build has made, or what a template's version would make.
type resources []struct{ Agents []workspaceAgent }

// workspaceAgent is what Coder calls an agent: its process inside a workspace.
type workspaceAgent struct {
	Name, Status string
	Lifecycle    string `json:"lifecycle_state"`
	Apps         []app
}

type app struct {
	Slug                string
	External, Subdomain bool
	SubdomainName       string `json:"subdomain_name"`
	Statuses            []appStatus
}

type appStatus struct {
	ID, State, Message, URI string
	CreatedAt               time.Time `json:"created_at"`
	NeedsAttention          bool      `json:"needs_user_attention"`
}

func (r resources) agents() (all []workspaceAgent) {
	for _, resource := range r {
		all = append(all, resource.Agents...)
	}
	return all
}

// startTrouble returns how the agent's start-up script has gone wrong, or "". Coder counts such an
// agent as active, and its apps may well run.
func (a workspaceAgent) startTrouble() string {
	switch a.Lifecycle {
	case "start_error":
		return "the start-up script of its workspace agent " + a.Name + " has failed (start_error)"
	case "start_timeout":
		return "the start-up script of its workspace agent " + a.Name + " has timed out (start_timeout)"
	}
	return ""
}

// notReady returns the status of a workspace that cannot take requests, and the reason.
// For one that can, both are empty.
func (w *workspace) notReady() (status, reason string) {
	if w.Build.Status != "running" {
		return cmp.Or(w.Build.Status, fleet.Pending), fleet.Clip(w.Build.Job.Error, maxFieldBytes)
	}
	for _, agent := range w.Build.Resources.agents() {
		hasStarted := agent.Lifecycle == "ready" || agent.startTrouble() != ""
		if agent.Status != "connected" || !hasStarted {
			return fleet.Starting, "its workspace agent " + agent.Name + " is " + agent.Status + " and " + agent.Lifecycle
		}
	}
	return "", ""
}

func (w *workspace) isReady() bool {
	status, _ := w.notReady()
	return status == ""
}

// describe returns the workspace as an agent of the fleet.
func (w *workspace) describe() *coordv1.FleetAgent {
	var last appStatus
	if w.AppStatus != nil {
		last = *w.AppStatus
	}
	a := &coordv1.FleetAgent{
		Name:        w.Name[min(len(workspacePrefix), len(w.Name)):],
		Project:     cmp.Or(w.TemplateDisplayName, w.Template),
		LastTask:    fleet.Clip(last.Message, maxFieldBytes),
		Backend:     "coder",
		WorkspaceId: w.ID,
		CreatedAt:   unixMillis(w.CreatedAt),
	}

	a.Status, a.Reason = w.notReady()
	if a.GetStatus() != "" {
		return a
	}
	for _, agent := range w.Build.Resources.agents() {
		a.Reason = cmp.Or(a.GetReason(), agent.startTrouble())
	}

	switch {
	case last.CreatedAt.Before(w.Build.CreatedAt):
		a.Status = fleet.Idle // What has reported that is gone.
	case last.State == "working":
		a.Status = fleet.Busy
	case last.State == "failure":
		a.Status = fleet.Failed
	default:
		a.Status = fleet.Idle
	}
	return a
}

// unixMillis returns 0 for a time that Coder has left out.
func unixMillis(t time.Time) int64 { return max(0, t.UnixMilli()) }

// List implements [fleet.Backend], with one request for each page.
func (c *client) List(ctx context.Context) ([]*coordv1.FleetAgent, error) {
	var agents []*coordv1.FleetAgent
	// A workspace that is created meanwhile pushes another onto the next page, which repeats it.
	seen := map[string]bool{}
	offset := 0
	for {
		page, total, err := c.listWorkspaces(ctx, offset)
		if err != nil {
			return nil, err
		}

		seenBefore := len(seen)
		for _, w := range page {
			// Coder's filter matches anywhere in a name.
			if !seen[w.ID] && strings.HasPrefix(strings.ToLower(w.Name), workspacePrefix) {
				agents = append(agents, w.describe())
			}
			seen[w.ID] = true
		}
		offset += len(page)
		if offset >= total || len(seen) == seenBefore {
			return agents, nil
		}
	}
}

// listWorkspaces returns one page of the caller's workspaces that may be agents, and how many there are.
func (c *client) listWorkspaces(ctx context.Context, offset int) (page []workspace, total int, _ error) {
	query := url.Values{
		"q":      {"owner:me name:" + workspacePrefix},
		"limit":  {strconv.Itoa(pageSize)},
		"offset": {strconv.Itoa(offset)},
	}
	u := c.apiURL("workspaces")
	u.RawQuery = query.Encode()

	var answer struct {
		Workspaces []workspace
		Count      int
	}
	err := c.get(ctx, u, &answer)
	return answer.Workspaces, answer.Count, err
}

// findWorkspace returns the workspace of the agent with that name.
func (c *client) findWorkspace(ctx context.Context, name string) (*workspace, error) {
	var w workspace
	err := c.get(ctx, c.apiURL("users", "me", "workspace", workspacePrefix+name), &w)
	if errcode.Of(err) == errcode.NotFound || (err == nil && w.Build.Status == fleet.Deleted) {
		return nil, fleet.NotFoundError(name, "; you have no workspace "+workspacePrefix+name+" on "+c.base.Host)
	}
	return &w, err
}

// Get implements [fleet.Backend].
func (c *client) Get(ctx context.Context, name string) (*coordv1.FleetAgent, error) {
	w, err := c.findWorkspace(ctx, name)
	if err != nil {
		return nil, err
	}
	a := c.describeLive(ctx, w)

	var values []parameter
	err = c.get(ctx, c.apiURL("workspacebuilds", w.Build.ID, "parameters"), &values)
	if err != nil && !isHidden(err) {
		return nil, err
	}
	if i := slices.IndexFunc(values, func(v parameter) bool { return normalize(v.Name) == specParameter }); i >= 0 {
		a.Spec = fleet.Clip(values[i].Value, maxSpecBytes)
	} else {
		a.Spec = fleet.Clip(c.firstPrompt(ctx, w), maxSpecBytes)
	}

	if w.Build.Preset == "" {
		return a, nil
	}
	presets, err := c.listPresets(ctx, w.Build.Version)
	if err != nil && !isHidden(err) {
		return nil, err
	}
	if i := slices.IndexFunc(presets, func(p preset) bool { return p.ID == w.Build.Preset }); i >= 0 {
		a.Role = presets[i].Name
	}
	return a, nil
}

// isHidden reports whether err means that the caller may not see something. The fleet then
// goes on without it.
func isHidden(err error) bool {
	return errcode.Of(err) == errcode.NotFound || errcode.Of(err) == errcode.Forbidden
}
