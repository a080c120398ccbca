package work

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/proto/errcode"
)

// Sync brings the target into a member's worktree, and says what happened in a sentence.
// If the two conflict, it changes nothing and fails with Conflict.
func (s *Service) Sync(ctx context.Context, member fleet.Member, env proc.Env) (message string, err error) {
	h, err := s.lockMember(ctx, member, env)
	if err != nil {
		return "", err
	}
	defer h.unlock()
	message, _, err = h.sync(ctx)
	return message, err
}

// SyncIfClean is [Service.Sync] for a member that holds no task and has nothing uncommitted.
// For any other it does nothing, and neither if the two conflict.
func (s *Service) SyncIfClean(ctx context.Context, member fleet.Member) (synced bool, err error) {
	if member.Busy {
		return false, nil
	}
	h, err := s.lockMember(ctx, member, nil)
	if err != nil {
		return false, err
	}
	defer h.unlock()
	if held, err := h.settleOthers(ctx, ""); len(held) > 0 || err != nil {
		return false, err
	}
	if paths, err := h.worktree(ctx).uncommitted(ctx); len(paths) > 0 || err != nil {
		return false, err
	}

	_, synced, err = h.sync(ctx)
	if code := errcode.Of(err); code == errcode.Conflict || code == errcode.Refused {
		return false, nil
	}
	return synced, err
}

func (h *holder) sync(ctx context.Context) (message string, moved bool, _ error) {
	r := h.worktree(ctx)
	target, tip, err := h.checkCanSync(ctx, r)
	if err != nil {
		return "", false, err
	}
	name := h.member.Name
	if r.Git.IsAncestor(ctx, target.Tip, tip) {
		return fmt.Sprintf("%s already has all of %s.", name, target.Branch), false, nil
	}

	files, err := h.snapshot(ctx)
	if err != nil {
		return "", false, err
	}
	merged, merge, err := r.mergeTarget(ctx, files, target)
	if err != nil {
		return "", false, err
	}
	if !merge.Clean {
		return "", false, h.conflictError(target, merge.Conflicts)
	}
	message = fmt.Sprintf("%s now has %s at %.12s.", name, target.Branch, target.Tip)
	if files != tip {
		var note string
		merged, note, err = h.mergeUnder(ctx, r, tip, files, target)
		if err != nil {
			return "", false, err
		}
		message = joinSentences(message, note)
	}

	h.state.addTargetTip(target.Tip)
	if err := h.put(ctx); err != nil {
		return "", false, err
	}
	warnings, err := h.moveWorktree(ctx, r, merged)
	return joinSentences(message, joinSentences(warnings...)), err == nil, err
}

// checkCanSync returns the target and the worktree's commit, or why the two cannot be merged now.
func (h *holder) checkCanSync(ctx context.Context, r repo) (target change.Target, tip string, _ error) {
	name := h.member.Name
	at := readHead(ctx, h.env, h.member.Path)
	switch {
	case r.cannotMerge != nil:
		return target, "", r.cannotMerge
	case at.commit == "":
		return target, "", errcode.Refused.Errorf("%s has no worktree with a commit at %s", name, h.member.Path)
	case isInMidOperation(h.member.Path):
		return target, "", errcode.Refused.Errorf(
			"%s is in the middle of a merge, a rebase or the like in %s; let it finish or abort that", name, h.member.Path)
	case at.branch != h.member.Branch:
		return target, "", errcode.Refused.Errorf(
			"%s has left its branch; run `git switch %s` in %s first", name, h.member.Branch, h.member.Path)
	}

	target, err := h.memberTarget(ctx, r)
	switch {
	case err != nil:
	case target.Branch == "":
		err = errcode.Refused.Errorf("%s has no target; put the main checkout on a branch, or set [land] onto", name)
	case target.Tip == "":
		err = errcode.NotFound.Errorf("the target of %s, the branch %.80q, is gone; restore it, or set [land] onto",
			name, target.Branch)
	}
	return target, at.commit, err
}

func isInMidOperation(checkout string) bool {
	for _, name := range []string{"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG"} {
		if _, err := os.Lstat(filepath.Join(workspace.GitDirOf(checkout), name)); err == nil {
			return true
		}
	}
	return workspace.IsRebasing(checkout)
}

func (h *holder) conflictError(target change.Target, paths []string) error {
	where := "over folders that were renamed"
	if len(paths) > 0 {
		where = "in " + listPaths(paths)
	}
	return errcode.Conflict.Errorf("%s conflicts with %s %s, so nothing was changed; "+
		"run `git merge %[2]s` in %[4]s, or land its work to have that sent back",
		h.member.Name, target.Branch, where, h.member.Path)
}

// mergeUnder merges the target under uncommitted work, which is the change from tip to files. That
// stays uncommitted, unless the merge changes the same files.
func (h *holder) mergeUnder(
	ctx context.Context, r repo, tip, files string, target change.Target,
) (merged, note string, _ error) {
	merged, merge, err := r.mergeTarget(ctx, tip, target)
	if err != nil {
		return "", "", err
	}
	uncommitted, err := r.Files(ctx, tip, files)
	if err != nil {
		return "", "", err
	}
	incoming, err := r.Files(ctx, tip, merged)
	if err != nil || (merge.Clean && !overlap(uncommitted, incoming)) {
		return merged, "", err
	}

	tip, err = h.commitAll(ctx, "Save work before a merge of "+target.Branch)
	if err != nil {
		return "", "", err
	}
	merged, merge, err = r.mergeTarget(ctx, tip, target)
	if err == nil && !merge.Clean { // The agent has written more in the meantime.
		err = h.conflictError(target, merge.Conflicts)
	}
	return merged, "Its uncommitted work was in the same files, and is now committed on its branch.", err
}
