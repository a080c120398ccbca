package work

// This file records a task's work in git and on the bus.

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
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
	result.work, result.files, err = h.keepSaved(ctx, rec, task)
	if err != nil || (len(result.files) == 0 && !mustRecord) {
		return saved{}, err
	}
	return result, nil
}

// keepSaved gives a saved change its refs, and describes it. The steps take a process or a write
// each, and need nothing of each other, so they run side by side.
func (h *holder) keepSaved(ctx context.Context, rec *record, task *coordv1.Task) (*coordv1.Work, []string, error) {
	r := openRepo(ctx, h.env, rec.Checkout)
	var files, buildsOn []string
	var told string

	var steps errgroup.Group
	steps.Go(func() error {
		refs := change.TaskRefs(rec.TaskID, rec.Saved.Base, rec.Saved.Commit)
		return r.Git.UpdateRefs(context.WithoutCancel(ctx), "coord: record work", refs...)
	})
	steps.Go(func() (err error) {
		files, err = r.Files(ctx, rec.Saved.Base, rec.Saved.Commit)
		return err
	})
	steps.Go(func() (err error) {
		buildsOn, err = h.findBuildsOn(ctx, r, rec.Saved.Base, task.GetFollows())
		return err
	})
	steps.Go(func() error {
		told = h.opts.Told(ctx, h.id, rec.Checkout)
		return nil
	})
	if err := steps.Wait(); err != nil {
		return nil, nil, err
	}

	work := h.describe(ctx, rec.Checkout, rec.Saved, files)
	work.Target = h.targetOf(ctx, rec)
	work.BuildsOn = buildsOn
	work.ContextHash = told
	return work, files, nil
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
	isPlain := h.hasOnlyEdited(ctx, rec)
	tip, err := h.commitAll(ctx, "Save the work of task "+rec.TaskID)
	if err != nil {
		return err
	}
	if isPlain {
		rec.Saved = span{Base: rec.Start, Commit: tip}
		rec.End = tip
	} else if err := h.measure(ctx, r, rec, tip); err != nil {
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

// hasOnlyEdited reports whether a member's HEAD is still where its task began. Then the task's
// change is whatever is uncommitted, and git need not be asked for its base.
func (h *holder) hasOnlyEdited(ctx context.Context, rec *record) bool {
	return !rec.Pieced && rec.Start == h.line.End && rec.End == h.line.End &&
		readHead(ctx, h.env, h.member.Path).commit == rec.Start && !isInMidOperation(h.member.Path)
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
