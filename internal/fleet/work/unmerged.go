package work

// This file has the merges that are left to a task's holder: outside the fleet, and where git has failed.

import (
	"context"
	"slices"
	"strings"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// leaveToHolder names the commits that a task needs, and the command that merges them.
func (h *holder) leaveToHolder(ctx context.Context, rec *record, n needs) {
	if n.isEmpty() {
		return
	}
	isHere := h.commitsIn(ctx, rec.Checkout, n.commits())

	var ids, commits []string
	for _, task := range n.tasks {
		commit := task.GetWork().GetCommit()
		if isHere(task.GetLanded()) {
			commit = task.GetLanded()
		}
		if !isHere(commit) {
			h.noteMissing(rec, task)
			continue
		}
		rec.Foreign = append(rec.Foreign, commit)
		if commit != rec.Start && !slices.Contains(commits, commit) {
			ids = append(ids, shortID(task))
			commits = append(commits, commit)
		}
	}
	if len(commits) > 0 {
		rec.addNote("This task builds on the code of %s, which coord has not put into your checkout. "+
			"Unless you have it, run: %s", listTaskIDs(ids), mergeCommand(commits))
	}
	if n.carried != nil {
		h.leaveCarriedToHolder(rec, n.carried, isHere)
	}
}

func (h *holder) leaveCarriedToHolder(rec *record, carried *coordv1.Task, isHere func(string) bool) {
	work := rangeOf(carried.GetWork())
	if !isHere(work.Base) || !isHere(work.Commit) {
		rec.LacksCarried = true
		h.noteMissing(rec, carried)
		return
	}
	rec.Carried = work
	rec.Unmerged = true
	rec.addNote("This task goes on with the work of task %s. Unless you have that, run: %s",
		shortID(carried), mergeCommand([]string{work.Commit}))
	if carried.GetId() != rec.TaskID && rec.Target != "" {
		rec.addNote("Then merge the branch %q, on which it is to land, and commit what you mend.", rec.Target)
	}
}

// commitsIn returns a test of whether a checkout has one of the commits. Where git cannot
// say, it takes them all to be there.
func (h *holder) commitsIn(ctx context.Context, checkout string, commits []string) func(id string) bool {
	if !isCheckout(checkout) {
		return func(string) bool { return false }
	}
	present, err := openRepo(ctx, h.env, checkout).present(ctx, commits...)
	if err != nil {
		return isObjectID
	}
	return func(id string) bool { return present[id] }
}

// mergeCommand merges one commit at a time, since a merge of several gives up at the first conflict.
func mergeCommand(commits []string) string {
	return "`git merge " + strings.Join(commits, " && git merge ") + "`."
}

// includeCarried is for a holder that was left to merge the carried work itself. It sees to it
// that the saved change has that work, which would otherwise count as landed and never be.
func (r repo) includeCarried(ctx context.Context, rec *record, tip string) error {
	// The base has the work if the holder merged it before the task began.
	if r.Git.IsAncestor(ctx, rec.Carried.Commit, tip) {
		target, err := r.findTarget(ctx, rec.Target)
		if err != nil || r.Git.IsAncestor(ctx, rec.Carried.Commit, target.Tip) {
			return err
		}
		if r.Git.IsAncestor(ctx, rec.Carried.Commit, rec.Saved.Base) {
			rec.Saved, err = r.ownChange(ctx, tip, target, append([]string{rec.Carried.Base}, rec.Foreign...)...)
		}
		return err
	}
	if rec.Saved.isEmpty() {
		rec.Saved = rec.Carried
		return nil
	}

	// The holder may have picked or rebased the work, or written it anew.
	own, err := r.Files(ctx, rec.Saved.Base, rec.Saved.Commit)
	if err != nil {
		return err
	}
	carried, err := r.Files(ctx, rec.Carried.Base, rec.Carried.Commit)
	if err != nil || overlap(own, carried) {
		return err
	}
	return errcode.Refused.Errorf("the commits in %s lack the work that this task goes on with; first run %s",
		rec.Checkout, mergeCommand([]string{rec.Carried.Commit}))
}

// overlap reports whether two lists have a path in common.
func overlap(some, others []string) bool {
	sorted := slices.Sorted(slices.Values(others))
	return slices.ContainsFunc(some, func(path string) bool {
		_, found := slices.BinarySearch(sorted, path)
		return found
	})
}
