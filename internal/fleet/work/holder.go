package work

import (
	"cmp"
	"context"
	"os"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/proto/errcode"
)

// A holder is an agent whose lock is held, so that its records and its worktree can be changed.
type holder struct {
	*Service

	id string
	// member and state are zero for an agent that is not in this machine's fleet.
	member fleet.Member
	state  worktreeState
	// env is the environment for git and the check. It is nil if none is known.
	env proc.Env
	// unlock can be called more than once.
	unlock func()
}

// lockHolder locks the agent with that id, for a call on a task. A member's own environment goes
// before the caller's, which is that of a shell or a bridge inside the agent's editor.
func (s *Service) lockHolder(ctx context.Context, id string, callerEnv proc.Env) (*holder, error) {
	member, isMember := s.opts.Members.ByID(id)
	if !isMember || member.Path == "" {
		unlock, err := s.holders.lock(ctx, id)
		return &holder{Service: s, id: id, env: callerEnv, unlock: unlock}, err
	}
	h, err := s.lockMember(ctx, member, nil)
	if err == nil && h.env == nil {
		h.env = callerEnv
	}
	return h, err
}

// lockMember locks a member. If env is empty, it takes that of whoever created the member.
func (s *Service) lockMember(ctx context.Context, member fleet.Member, env proc.Env) (*holder, error) {
	if len(env) == 0 {
		env, _ = s.opts.Members.Env(ctx, member.ID) // It is lost if the supervisor has ended.
	}
	unlock, err := s.holders.lock(ctx, member.ID)
	if err != nil {
		return nil, err
	}
	state, err := s.loadState(ctx, member.ID, member.Base)
	if err != nil {
		unlock()
		return nil, err
	}
	return &holder{Service: s, id: member.ID, member: member, state: state, env: env, unlock: unlock}, nil
}

func (h *holder) isMember() bool { return h.member.ID != "" }

// worktree returns the repository as seen from a member's worktree.
func (h *holder) worktree(ctx context.Context) repo { return openRepo(ctx, h.env, h.member.Path) }

func (h *holder) commitOptions(message string) worktree.CommitOptions {
	return worktree.CommitOptions{
		Env:     envForGit(h.env),
		Dir:     h.member.Path,
		Agent:   h.member.Name,
		Message: message,
		Since:   h.state.End,
	}
}

// commitAll commits what is uncommitted in a member's worktree, and returns its HEAD.
func (h *holder) commitAll(ctx context.Context, message string) (string, error) {
	commit, err := worktree.CommitAll(context.WithoutCancel(ctx), h.commitOptions(message))
	return commit.ID, err
}

// snapshot returns a commit with a member's files as they are now, and changes nothing in its worktree.
func (h *holder) snapshot(ctx context.Context) (string, error) {
	return worktree.Snapshot(ctx, h.commitOptions("Show uncommitted work"))
}

// targetBranch returns the branch that work in a checkout lands on. Began is as in [settings.TargetOf].
func (s *Service) targetBranch(ctx context.Context, checkout, began string) string {
	return settings.TargetOf(ctx, s.opts.Trust, workspace.RepositoryOf(checkout), began)
}

// memberTarget reads the target of a member's present work. It has no tip if there is none.
func (h *holder) memberTarget(ctx context.Context, r repo) (change.Target, error) {
	return r.findTarget(ctx, h.targetBranch(ctx, h.member.Path, h.member.Target))
}

// takeEnv removes a caller's environment from a request, which is going to leave the daemon.
// It returns nil if there is none.
func takeEnv(field *[]byte) proc.Env {
	packed := *field
	*field = nil
	if len(packed) == 0 {
		return nil
	}
	return proc.UnpackEnv(packed)
}

func daemonEnv() proc.Env { return proc.EnvOf(os.Environ()...) }

// envForGit falls back on the daemon's environment, also for the PATH alone.
func envForGit(env proc.Env) proc.Env {
	if len(env) == 0 {
		return daemonEnv()
	}
	return env.With(proc.Env{"PATH": cmp.Or(env.Get("PATH"), os.Getenv("PATH"))})
}

// A repo is a repository, seen from one of its checkouts.
type repo struct {
	change.Repo

	// cannotMerge says why git cannot merge, if it is too old. It can still record and show work.
	cannotMerge error
}

func openRepo(ctx context.Context, env proc.Env, checkout string) repo {
	opened, err := change.Open(ctx, envForGit(env), checkout)
	return repo{Repo: opened, cannotMerge: err}
}

// findTarget is [change.Repo.Target], but a branch that is empty or missing has no tip, and is no error.
// It follows a branch that has been renamed.
func (r repo) findTarget(ctx context.Context, branch string) (change.Target, error) {
	if branch == "" {
		return change.Target{}, nil
	}
	target, err := r.Target(ctx, branch)
	if errcode.Of(err) != errcode.NotFound {
		return target, err
	}
	if renamed := r.Git.CurrentName(ctx, branch); renamed != branch {
		return r.Target(ctx, renamed)
	}
	return change.Target{Branch: branch}, nil
}
