package instructions

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A worktree is what a [Follower] knows of one member's.
type worktree struct {
	agentID string
	// lastFailure is that of the latest round. Only rounds use it.
	lastFailure string

	// lock is held by sending to it, so that the wait can be canceled. It guards the fields below.
	lock chan struct{}
	// branch is its target, which need not exist.
	branch string
	// last is what the latest update that succeeded was made from.
	last incomingInputs
	// isBehind says that it has incoming rows, and isSyncDue that those came after it joined the fleet.
	isBehind  bool
	isSyncDue bool
}

// An incomingInputs is all that a worktree's incoming rows depend on.
type incomingInputs struct {
	branch     string
	tipContext *snapshot.Bundle
	landed     string
	head       string
}

func newWorktree(agentID string) *worktree {
	return &worktree{agentID: agentID, lock: make(chan struct{}, 1)}
}

// withLock runs fn, unless ctx ends first.
func (w *worktree) withLock(ctx context.Context, fn func() error) error {
	select {
	case w.lock <- struct{}{}:
		defer func() { <-w.lock }()
		return fn()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// isNewFailure reports whether a round has failed, and not as the one before did.
func (w *worktree) isNewFailure(err error) bool {
	previous := w.lastFailure
	w.lastFailure = ""
	if err != nil {
		w.lastFailure = err.Error()
	}
	return err != nil && w.lastFailure != previous
}

// branchesToWatch returns the target and, while the worktree is behind, its own branch, which a merge moves.
func (w *worktree) branchesToWatch(ctx context.Context, member fleet.Member) (branches []change.Branch) {
	_ = w.withLock(ctx, func() error { // Once ctx has ended, nothing needs a watch.
		if w.branch != "" {
			branches = append(branches, change.Branch{Repository: member.Repository, Name: w.branch})
		}
		if w.isBehind {
			branches = append(branches, change.Branch{Repository: member.Repository, Name: member.Branch})
		}
		return nil
	})
	return branches
}

// update brings a member's incoming rows up to date.
func (f *Follower) update(ctx context.Context, member fleet.Member, w *worktree, targets targetCache) error {
	return w.withLock(ctx, func() error {
		repo, err := f.repoOf(ctx, member)
		if err != nil {
			return err
		}
		target, err := f.targetOf(ctx, repo, member, targets)
		if err != nil {
			return err
		}
		w.branch = target.Branch
		if target.Tip == "" {
			f.publish(member, w, snapshot.Bundle{})
			w.last = incomingInputs{}
			return nil
		}
		return f.updateFrom(ctx, repo, member, w, target)
	})
}

func (f *Follower) updateFrom(
	ctx context.Context, repo change.Repo, member fleet.Member, w *worktree, target change.Target,
) error {
	tip, err := f.opts.Contexts.ScanCommit(ctx, repo.Git, target.Tip)
	if err != nil {
		return err
	}
	// Most commits change no context. They cost nothing for each worktree that is in step.
	if tip == w.last.tipContext && !w.isBehind {
		return nil
	}
	head, err := headOf(ctx, repo, member)
	if err != nil {
		return err
	}
	now := incomingInputs{branch: target.Branch, tipContext: tip, landed: target.Landed, head: head}
	if now == w.last {
		return nil
	}

	incoming, err := findIncoming(ctx, f.opts.Contexts, repo, head, target)
	if err != nil {
		return err
	}
	incoming.Rows = withinSparseCheckout(incoming.Rows, member.Path)
	firstTip, err := f.recordMissed(ctx, member, target, incoming)
	if err != nil {
		return err
	}
	f.publish(member, w, incoming)
	w.last = incomingInputs{}
	if w.isBehind {
		if err := f.ensureBaseline(ctx, member); err != nil {
			return err
		}
		w.isSyncDue = f.hasChangedSince(ctx, repo, firstTip, target.Tip)
	}
	w.last = now
	return nil
}

func (f *Follower) publish(member fleet.Member, w *worktree, incoming snapshot.Bundle) {
	f.opts.Contexts.SetIncoming(member.Path, incoming)
	w.isBehind = len(incoming.Rows) > 0
	w.isSyncDue = false
}

// headOf returns the commit that a member works on. In a rebase, that is the one which an abort returns to.
func headOf(ctx context.Context, repo change.Repo, member fleet.Member) (string, error) {
	gitDir := workspace.GitDirOf(member.Path)
	if gitDir == "" {
		return "", errcode.NotFound.Errorf("its worktree %s is gone", member.Path)
	}
	revision := "HEAD"
	if workspace.IsRebasing(member.Path) {
		revision = "refs/heads/" + member.Branch
	}
	return repo.Git.At(gitDir, member.Path).Run(ctx, "rev-parse", "--verify", revision)
}

// withinSparseCheckout drops the rows in folders that a sparse worktree lacks, since no sync brings those.
func withinSparseCheckout(rows []*coordv1.Resource, checkout string) []*coordv1.Resource {
	if len(rows) == 0 || !exists(filepath.Join(workspace.GitDirOf(checkout), "info", "sparse-checkout")) {
		return rows
	}
	return slices.DeleteFunc(rows, func(r *coordv1.Resource) bool {
		return !exists(filepath.Join(checkout, filepath.Dir(snapshot.SubjectOf(r).GetSource())))
	})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// recordMissed notes the instructions that a member misses in its task, and returns [record.FirstTip].
func (f *Follower) recordMissed(
	ctx context.Context, member fleet.Member, target change.Target, incoming snapshot.Bundle,
) (firstTip string, err error) {
	err = updateRecord(ctx, f.opts.Store, member.ID, func(r *record) {
		if r.FirstTip == "" {
			r.FirstTip = target.Tip
		}
		firstTip = r.FirstTip

		for _, row := range incoming.Rows {
			file := snapshot.SubjectOf(row)
			isUnseen := file.GetKind() == snapshot.Instructions && !r.hasSeen(file.GetId(), row.GetContentHash())
			if member.Busy && isUnseen {
				r.Missed[file.GetId()] = row.GetContentHash()
			}
		}
	})
	return firstTip, err
}

// ensureBaseline fails with Unavailable, since what can go wrong is that a hub is away.
func (f *Follower) ensureBaseline(ctx context.Context, member fleet.Member) error {
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	if err := f.opts.EnsureBaseline(ctx, member.ID, member.Path); err != nil {
		return errcode.Unavailable.Errorf("record what it started from: %w", err)
	}
	return nil
}

// hasChangedSince reports whether a target's context differs from that at an earlier tip. An agent that
// was created from an old commit on purpose is not synced for what was there already.
func (f *Follower) hasChangedSince(ctx context.Context, repo change.Repo, earlierTip, tip string) bool {
	earlier, err := scanContext(ctx, f.opts.Contexts, repo, earlierTip)
	if err != nil {
		return true // The target was force-moved, and git has dropped that commit.
	}
	now, err := scanContext(ctx, f.opts.Contexts, repo, tip)
	return err == nil && len(now.differences(earlier)) > 0
}

// syncIfDue brings changed context into the worktree of a member that is between tasks. After a failure
// it waits until the worktree or the target's context changes again.
func (f *Follower) syncIfDue(ctx context.Context, member fleet.Member, w *worktree) error {
	isDue := false
	err := w.withLock(ctx, func() error {
		isDue = w.isSyncDue && !member.Busy
		return nil
	})
	if !isDue {
		return err
	}

	// The lock is free meanwhile, since a sync can ask for a fresh snapshot.
	synced, syncErr := f.opts.SyncIfClean(ctx, member)
	if synced {
		f.schedule()
	}
	if !synced && (syncErr == nil || errcode.Of(syncErr) == errcode.Unavailable) {
		return syncErr
	}
	err = w.withLock(ctx, func() error {
		w.isSyncDue = false
		return nil
	})
	return errors.Join(syncErr, err)
}
