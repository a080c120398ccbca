package local

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors/toolsets"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/program"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Projects implements [fleet.Backend]. The projects are the workspace's repositories.
func (b *backend) Projects(context.Context) ([]*coordv1.FleetProject, error) {
	var projects []*coordv1.FleetProject
	for _, checkout := range b.opts.Workspace.Checkouts() {
		if workspace.RepositoryOf(checkout) != checkout {
			continue
		}
		projects = append(projects, &coordv1.FleetProject{
			Name:        filepath.Base(checkout),
			Id:          checkout,
			Description: "The repository at " + checkout,
		})
	}
	return projects, nil
}

// projectOf returns the name of the project that a checkout belongs to.
func projectOf(checkout string) string { return filepath.Base(workspace.RepositoryOf(checkout)) }

// checkoutOf returns the checkout that a project's agents start from. That is the
// caller's own, if it is one of the project's.
func (b *backend) checkoutOf(ctx context.Context, project string) (string, error) {
	ws := b.opts.Workspace
	callers := b.caller.GetOrigin().GetCheckout()
	if !slices.Contains(ws.Checkouts(), callers) {
		callers = ws.Checkout
	}
	isWanted := func(name string) bool { return names.Fold(name) == names.Fold(project) }
	if project == "" || isWanted(projectOf(callers)) || isWanted(ws.Name) {
		return callers, nil
	}

	projects, _ := b.Projects(ctx)
	var known []string
	for _, p := range projects {
		if isWanted(p.GetName()) || p.GetId() == project {
			return p.GetId(), nil
		}
		known = append(known, p.GetName())
	}
	return "", errcode.NotFound.Errorf(
		"no project %.40q in this workspace; there are: %s", project, strings.Join(known, ", "))
}

// loadProject returns the checkout that a project's agents start from, and the settings for them.
// For a fleet agent's worktree those are the main checkout's: it lacks what the person has not
// committed, and its agent can edit it.
func (b *backend) loadProject(ctx context.Context, project string) (checkout string, conf *settings.Settings, err error) {
	checkout, err = b.checkoutOf(ctx, project)
	if err != nil {
		return "", nil, err
	}
	source := checkout
	if slices.ContainsFunc(b.all(), func(a *agent) bool { return a.record().Tree.Path == checkout }) {
		source = cmp.Or(settings.MainCheckout(ctx, workspace.RepositoryOf(checkout)), checkout)
	}
	conf, err = settings.Read(source)
	return checkout, conf, err
}

// Roles implements [fleet.Backend].
func (b *backend) Roles(ctx context.Context, project string) ([]*coordv1.FleetRole, error) {
	b.completeEnv(ctx)
	checkout, conf, err := b.loadProject(ctx, project)
	if err != nil {
		return nil, err
	}
	return b.describeRoles(ctx, conf.Roles, checkout), nil
}

func (b *backend) describeRoles(ctx context.Context, roles []settings.Role, checkout string) []*coordv1.FleetRole {
	var views []*coordv1.FleetRole
	for _, r := range roles {
		argv, commandErr := b.commandOf(r, b.editorChoices())
		trustErr := b.checkTrust(ctx, r, checkout)
		view := &coordv1.FleetRole{
			Name:        r.Name,
			Description: r.Description,
			Default:     names.Fold(r.Name) == fleet.DefaultRole,
			Command:     program.Display(argv),
			Setup:       program.Display(r.Setup),
			Tools:       r.Tools,
			Fallback:    r.Fallback,
		}
		if err := cmp.Or(trustErr, commandErr); err != nil {
			view.Blocked = err.Error()
		}
		views = append(views, view)
	}
	return views
}

// servedRole returns the agent's role on the bus. It is not the role whose command runs if that is a fallback.
func (r record) servedRole() string { return cmp.Or(r.Handover.Serves, r.Role) }

// leads reports whether the agent hands work out, and so takes no task that is for anyone.
func (r record) leads() bool { return toolsets.Includes(r.Tools, toolsets.Fleet) }

// takeTools gives the agent the tool sets that its role has now. A role that is a mere label has none.
func (r *record) takeTools(conf *settings.Settings) {
	role, _ := conf.FindRole(r.servedRole())
	r.Tools = role.Tools
}
