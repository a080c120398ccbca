package local

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/agentcoord/coord/internal/editors/toolsets"
	"github.com/agentcoord/coord/internal/fleet/program"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/proto/errcode"
)

// completeEnv gives a caller that is an agent of the fleet the variables of its editor. Some
// editors pass few of them to their bridge, and an agent that it starts could not reach its model.
func (b *backend) completeEnv(ctx context.Context) {
	if whole, err := b.Env(ctx, b.caller.GetOrigin().GetFleetAgentId()); err == nil {
		b.env = whole.With(b.env)
	}
}

// neutralEnv returns the caller's environment without what identifies the caller.
func (b *backend) neutralEnv() proc.Env { return program.NeutralEnv(b.env) }

// agentEnv returns the environment of an agent's set-up and command.
func (b *backend) agentEnv(r record) proc.Env {
	env := b.neutralEnv().With(proc.Env{
		"COORD_AGENT": r.Name,
		"COORD_HOME":  b.opts.Workspace.Home,
		"PWD":         r.Tree.Path,

		toolsets.Variable: cmp.Or(strings.Join(r.Tools, ","), toolsets.Core),
	})
	if r.Port != 0 {
		env["COORD_PORT"] = strconv.Itoa(r.Port)
	}
	return env
}

// lookPath returns "" for a program that is not on the caller's PATH.
func (b *backend) lookPath(name string) string { return proc.LookPath(b.env.Get("PATH"), name) }

// resolveCommand gives a command's program its path, so that only the caller's PATH counts.
func (b *backend) resolveCommand(argv []string) ([]string, error) {
	if strings.Contains(argv[0], "/") {
		return argv, nil
	}
	path := b.lookPath(argv[0])
	if path == "" {
		return nil, errcode.Refused.Errorf("the command %.80q is not on the PATH; install it, or give its path", argv[0])
	}
	return slices.Concat([]string{path}, argv[1:]), nil
}
