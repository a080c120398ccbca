package coder

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Create implements [fleet.Backend].
func (c *client) Create(ctx context.Context, req *coordv1.CreateFleetAgentRequest) (*coordv1.FleetAgent, error) {
	if err := c.checkCreate(ctx, req); err != nil {
		return nil, err
	}
	t, err := c.findProject(ctx, req.GetProject())
	if err != nil {
		return nil, err
	}
	presets, err := c.listPresets(ctx, t.Version)
	if err != nil {
		return nil, err
	}
	role, err := presetForRole(presets, req.GetRole())
	if err != nil {
		return nil, err
	}

	w, err := c.createWorkspace(ctx, req, t, role)
	if err != nil {
		return nil, err
	}
	a := w.describe()
	if t.specName == "" {
		a, err = c.sendSpec(ctx, req.GetName(), req.GetSpec())
		if err != nil {
			return nil, err
		}
	}
	a.Role = role.Name
	a.Spec = req.GetSpec()
	return a, nil
}

// checkCreate refuses what Coder would, with a better message, and a name that is in use.
func (c *client) checkCreate(ctx context.Context, req *coordv1.CreateFleetAgentRequest) error {
	name := req.GetName()
	if len(req.GetCommand()) > 0 {
		return errcode.Invalid.Errorf(
			"an agent on Coder runs what its template says; leave the command out, or set COORD_FLEET=local")
	}
	switch {
	case req.GetSpec() == "":
		return errcode.Unsupported.Errorf("an agent on Coder starts with its spec; give one")
	case req.GetFrom() != "":
		return errcode.Unsupported.Errorf("an agent on Coder starts from the code that its template gets; name no revision")
	case len(req.GetDependsOn()) > 0:
		return dependenciesError()
	}
	if strings.HasPrefix(name, "-") || strings.HasSuffix(name, "-") || strings.Contains(name, "--") {
		return errcode.Invalid.Errorf("Coder takes a hyphen only between letters or digits, so it refuses the name %q", name)
	}
	switch _, err := c.findWorkspace(ctx, name); {
	case err == nil:
		return fleet.NameTakenError(name)
	case errcode.Of(err) != errcode.NotFound:
		return err
	}
	return nil
}

func dependenciesError() error {
	return errcode.Unsupported.Errorf(
		"a task on Coder is not one of the bus, so it cannot wait for others; give it once they have completed")
}

func (c *client) createWorkspace(
	ctx context.Context, req *coordv1.CreateFleetAgentRequest, t template, role preset,
) (*workspace, error) {
	// The preset's values are sent too, as older servers do not apply them.
	values := append([]parameter{}, role.Parameters...)
	if t.specName != "" {
		values = slices.DeleteFunc(values, func(v parameter) bool { return v.Name == t.specName })
		values = append(values, parameter{Name: t.specName, Value: req.GetSpec()})
	}
	body := map[string]any{
		"name":                  workspacePrefix + req.GetName(),
		"template_version_id":   t.Version,
		"rich_parameter_values": values,
	}
	if role.ID != "" {
		body["template_version_preset_id"] = role.ID
	}

	w := &workspace{}
	err := c.call(ctx, http.MethodPost, c.apiURL("users", "me", "workspaces"), body, w)
	failure, ok := errors.AsType[*apiError](err)
	switch {
	case ok && failure.status == http.StatusConflict:
		return nil, fleet.NameTakenError(req.GetName())
	case ok && failure.mayHaveTakenEffect():
		// The name was free a moment ago, so a workspace that has it is ours.
		if made, findErr := c.findWorkspace(ctx, req.GetName()); findErr == nil {
			return made, nil
		}
	}
	return w, err
}
