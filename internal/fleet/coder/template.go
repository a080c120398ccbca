package coder

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// These parameters of a template take an agent's spec, and its role's prompt.
const (
	specParameter = "ai_prompt"
	roleParameter = "system_prompt"
)

// maxParallelCalls bounds the templates that are examined at once.
const maxParallelCalls = 4

type template struct {
	ID, Name, Description string
	DisplayName           string `json:"display_name"`
	Version               string `json:"active_version_id"`
	Deprecated            bool

	// isProject says that it has roleParameter, or an AgentAPI app.
	isProject bool
	// specName is how it spells specParameter. Coder's task templates have had none since 2.30.
	specName string
}

func (t template) title() string { return cmp.Or(t.DisplayName, t.Name) }

func (t template) isCalled(name string) bool {
	return name == t.ID || normalize(name) == normalize(t.Name) || normalize(name) == normalize(t.DisplayName)
}

// A preset is a named set of values for a template's parameters. It serves as a role.
type preset struct {
	ID, Name, Description string
	Default               bool
	Parameters            []parameter
}

type parameter struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// normalize makes names that differ in case, or in a space for an underscore, compare equal.
func normalize(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), " ", "_")
}

// filterProjects examines the templates, and returns those that are projects.
func (c *client) filterProjects(ctx context.Context, templates []template) ([]template, error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParallelCalls)
	for i := range templates {
		group.Go(func() error {
			if err := c.examine(ctx, &templates[i]); !isHidden(err) {
				return err
			}
			return nil
		})
	}
	err := group.Wait()
	return slices.DeleteFunc(templates, func(t template) bool { return !t.isProject }), err
}

// examine fills in the fields of a template that Coder's list lacks.
func (c *client) examine(ctx context.Context, t *template) error {
	var parameters []parameter
	if err := c.get(ctx, c.apiURL("templateversions", t.Version, "rich-parameters"), &parameters); err != nil {
		return err
	}
	for _, p := range parameters {
		switch normalize(p.Name) {
		case specParameter:
			t.specName = p.Name
		case roleParameter:
			t.isProject = true
		}
	}
	if t.isProject {
		return nil
	}

	var made resources
	err := c.get(ctx, c.apiURL("templateversions", t.Version, "resources"), &made)
	_, _, t.isProject = made.agentAPI()
	return err
}

// listTemplates leaves out the deprecated ones.
func (c *client) listTemplates(ctx context.Context) ([]template, error) {
	var all []template
	err := c.get(ctx, c.apiURL("templates"), &all)
	return slices.DeleteFunc(all, func(t template) bool { return t.Deprecated }), err
}

// Projects implements [fleet.Backend].
func (c *client) Projects(ctx context.Context) ([]*coordv1.FleetProject, error) {
	all, err := c.listTemplates(ctx)
	if err != nil {
		return nil, err
	}
	all, err = c.filterProjects(ctx, all)

	var projects []*coordv1.FleetProject
	for _, t := range all {
		projects = append(projects, &coordv1.FleetProject{Name: t.title(), Id: t.ID, Description: t.Description})
	}
	return projects, err
}

// findProject finds a template by its name, display name or id, or, for an empty name, the only project.
func (c *client) findProject(ctx context.Context, name string) (template, error) {
	all, err := c.listTemplates(ctx)
	if err != nil {
		return template{}, err
	}
	candidates := slices.DeleteFunc(all, func(t template) bool { return name != "" && !t.isCalled(name) })
	hasCandidates := len(candidates) > 0

	projects, err := c.filterProjects(ctx, candidates)
	switch {
	case err != nil:
		return template{}, err
	case len(projects) == 1:
		return projects[0], nil
	case len(projects) > 1:
		var choices []string
		for _, t := range projects {
			choices = append(choices, t.title()+" ("+t.ID+")")
		}
		return template{}, errcode.Invalid.Errorf(
			"name one of these projects, or give its id: %s", strings.Join(choices, ", "))
	case hasCandidates || name == "":
		return template{}, errcode.Refused.Errorf(
			"no such template has the parameter %s or an AgentAPI app, one of which a project needs", roleParameter)
	}
	return template{}, errcode.NotFound.Errorf("no project %.40q on Coder; `coord fleet projects` lists them", name)
}

func (c *client) listPresets(ctx context.Context, version string) (all []preset, err error) {
	err = c.get(ctx, c.apiURL("templateversions", version, "presets"), &all)
	return all, err
}

// presetForRole returns the preset of a role. The default role is the preset of its name,
// else the template's default one, else none.
func presetForRole(presets []preset, role string) (preset, error) {
	role = cmp.Or(role, fleet.DefaultRole)
	var known []string
	var fallback preset
	for _, p := range presets {
		if normalize(p.Name) == normalize(role) {
			return p, nil
		}
		known = append(known, p.Name)
		if p.Default {
			fallback = p
		}
	}
	if normalize(role) == fleet.DefaultRole && (fallback.ID != "" || len(presets) == 0) {
		return fallback, nil
	}
	return preset{}, errcode.NotFound.Errorf("the project has no role %.40q; its presets are: %s",
		role, cmp.Or(strings.Join(known, ", "), "none"))
}

// Roles implements [fleet.Backend].
func (c *client) Roles(ctx context.Context, project string) ([]*coordv1.FleetRole, error) {
	t, err := c.findProject(ctx, project)
	if err != nil {
		return nil, err
	}
	presets, err := c.listPresets(ctx, t.Version)
	chosen, _ := presetForRole(presets, "") // On failure, none is the default.
	var roles []*coordv1.FleetRole
	for _, p := range presets {
		roles = append(roles, &coordv1.FleetRole{Name: p.Name, Description: p.Description, Default: p.ID == chosen.ID})
	}
	return roles, err
}
