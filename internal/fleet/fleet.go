package fleet

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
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
	// Projects and Roles list what Create can be given.
	Projects(ctx context.Context) ([]*coordv1.FleetProject, error)
	Roles(ctx context.Context, project string) ([]*coordv1.FleetRole, error)

	Create(ctx context.Context, req *coordv1.CreateFleetAgentRequest) (*coordv1.FleetAgent, error)
	List(ctx context.Context) ([]*coordv1.FleetAgent, error)
	Get(ctx context.Context, name string) (*coordv1.FleetAgent, error)
	Delete(ctx context.Context, name string) (*coordv1.DeleteFleetAgentResponse, error)

	// Start gives an idle agent a task, and Cancel interrupts a busy one.
	Start(ctx context.Context, req *coordv1.StartFleetTaskRequest) (agent *coordv1.FleetAgent, taskID string, err error)
	Cancel(ctx context.Context, name string) (*coordv1.FleetAgent, error)

	// History lists an agent's tasks, and Log its prompts, tool calls and replies. Both start
	// with the newest, and return how many there are on all pages.
	History(ctx context.Context, name string, page Page) (tasks []*coordv1.FleetTask, total int, err error)
	Log(ctx context.Context, name string, page Page) (entries []*coordv1.FleetLogEntry, total int, err error)
}

// LocalBackend is the back end on this machine. Unlike Coder, it runs the agents' commands itself.
// It changes no agent that its caller saw otherwise than it is at that moment.
type LocalBackend interface {
	Backend
	// Restart launches a stopped or failed agent again or, if that is asked for, a stale one.
	Restart(ctx context.Context, req *coordv1.RestartFleetAgentRequest) (*coordv1.RestartFleetAgentResponse, error)
	// Stop ends an agent's command and Sync brings the target into its worktree. Both say what happened.
	Stop(ctx context.Context, name string) (*coordv1.StopFleetAgentResponse, error)
	Sync(ctx context.Context, name string) (*coordv1.SyncFleetAgentResponse, error)
	// Output returns the last lines in an agent's pane or, if it does not run, those from before it exited.
	Output(ctx context.Context, name string) (string, error)
	// HandOver has the command of a role take over an agent and its work.
	HandOver(ctx context.Context, name, role string) (*coordv1.HandOverResponse, error)
	// DeleteIfLanded is Delete for an agent with no task and no unlanded work. Any other stays as it is.
	DeleteIfLanded(ctx context.Context, name string) (*coordv1.DeleteFleetAgentResponse, error)
	// LandSettings returns the table [land] of a project, or nil if that sets nothing which needs trust.
	LandSettings(ctx context.Context, project string) (*coordv1.LandSettings, error)
	// Trust allows the commands of roles to run, or takes that back. No roles mean all.
	Trust(ctx context.Context, roles []string, revoke bool) ([]*coordv1.FleetRole, error)
}
