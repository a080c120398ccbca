package instructions

import (
	"context"
	"os"
	"sync"
	"time"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/proto/errcode"
)

// retryDelay is the pause before another try at a bus that was away.
const retryDelay = 5 * time.Second

// Members is the part of [fleet.Members] that a [Follower] needs.
type Members interface {
	All() []fleet.Member
	Env(ctx context.Context, id string) (proc.Env, error)
	OnChange(fn func())
}

// FollowerOptions is what a [Follower] needs from the daemon.
type FollowerOptions struct {
	Store    *store.Workspace // this machine's store, also when a hub is linked
	Trust    *trust.Store
	Contexts Contexts
	Members  Members
	// EnsureBaseline gives an agent a baseline if it has none, so that it can be stale.
	EnsureBaseline func(ctx context.Context, agentID, checkout string) error
	// SyncIfClean brings the target into the worktree of a member that has no task and nothing uncommitted.
	SyncIfClean func(ctx context.Context, member fleet.Member) (synced bool, err error)
	Log         slog.Logger
}

// A Follower brings the changes of context on each member's target to that member.
type Follower struct {
	opts FollowerOptions
	// wake has a value once anything may have changed since the last round began.
	wake chan struct{}

	mu sync.Mutex
	// worktrees goes by the path of a member's worktree.
	worktrees map[string]*worktree
	// repos goes by a member's repository.
	repos map[string]openRepo
}

// An openRepo is a repository, with the environment in which its git runs.
type openRepo struct {
	change.Repo

	// hasMemberEnv is false while that is the daemon's own, in which the user's filters may fail.
	hasMemberEnv bool
}

// NewFollower returns a follower, which the caller must [Follower.Run]. Call it before the fleet runs.
func NewFollower(opts FollowerOptions) *Follower {
	f := &Follower{
		opts:      opts,
		wake:      make(chan struct{}, 1),
		worktrees: map[string]*worktree{},
		repos:     map[string]openRepo{},
	}
	opts.Members.OnChange(f.schedule)
	return f
}

// schedule has another round begin soon. Calls that come during a round share the next.
func (f *Follower) schedule() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// Run follows the targets until ctx ends. It does nothing while no branch moves and no member changes.
func (f *Follower) Run(ctx context.Context) error {
	watcher, err := change.NewWatcher(ctx, func(change.Branch) { f.schedule() })
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		var retry <-chan time.Time
		if again := f.round(ctx, watcher); again {
			retry = time.After(retryDelay)
		}
		select {
		case <-ctx.Done():
		case <-f.wake:
		case <-retry:
		}
	}
	return nil
}

// round updates every member, and syncs those that are free. It reports whether another try is due.
func (f *Follower) round(ctx context.Context, watcher *change.Watcher) (again bool) {
	members := f.opts.Members.All()
	f.forgetAllBut(members)

	var watched []change.Branch
	targets := targetCache{}
	for _, member := range members {
		w := f.worktreeOf(member)
		err := f.update(ctx, member, w, targets)
		if err == nil {
			err = f.syncIfDue(ctx, member, w)
		}
		again = again || errcode.Of(err) == errcode.Unavailable
		if w.isNewFailure(err) && ctx.Err() == nil {
			f.opts.Log.Warn(ctx, "cannot follow the context on the target", slog.F("agent", member.Name), slog.Error(err))
		}
		watched = append(watched, w.branchesToWatch(ctx, member)...)
	}

	if err := watcher.Watch(watched); err != nil && ctx.Err() == nil {
		f.opts.Log.Warn(ctx, "cannot watch the fleet's targets", slog.Error(err))
	}
	return again
}

// Refresh returns once the incoming rows of a checkout, or of all if it is empty, reflect every
// commit that was made before the call.
func (f *Follower) Refresh(ctx context.Context, checkout string) {
	isMember := false
	targets := targetCache{}
	for _, member := range f.opts.Members.All() {
		if checkout == "" || checkout == member.Path {
			isMember = true
			// If this fails, so does the round that the same commit sets off, and that reports it.
			_ = f.update(ctx, member, f.worktreeOf(member), targets)
		}
	}
	if checkout != "" && !isMember {
		f.opts.Contexts.SetIncoming(checkout, snapshot.Bundle{})
	}
}

func (f *Follower) worktreeOf(member fleet.Member) *worktree {
	f.mu.Lock()
	defer f.mu.Unlock()
	if w := f.worktrees[member.Path]; w == nil || w.agentID != member.ID {
		f.worktrees[member.Path] = newWorktree(member.ID)
	}
	return f.worktrees[member.Path]
}

// forgetAllBut lets go of the agents that have left the fleet, and of their environments.
func (f *Follower) forgetAllBut(members []fleet.Member) {
	isMember := map[string]bool{}
	for _, member := range members {
		isMember[member.Path] = true
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	for path := range f.worktrees {
		if !isMember[path] {
			delete(f.worktrees, path)
			clear(f.repos)
			f.opts.Contexts.SetIncoming(path, snapshot.Bundle{})
		}
	}
}

// repoOf returns a member's repository, with the environment of some member of it if one is to be had.
func (f *Follower) repoOf(ctx context.Context, member fleet.Member) (change.Repo, error) {
	f.mu.Lock()
	known, isOpen := f.repos[member.Repository]
	f.mu.Unlock()
	if known.hasMemberEnv {
		return known.Repo, nil
	}

	env, err := f.opts.Members.Env(ctx, member.ID)
	hasMemberEnv := err == nil
	if !hasMemberEnv && isOpen {
		return known.Repo, nil
	}
	if !hasMemberEnv {
		env = proc.EnvOf(os.Environ()...)
	}
	repo, err := change.Open(ctx, env, member.Repository)
	if err != nil {
		return repo, err
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	f.repos[member.Repository] = openRepo{Repo: repo, hasMemberEnv: hasMemberEnv}
	return repo, nil
}

// A targetCache has the targets that one round has read, by a member's repository and its own target.
type targetCache map[change.Branch]change.Target

// targetOf returns a member's target. That has no tip if there is no such branch.
func (f *Follower) targetOf(
	ctx context.Context, repo change.Repo, member fleet.Member, cache targetCache,
) (change.Target, error) {
	key := change.Branch{Repository: member.Repository, Name: member.Target}
	if target, ok := cache[key]; ok {
		return target, nil
	}

	var target change.Target
	if branch := settings.TargetOf(ctx, f.opts.Trust, member.Repository, member.Target); branch != "" {
		var err error
		target, err = repo.Target(ctx, branch)
		if err != nil && errcode.Of(err) != errcode.NotFound {
			return target, err
		}
	}
	cache[key] = target
	return target, ctx.Err()
}
