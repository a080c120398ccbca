package fleet

import (
	"context"

	"github.com/agentcoord/coord/internal/host/proc"
)

// A Member is an agent of this machine's fleet, as the packages that handle its code see it.
type Member struct {
	// ID is its id on the bus. Name is its name in the fleet, which a rename on the bus does not change.
	ID   string
	Name string
	// Repository is the main checkout, or a bare repository.
	Repository string
	// Path is the top of its worktree.
	Path   string
	Branch string
	// Base is the commit that its worktree was made from.
	Base string
	// Target is the branch that the main checkout was on when its present work began. It is empty
	// if that was on no branch, or if the first release made the agent.
	Target string
	// Busy says that it has a task.
	Busy bool
}

// Members are the agents of this machine's fleet, whether or not their commands run.
type Members interface {
	// All leaves out those that have no worktree yet, and those that are being deleted.
	All() []Member
	ByID(id string) (Member, bool)
	// ByName ignores case. Its error suggests a name.
	ByName(name string) (Member, error)
	// Env returns the environment of whoever created an agent. It fails if the agent's
	// supervisor, which alone holds that, has ended.
	Env(ctx context.Context, id string) (proc.Env, error)
	// SetTarget changes an agent's target, since it starts afresh from another branch.
	SetTarget(ctx context.Context, id, branch string) error
	// OnChange has fn called whenever a member may have come, gone or changed. Fn must not
	// block. Call OnChange before the fleet runs.
	OnChange(fn func())
}
