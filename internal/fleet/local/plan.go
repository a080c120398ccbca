package local

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/host/workspace"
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
	b.completeEnv(ctx)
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
		p.argv, err = b.commandOf(role, b.editorChoices())
	}
	return p, err
}

// makePlanFor is [backend.makePlan] for an agent that exists. A role with no command keeps the agent's editor.
func (b *backend) makePlanFor(ctx context.Context, r record, roleName string, custom []string) (plan, error) {
	if err := r.checkWorktree(); err != nil {
		return plan{}, err
	}
	p, err := b.makePlan(ctx, workspace.RepositoryOf(r.Tree.Path), roleName, custom)
	if err != nil || p.isCustom {
		return p, err
	}
	p.argv, err = b.commandOf(p.role, withEditorFirst(r.Editor, b.editorChoices()))
	return p, err
}

// checkWorktree fails if the agent has no worktree for a command to start in.
func (r record) checkWorktree() error {
	if workspace.GitDirOf(r.Tree.Path) != "" {
		return nil
	}
	return errcode.Refused.Errorf("agent %q has no worktree at %s; "+
		"run `git worktree repair` if its repository has moved, or else delete it", r.Name, r.Tree.Path)
}

// commandOf returns the role's command or, if it has none, the first of programs that is installed.
func (b *backend) commandOf(r settings.Role, programs []string) ([]string, error) {
	if len(r.Command) > 0 {
		return r.Command, nil
	}
	for _, program := range programs {
		if b.lookPath(program) != "" {
			return []string{program}, nil
		}
	}
	return nil, errcode.NotFound.Errorf("none of %s is on the PATH; install one, or give the role %q a command in %s",
		strings.Join(programs, ", "), r.Name, settings.FileName)
}

// editorChoices returns the programs for a role with no command. The editor that the caller works in is first.
func (b *backend) editorChoices() []string {
	return withEditorFirst(b.caller.GetOrigin().GetClient(), editors.FleetPrograms())
}

// withEditorFirst moves an editor's program to the front, if the fleet can run it.
func withEditorFirst(editor string, programs []string) []string {
	e, err := editors.ByName(editor)
	if err != nil || !e.RunsInFleet {
		return programs
	}
	return slices.Concat(e.Programs[:1], withoutEditor(editor, programs))
}

func withoutEditor(editor string, programs []string) []string {
	return slices.DeleteFunc(slices.Clone(programs), func(program string) bool { return editorNameOf(program) == editor })
}

// editorNameOf returns the name of the editor that a program is, or "" if coord does not know it.
func editorNameOf(program string) string {
	if e := editors.ForProgram(filepath.Base(program)); e != nil {
		return e.Name
	}
	return ""
}
