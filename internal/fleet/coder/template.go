package coder

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// The parameters that make a template a project.
const specParameter, roleParameter = "ai_prompt", "system_prompt"

type template struct {
	ID, Name, Description string
	DisplayName           string `json:"display_name"`
	Version               string `json:"active_version_id"`
	Deprecated            bool

	specName string // as the template spells it; empty if it is no project
}

func (t template) title() string { return cmp.Or(t.DisplayName, t.Name) }

type preset struct {
	ID, Name, Description string
	Default               bool
	Parameters            []value
}

type value struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func normal(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), " ", "_")
}

// inspect finds out which templates are projects.
func (c *client) inspect(ctx context.Context, templates []template) ([]template, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i, t := range templates {
		group.Go(func() error {
			var parameters []value
			if err := c.get(ctx, c.api("templateversions", t.Version, "rich-parameters"), &parameters); !isHidden(err) {
				return err
			}
			spelled := map[string]string{}
			for _, p := range parameters {
				spelled[normal(p.Name)] = p.Name
			}
			if spelled[roleParameter] != "" {
				templates[i].specName = spelled[specParameter]
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(templates, func(t template) bool { return t.specName == "" }), err
}

func (c *client) templates(ctx context.Context) ([]template, error) {
	var all []template
	err := c.get(ctx, c.api("templates"), &all)
	return slices.DeleteFunc(all, func(t template) bool { return t.Deprecated }), err
}

// Projects implements [fleet.Backend].
func (c *client) Projects(ctx context.Context) ([]*coordv1.FleetProject, error) {
	all, err := c.templates(ctx)
	if err == nil {
		all, err = c.inspect(ctx, all)
	}
	var projects []*coordv1.FleetProject
	for _, t := range all {
		projects = append(projects, &coordv1.FleetProject{Name: t.title(), Id: t.ID, Description: t.Description})
	}
	return projects, err
}

// project finds a template by its name, display name or id, or with none the only project.
func (c *client) project(ctx context.Context, name string) (template, error) {
	all, err := c.templates(ctx)
	if err != nil {
		return template{}, err
	}
	all = slices.DeleteFunc(all, func(t template) bool {
		return name != "" && name != t.ID && normal(name) != normal(t.Name) && normal(name) != normal(t.DisplayName)
	})
	named := len(all)
	switch all, err = c.inspect(ctx, all); {
	case err != nil:
		return template{}, err
	case len(all) == 1:
		return all[0], nil
	case len(all) > 1:
		var choices []string
		for _, t := range all {
			choices = append(choices, t.title()+" ("+t.ID+")")
		}
		return template{}, errcode.Invalid.Errorf("name one of these projects, or give its id: %s", strings.Join(choices, ", "))
	case named > 0 || name == "":
		return template{}, errcode.Refused.Errorf("no such template has the parameters %s and %s, which a project needs", specParameter, roleParameter)
	}
	return template{}, errcode.NotFound.Errorf("no project %.40q on Coder; `coord fleet projects` lists them", name)
}

func (c *client) presets(ctx context.Context, version string) (all []preset, err error) {
	err = c.get(ctx, c.api("templateversions", version, "presets"), &all)
	return all, err
}

// pick returns the preset of a role. The default role is the preset of its name,
// else the template's default one, else none.
func pick(presets []preset, role string) (preset, error) {
	role = cmp.Or(role, fleet.DefaultRole)
	var known []string
	var fallback preset
	for _, p := range presets {
		if normal(p.Name) == normal(role) {
			return p, nil
		}
		if known = append(known, p.Name); p.Default {
			fallback = p
		}
	}
	if normal(role) == fleet.DefaultRole && (fallback.ID != "" || len(presets) == 0) {
		return fallback, nil
	}
	return preset{}, errcode.NotFound.Errorf("the project has no role %.40q; its presets are: %s", role, cmp.Or(strings.Join(known, ", "), "none"))
}

// Roles implements [fleet.Backend].
func (c *client) Roles(ctx context.Context, project string) ([]*coordv1.FleetRole, error) {
	t, err := c.project(ctx, project)
	if err != nil {
		return nil, err
	}
	presets, err := c.presets(ctx, t.Version)
	chosen, _ := pick(presets, "") // then none is the default
	var roles []*coordv1.FleetRole
	for _, p := range presets {
		roles = append(roles, &coordv1.FleetRole{Name: p.Name, Description: p.Description, Default: p.ID == chosen.ID})
	}
	return roles, err
}

// Create implements [fleet.Backend].
func (c *client) Create(ctx context.Context, req *coordv1.CreateFleetAgentRequest) (*coordv1.FleetAgent, error) {
	if err := c.checkNew(ctx, req); err != nil {
		return nil, err
	}
	t, err := c.project(ctx, req.GetProject())
	if err != nil {
		return nil, err
	}
	presets, err := c.presets(ctx, t.Version)
	if err != nil {
		return nil, err
	}
	role, err := pick(presets, req.GetRole())
	if err != nil {
		return nil, err
	}
	w, err := c.createWorkspace(ctx, req, t, role)
	if err != nil {
		return nil, err
	}
	a := w.view()
	a.Role, a.Spec = role.Name, req.GetSpec()
	return a, nil
}

func (c *client) checkNew(ctx context.Context, req *coordv1.CreateFleetAgentRequest) error {
	name := req.GetName()
	if len(req.GetCommand()) > 0 {
		return errcode.Invalid.Errorf("an agent on Coder runs what its template says; leave the command out, or set COORD_FLEET=local")
	}
	if strings.Contains(prefix+name+"-", "--") {
		return errcode.Invalid.Errorf("Coder takes a hyphen only between letters or digits, so it refuses the name %q", name)
	}
	switch _, err := c.find(ctx, name); {
	case err == nil:
		return fleet.NameTaken(name)
	case errcode.Of(err) != errcode.NotFound:
		return err
	}
	return nil
}

func (c *client) createWorkspace(ctx context.Context, req *coordv1.CreateFleetAgentRequest, t template, role preset) (*workspace, error) {
	// The preset's values are sent too, as older servers do not apply them.
	values := slices.DeleteFunc(slices.Clone(role.Parameters), func(v value) bool { return v.Name == t.specName })
	body := map[string]any{
		"name": prefix + req.GetName(), "template_version_id": t.Version,
		"rich_parameter_values": append(values, value{Name: t.specName, Value: req.GetSpec()}),
	}
	if role.ID != "" {
		body["template_version_preset_id"] = role.ID
	}
	w := &workspace{}
	err := c.call(ctx, http.MethodPost, c.api("users", "me", "workspaces"), body, w)
	switch f := failureOf(err); {
	case f.status == http.StatusConflict:
		return nil, fleet.NameTaken(req.GetName())
	case f.inDoubt(): // the name was free a moment ago, so a workspace that has it now is ours
		if made, findErr := c.find(ctx, req.GetName()); findErr == nil {
			return made, nil
		}
	}
	return w, err
}
