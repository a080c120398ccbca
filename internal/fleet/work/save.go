package work

// This file records a task's work in git and on the bus.

import (
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// maxFiles is how many of its paths a piece of work lists.
	maxFiles = 1000
	// maxBuildsOn is how many of the tasks in its base it names. They name the earlier ones.
	maxBuildsOn = 100
)

// saved is the outcome of a save.
type saved struct {
	// work is nil if there is nothing to record.
	work *coordv1.Work
	// files are all the paths that it changes.
	files []string
	// landed is set if it was committed on the target itself.
	landed string
}

// saveAndReport records the work of a task that is not completing. A member's worktree counts
// only if no other task is being worked on there.
func (h *holder) saveAndReport(ctx context.Context, rec *record, task *coordv1.Task) error {
	result, err := h.save(ctx, rec, task, h.line.Current == rec.TaskID)
	if err != nil || result.work == nil || result.landed != "" {
		return err
	}
	_, err = h.report(ctx, rec.TaskID, result.work, nil)
	return err
}

// save finds a task's own change, keeps it alive, and stores the record. If withRest is set, the
// task gets all in a member's worktree that no task has yet.
func (h *holder) save(ctx context.Context, rec *record, task *coordv1.Task, withRest bool) (saved, error) {
	var result saved
	var err error
	switch {
	case !h.isMember():
		result.landed, err = h.saveCheckout(ctx, rec)
	case withRest:
		err = h.saveWorktree(ctx, rec)
	}
	if err != nil {
		return result, err
	}

	// An empty change is recorded only to replace another, or to end a landing that was sent back.
	mustRecord := task.GetWork() != nil || task.GetFollows() != ""
	if rec.Saved.Commit == "" || (rec.Saved.isEmpty() && !mustRecord) {
		return saved{}, nil
	}
	r := openRepo(ctx, h.env, rec.Checkout)
	result.files, err = r.Files(ctx, rec.Saved.Base, rec.Saved.Commit)
	if err != nil || (len(result.files) == 0 && !mustRecord) {
		return saved{}, err
	}

	refs := change.TaskRefs(rec.TaskID, rec.Saved.Base, rec.Saved.Commit)
	if err := r.Git.UpdateRefs(context.WithoutCancel(ctx), "coord: record work", refs...); err != nil {
		return result, err
	}
	result.work = h.describe(ctx, rec.Checkout, rec.Saved, result.files)
	result.work.Target = h.targetOf(ctx, rec)
	result.work.ContextHash = h.opts.Told(ctx, h.id, rec.Checkout)
	result.work.BuildsOn, err = h.findBuildsOn(ctx, r, rec.Saved.Base, task.GetFollows())
	return result, err
}

// targetOf returns the branch that a task's work is to land on. Carried work keeps its own.
func (h *holder) targetOf(ctx context.Context, rec *record) string {
	if !rec.Carried.isEmpty() && rec.Target != "" {
		return rec.Target
	}
	return h.targetBranch(ctx, rec.Checkout, rec.Target)
}

// saveWorktree commits a member's files, and moves the end of its line there.
func (h *holder) saveWorktree(ctx context.Context, rec *record) error {
	r := h.worktree(ctx)
	var target change.Target
	var targetErr error
	awaitTarget := inBackground(func() { target, targetErr = r.findTarget(ctx, h.targetOf(ctx, rec)) })
	tip, err := h.commitAll(ctx, "Save the work of task "+rec.TaskID)
	awaitTarget()
	if err != nil {
		return err
	}
	if targetErr != nil {
		return targetErr
	}

	if err := h.measure(ctx, r, rec, tip, target); err != nil {
		return err
	}
	if rec.Unmerged {
		if err := r.includeCarried(ctx, rec, tip); err != nil {
			return err
		}
	}
	h.line.End = tip
	return h.put(ctx, rec)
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
		rec.Saved = span{Base: at.commit, Commit: at.commit}
		return "", nil
	}

	r := openRepo(ctx, h.env, rec.Checkout)
	target, err := r.findTarget(ctx, h.targetOf(ctx, rec))
	if err != nil {
		return "", err
	}
	isOnTarget := at.branch != "" && at.branch == target.Branch
	foreign := append([]string{rec.Start}, rec.Foreign...)
	switch {
	case isOnTarget && (rec.Start != "" || rec.Unborn):
		rec.Saved, landed, err = r.commitsOnTarget(ctx, at.commit, foreign)
	case rec.Unborn && target.Tip == "":
		rec.Saved, err = r.fromNothing(ctx, at.commit)
	default:
		rec.Saved, err = r.ownChange(ctx, at.commit, target, foreign...)
	}
	if err == nil && rec.Unmerged {
		err = r.includeCarried(ctx, rec, at.commit)
	}
	return landed, err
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

