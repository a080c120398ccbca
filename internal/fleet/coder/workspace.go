package coder

import (
	"cmp"
	"context"
	"net/http"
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
	// prefix makes an agent's name that of its workspace.
	prefix   = "agent-"
	pageSize = 100
)

type workspace struct {
	ID, Name     string
	Owner        string     `json:"owner_name"`
	Template     string     `json:"template_name"`
	TemplateName string     `json:"template_display_name"`
	CreatedAt    time.Time  `json:"created_at"`
	Build        build      `json:"latest_build"`
	AppStatus    *appStatus `json:"latest_app_status"`
}

type build struct {
	ID, Status string
	Version    string `json:"template_version_id"`
	Preset     string `json:"template_version_preset_id"`
	Job        struct{ Error string }
	Resources  []struct{ Agents []machine }
}

// machine is what Coder calls an agent: its process inside a workspace.
type machine struct {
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

func (w *workspace) machines() (all []machine) {
	for _, r := range w.Build.Resources {
		all = append(all, r.Agents...)
	}
	return all
}

// notReady says why a workspace cannot be spoken to, if so, and what its status then is.
func (w *workspace) notReady() (status, reason string) {
	if w.Build.Status != "running" {
		return cmp.Or(w.Build.Status, fleet.Pending), fleet.Clip(w.Build.Job.Error, 1000)
	}
	for _, m := range w.machines() {
		if m.Status != "connected" || m.Lifecycle != "ready" {
			return fleet.Starting, "its workspace agent " + m.Name + " is " + m.Status + " and " + m.Lifecycle
		}
	}
	return "", ""
}

func (w *workspace) view() *coordv1.FleetAgent {
	last := cmp.Or(w.AppStatus, &appStatus{})
	a := &coordv1.FleetAgent{
		Name: w.Name[min(len(prefix), len(w.Name)):], Project: cmp.Or(w.TemplateName, w.Template), LastTask: fleet.Clip(last.Message, 1000),
		Backend: "coder", WorkspaceId: w.ID, CreatedAt: millis(w.CreatedAt),
	}
	switch a.Status, a.Reason = w.notReady(); {
	case a.GetStatus() != "":
	case last.State == "working":
		a.Status = fleet.Busy
	case last.State == "failure":
		a.Status = fleet.Failed
	default:
		a.Status = fleet.Idle
	}
	return a
}

func millis(t time.Time) int64 { return max(0, t.UnixMilli()) }

// List implements [fleet.Backend], with one request for each page.
func (c *client) List(ctx context.Context) ([]*coordv1.FleetAgent, error) {
	var agents []*coordv1.FleetAgent
	seen := map[string]bool{} // one that is created meanwhile pushes another onto the next page
	for offset := 0; ; {
		var page struct {
			Workspaces []workspace
			Count      int
		}
		u := c.api("workspaces")
		u.RawQuery = url.Values{"q": {"owner:me name:" + prefix}, "limit": {strconv.Itoa(pageSize)}, "offset": {strconv.Itoa(offset)}}.Encode()
		if err := c.get(ctx, u, &page); err != nil {
			return nil, err
		}
		known := len(seen)
		for _, w := range page.Workspaces {
			if !seen[w.ID] && strings.HasPrefix(strings.ToLower(w.Name), prefix) { // the filter matches anywhere in a name
				agents = append(agents, w.view())
			}
			seen[w.ID] = true
		}
		if offset += len(page.Workspaces); offset >= page.Count || len(seen) == known {
			return agents, nil
		}
	}
}

func (c *client) find(ctx context.Context, name string) (*workspace, error) {
	var w workspace
	err := c.get(ctx, c.api("users", "me", "workspace", prefix+name), &w)
	if errcode.Of(err) == errcode.NotFound || (err == nil && w.Build.Status == fleet.Deleted) {
		return nil, fleet.NoSuchAgent(name, "; you have no workspace "+prefix+name+" on "+c.base.Host)
	}
	return &w, err
}

// Get implements [fleet.Backend].
func (c *client) Get(ctx context.Context, name string) (*coordv1.FleetAgent, error) {
	w, err := c.find(ctx, name)
	if err != nil {
		return nil, err
	}
	a := w.view()
	var values []value
	if err := c.get(ctx, c.api("workspacebuilds", w.Build.ID, "parameters"), &values); !isHidden(err) {
		return nil, err
	}
	if i := slices.IndexFunc(values, func(v value) bool { return normal(v.Name) == specParameter }); i >= 0 {
		a.Spec = fleet.Clip(values[i].Value, 1<<20)
	}
	if w.Build.Preset == "" {
		return a, nil
	}
	presets, err := c.presets(ctx, w.Build.Version)
	if i := slices.IndexFunc(presets, func(p preset) bool { return p.ID == w.Build.Preset }); i >= 0 {
		a.Role = presets[i].Name
	}
	if !isHidden(err) {
		return nil, err
	}
	return a, nil
}

// isHidden is true of no error too: either way, all that the caller may see is known.
func isHidden(err error) bool {
	return err == nil || errcode.Of(err) == errcode.NotFound || errcode.Of(err) == errcode.Forbidden
}

// Delete implements [fleet.Backend].
func (c *client) Delete(ctx context.Context, name string) (*coordv1.DeleteFleetAgentResponse, error) {
	w, err := c.find(ctx, name)
	if err != nil {
		return nil, err
	}
	if w.Build.Status != fleet.Deleting {
		if err := c.endBuild(ctx, w.Build); err != nil {
			return nil, err
		}
		if err := c.call(ctx, http.MethodPost, c.api("workspaces", w.ID, "builds"), map[string]string{"transition": "delete"}, nil); err != nil {
			return nil, err
		}
	}
	a := w.view()
	a.Status, a.Reason = fleet.Deleting, ""
	return &coordv1.DeleteFleetAgentResponse{Agent: a, Message: "Coder is deleting the workspace " + w.Name + ", with all that was not pushed from it."}, nil
}

// endBuild cancels a build that is under way, since Coder runs one at a time, and
// waits a while for it to end. If it does not, the next build is refused by name.
func (c *client) endBuild(ctx context.Context, b build) error {
	active := func() bool {
		return slices.Contains([]string{fleet.Pending, fleet.Starting, fleet.Stopping, fleet.Canceling}, b.Status)
	}
	if active() && b.Status != fleet.Canceling {
		_ = c.call(ctx, http.MethodPatch, c.api("workspacebuilds", b.ID, "cancel"), nil, nil) // a template can forbid it, and the build can end by itself
	}
	deadline := time.Now().Add(requestTimeout)
	for pause := time.Duration(0); active() && time.Now().Before(deadline); pause = time.Second {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := c.get(ctx, c.api("workspacebuilds", b.ID), &b); err != nil {
			return err
		}
	}
	return nil
}
