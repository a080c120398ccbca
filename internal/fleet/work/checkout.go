package work

// This file has the tasks in checkouts that are not the fleet's, which coord only reads.

import (
	"cmp"
	"context"

	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// beginInCheckout notes where a task, in full, begins in a checkout that coord does not change.
func (h *holder) beginInCheckout(ctx context.Context, task *coordv1.Task, checkout string) (note string, _ error) {
	rec, err := h.findRecord(ctx, h.id, task.GetId())
	if err != nil {
		return "", err
	}
	n, err := h.findNeeds(ctx, task, rec)
	if err != nil {
		return "", err
	}

	switch {
	case rec != nil && len(n.completedIDs) == 0:
		return rec.Note, nil
	case rec == nil && n.isEmpty() && !isCheckout(checkout):
		return "", nil
	case rec == nil:
		rec = &record{HolderID: h.id, TaskID: task.GetId(), Checkout: checkout}
		if isCheckout(checkout) {
			rec.Target = cmp.Or(n.carriedTarget(), h.targetBranch(ctx, checkout, ""))
			rec.Start = readHead(ctx, h.env, checkout).commit
			rec.Unborn = rec.Start == "" && openRepo(ctx, h.env, checkout).isUnborn(ctx)
		}
	}
	h.leaveToHolder(ctx, rec, n)
	rec.DependsOn = append(rec.DependsOn, n.completedIDs...)
	return rec.Note, h.put(ctx, rec)
}

func isCheckout(dir string) bool { return dir != "" && workspace.GitDirOf(dir) != "" }

// isUnborn tells a branch with no commit from one that git cannot read, as when there is no git.
func (r repo) isUnborn(ctx context.Context) bool {
	_, err := r.Git.Run(ctx, "symbolic-ref", "HEAD")
	return err == nil
}

// follow is for a holder that completes in another checkout than it claimed in. The work is taken to
// be there, unless the holder has only gone back from a worktree to the main checkout.
func (rec *record) follow(checkout string) {
	if checkout == rec.Checkout {
		return
	}
	isSameRepository := isCheckout(rec.Checkout) && workspace.RepositoryOf(rec.Checkout) == workspace.RepositoryOf(checkout)
	if isSameRepository && checkout == workspace.MainCheckout(checkout) {
		return
	}
	if !isSameRepository {
		rec.Start = ""
		rec.Unborn = false
		rec.Target = ""
	}
	rec.Checkout = checkout
}

// saveCheckout finds the commits that were made in a checkout that is not the fleet's. If that is
// on the target, they have landed, and it returns the last of them.
func (h *holder) saveCheckout(ctx context.Context, rec *record) (landed string, err error) {
	landed, err = h.measureCheckout(ctx, rec)
	if err != nil || rec.Saved.isEmpty() {
		return "", err
	}

	// What this task has taken is no part of the holder's other tasks, unless they had some first.
	records, err := h.recordsOf(ctx, h.id)
	if err != nil {
		return "", err
	}
	changed := []*record{rec}
	for _, other := range records {
		if other.TaskID != rec.TaskID && other.Checkout == rec.Checkout && other.Saved.isEmpty() {
			other.Foreign = append(other.Foreign, rec.Saved.Commit)
			changed = append(changed, &other)
		}
	}
	return landed, h.put(ctx, changed...)
}

// measureCheckout is [holder.saveCheckout], but changes only rec.
func (h *holder) measureCheckout(ctx context.Context, rec *record) (landed string, _ error) {
	if !isCheckout(rec.Checkout) {
		return "", nil
	}
	at := readHead(ctx, h.env, rec.Checkout)
	if at.commit == "" || (at.commit == rec.Start && !rec.Unmerged) {
		rec.Saved = commitRange{Base: at.commit, Commit: at.commit}
		return "", nil
	}

	r := openRepo(ctx, h.env, rec.Checkout)
	target, err := r.findTarget(ctx, h.targetOf(ctx, rec))
	if err != nil {
		return "", err
	}
	isOnTarget := at.branch != "" && at.branch == target.Branch
	switch {
	case isOnTarget && (rec.Start != "" || rec.Unborn):
		rec.Saved, landed, err = r.commitsOnTarget(ctx, at.commit, append([]string{rec.Start}, rec.Foreign...))
	case rec.Unborn && target.Tip == "":
		rec.Saved, err = r.fromNothing(ctx, at.commit)
	default:
		rec.Saved, err = h.changeSince(ctx, r, rec.Start, at.commit, target, rec.Foreign)
	}
	if err == nil && rec.Unmerged {
		err = r.includeCarried(ctx, rec, at.commit)
	}
	return landed, err
}