// describe returns a change in a checkout as the API has it.
func (h *holder) describe(ctx context.Context, checkout string, own span, files []string) *coordv1.Work {
	listed := min(len(files), maxFiles)
	return &coordv1.Work{
		Branch:     readHead(ctx, h.env, checkout).branch,
		Base:       own.Base,
		Commit:     own.Commit,
		Files:      change.Printable(files[:listed]),
		MoreFiles:  int32(len(files) - listed), //nolint:gosec // No repository has so many files.
		Host:       h.machine().GetHost(),
		Repository: workspace.RepositoryOf(checkout),
	}
}

// findBuildsOn returns the completed tasks whose work has not landed, and is in base,
// oldest first. It leaves out the task with the id follows, whose work is carried instead.
func (h *holder) findBuildsOn(ctx context.Context, r repo, base, follows string) ([]string, error) {
	unlanded, err := h.listTasks(ctx, &coordv1.ListTasksRequest{Unlanded: true})
	if err != nil {
		return nil, err
	}
	repository := workspace.RepositoryOf(r.Git.Dir())
	unlanded = slices.DeleteFunc(unlanded, func(other *coordv1.Task) bool {
		work := other.GetWork()
		isHere := work.GetHost() == h.machine().GetHost() && work.GetRepository() == repository
		return !isHere || !isObjectID(work.GetCommit()) || other.GetId() == follows
	})
	if len(unlanded) == 0 {
		return nil, nil
	}

	commits := make([]string, len(unlanded))
	for i, other := range unlanded {
		commits[i] = other.GetWork().GetCommit()
	}
	contained, err := r.containedIn(ctx, base, commits)

	var ids []string
	for _, other := range unlanded {
		if contained[other.GetWork().GetCommit()] && len(ids) < maxBuildsOn {
			ids = append(ids, other.GetId())
		}
	}
	slices.Reverse(ids)
	return ids, err
}

// settle ends the record of a task that the holder no longer has, and which is nil if it was
// pruned. What the holder has written for it is recorded, so that it is in no other task's change.
func (h *holder) settle(ctx context.Context, rec *record, task *coordv1.Task) error {
	h.runs.stop(h.id, rec.TaskID)
	lastHolder := task.GetParties().GetHolderId()
	hasPassedOn := task == nil || (lastHolder != h.id && lastHolder != "")
	switch {
	case task.GetStatus() == completed && !hasPassedOn:
		// Its work was recorded as it completed, and what has been written since is the next task's.
	case !hasPassedOn:
		if err := h.saveAndReport(ctx, rec, task); err != nil {
			return err
		}
	case h.isMember() && h.line.Current == rec.TaskID:
		if err := h.setAsideLost(ctx, rec); err != nil {
			return err
		}
	}
	return h.forget(ctx, rec.TaskID)
}

// setAsideLost keeps a member's changes for a task that has gone to another holder, and for which
// the bus takes no more reports.
func (h *holder) setAsideLost(ctx context.Context, rec *record) error {
	if err := h.saveWorktree(ctx, rec); err != nil || rec.Saved.isEmpty() {
		return err
	}
	_, err := h.keep(ctx, h.worktree(ctx), rec.Saved.Commit)
	return err
}

// inBackground starts fn, and returns the function that waits for its end.
func inBackground(fn func()) (await func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	return func() { <-done }
}
