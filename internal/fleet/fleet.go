// Package fleet owns what holds for a fleet of agents wherever they run: its
// statuses, the rules for names and texts, paging, and the errors that callers
// tell apart. A [Backend] does the rest.
package fleet

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/mcpconfig"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// The statuses of an agent.
const (
	Pending   = "pending"
	Starting  = "starting"
	Busy      = "busy"
	Idle      = "idle"
	Stopping  = "stopping"
	Stopped   = "stopped"
	Failed    = "failed"
	Canceling = "canceling"
	Canceled  = "canceled"
	Deleting  = "deleting"
	Deleted   = "deleted"
)

// DefaultRole is the role of an agent that is given none.
const DefaultRole = "coder"

// Backend is a place where agents run, as one caller sees it. Its arguments have
// been checked, and names match without regard to case.
type Backend interface {
	Projects(ctx context.Context) ([]*coordv1.FleetProject, error)
	Roles(ctx context.Context, project string) ([]*coordv1.FleetRole, error)

	Create(ctx context.Context, req *coordv1.CreateFleetAgentRequest) (*coordv1.FleetAgent, error)
	List(ctx context.Context) ([]*coordv1.FleetAgent, error)
	Get(ctx context.Context, name string) (*coordv1.FleetAgent, error)
	Delete(ctx context.Context, name string) (*coordv1.DeleteFleetAgentResponse, error)

	Start(ctx context.Context, name, description string) (agent *coordv1.FleetAgent, taskID string, err error)
	Cancel(ctx context.Context, name string) (*coordv1.FleetAgent, error)

	History(ctx context.Context, name string, page Page) (tasks []*coordv1.FleetTask, total int, err error)
	Log(ctx context.Context, name string, page Page) (entries []*coordv1.FleetLogEntry, total int, err error)
}

// Machine is the back end of this machine, which has commands to trust and to run again.
type Machine interface {
	Backend
	Restart(ctx context.Context, name string, command []string) (*coordv1.FleetAgent, error)
	Trust(ctx context.Context, roles []string, revoke bool) ([]*coordv1.FleetRole, error)
}

// Env is a caller's environment, as NAME=VALUE.
type Env []string

func parseEnv(packed []byte) Env {
	return slices.DeleteFunc(strings.Split(string(packed), "\x00"), func(pair string) bool { return !strings.Contains(pair, "=") })
}

// Get returns the value of a variable, or "".
func (e Env) Get(name string) string {
	for _, pair := range slices.Backward(e) {
		if key, value, _ := strings.Cut(pair, "="); key == name {
			return value
		}
	}
	return ""
}

// Without returns a copy that lacks the named variables. It is never nil, which
// would make a child inherit the daemon's own.
func (e Env) Without(names ...string) Env {
	return slices.DeleteFunc(append(Env{}, e...), func(pair string) bool {
		key, _, _ := strings.Cut(pair, "=")
		return slices.Contains(names, key)
	})
}

// shortestSecret keeps a setting such as USE_AUTH=true from garbling a text.
const shortestSecret = 8

// Mask hides, in a command's output, the values of the variables that are named like secrets.
func (e Env) Mask(output string) string {
	var known mcpconfig.Expanded
	for _, pair := range e {
		// A path, as in PWD or SSH_AUTH_SOCK, is no secret.
		if name, value, _ := strings.Cut(pair, "="); len(value) >= shortestSecret && mcpconfig.NamesSecret(name) && !isPath(value) {
			known.Secrets = append(known.Secrets, value)
		}
	}
	return known.Mask(output)
}

func isPath(value string) bool {
	_, err := os.Lstat(value)
	return err == nil && filepath.IsAbs(value)
}

// NoSuchAgent is the error for a name that is not in the fleet. Hint ends its text.
func NoSuchAgent(name, hint string) error {
	return errcode.NotFound.Errorf("agent %q not found in the fleet%s", name, hint)
}

// NameTaken is the error for a name that is in the fleet already.
func NameTaken(name string) error {
	return errcode.Exists.Errorf("agent %q already exists; choose another name, or delete it first", name)
}

// IsBusy is the error for a task given to an agent that has one.
func IsBusy(name string) error {
	return errcode.Conflict.Errorf("agent %q is busy; wait until it is idle, or cancel its task", name)
}

// NotBusy is the error for a cancel with nothing to interrupt.
func NotBusy(a *coordv1.FleetAgent) error {
	return errcode.Refused.Errorf("agent %q is not busy but %s, so there is nothing to cancel", a.GetName(), a.GetStatus())
}

// CheckIdle returns nil if an agent can be given a task.
func CheckIdle(a *coordv1.FleetAgent) error {
	switch a.GetStatus() {
	case Idle:
		return nil
	case Busy, Canceling:
		return IsBusy(a.GetName())
	}
	return errcode.Refused.Errorf("agent %q is offline: it is %s; only an idle agent takes a task", a.GetName(), withReason(a))
}

func withReason(a *coordv1.FleetAgent) string {
	if a.GetReason() == "" {
		return a.GetStatus()
	}
	return a.GetStatus() + " (" + a.GetReason() + ")"
}
