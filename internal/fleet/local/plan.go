package local

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/proto/errcode"
)

// A plan is how an agent is to be started.
type plan struct {
	checkout string             // the checkout that it branches from
	config   *settings.Settings // that checkout's settings
	role     settings.Role
	argv     []string
	isCustom bool // argv is the caller's command, not the role's

	// warnings say what could not be done on the way, and did not stop the start.
	warnings []string
}

func (p *plan) warn(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

// makePlan checks all that can be checked before anything is made. Custom is the command
// that the caller gave, if any.
func (b *backend) makePlan(ctx context.Context, project, roleName string, custom []string) (plan, error) {
	isCustom := len(custom) > 0
	switch path := b.env.Get("PATH"); {
	case git.LookPath(path) == "":
		return plan{}, errcode.Refused.Errorf("a local fleet needs git, which is not on the PATH; install it")
	case tmux.LookPath(path) == "":
		return plan{}, errcode.Refused.Errorf("a local fleet needs tmux, which is not on the PATH; install it")
	case isCustom && custom[0] == "":
		return plan{}, errcode.Invalid.Errorf("the command is empty; name a program")
	}

	checkout, conf, err := b.loadProject(ctx, project)
	if err != nil {
		return plan{}, err
	}
	role, err := conf.FindRole(roleName)
	if err != nil && isCustom {
		// With a custom command, a role can be a mere label. It gets the set-up of the default role.
		role, _ = conf.FindRole(fleet.DefaultRole)
		role.Command = nil
		role.Prompt = ""
		err = names.Check("role", roleName)
	}
	if err != nil {
		return plan{}, err
	}

	p := plan{checkout: checkout, config: conf, role: role, argv: custom, isCustom: isCustom}
	if !isCustom {
		p.argv, err = b.commandOf(role)
	}
	return p, err
}

// commandOf returns the role's command or, if it has none, an editor that is installed.
// It prefers the editor that the caller works in.
func (b *backend) commandOf(r settings.Role) ([]string, error) {
	if len(r.Command) > 0 {
		return r.Command, nil
	}

	programs := editors.FleetPrograms()
	candidates := programs
	if callers, err := editors.ByName(b.caller.GetOrigin().GetClient()); err == nil && callers.RunsInFleet {
		candidates = slices.Concat(callers.Programs[:1], programs)
	}
	for _, program := range candidates {
		if b.lookPath(program) != "" {
			return []string{program}, nil
		}
	}
	return nil, errcode.NotFound.Errorf("none of %s is on the PATH; install one, or give the role %q a command in %s",
		strings.Join(programs, ", "), r.Name, settings.FileName)
}
