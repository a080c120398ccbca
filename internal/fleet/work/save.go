package work

// This file records a task's work in git and on the bus.

import (
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/host/git"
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
	// onlyEdits says that it is one commit, which coord has made of a worktree's files.
	onlyEdits bool
	// nested are the repositories inside a member's worktree, which it leaves out.
	nested []string
	// landed is set if it was committed on the target itself.
	landed string
}

// saveAndReport records the work of a task that is not completing. A member's worktree counts
// only if no other task is being worked on there.
func (h *holder) saveAndReport(ctx context.Context, rec *record, task *coordv1.Task) error {
	result, err := h.save(ctx, rec, task, h.state.Current == rec.TaskID)
	if err != nil || result.work == nil || result.landed != "" {
		return err
	}
	result.work.ContextHash = h.opts.Told(ctx, h.id, rec.Checkout)
	_, err = h.report(ctx, rec.TaskID, result.work, nil)
	return err
}

// save finds a task's own change, keeps it alive, and stores the record. If withRest is set, the
// task gets all in a member's worktree that no task has yet. The work has no context hash.
func (h *holder) save(ctx context.Context, rec *record, task *coordv1.Task, withRest bool) (saved, error) {
	var result saved
	var err error
	switch {
	case !h.isMember():
		result.landed, err = h.saveCheckout(ctx, rec)
	case withRest:
		result, err = h.saveWorktree(ctx, rec)
	}
	if err != nil {
		return result, err
	}

	// An empty change is recorded only to replace another, or to end a landing that was sent back.
	mustRecord := task.GetWork() != nil || task.GetFollows() != ""
	if rec.Saved.Commit == "" || (rec.Saved.isEmpty() && !mustRecord) {
		return saved{nested: result.nested}, nil
	}
	r := openRepo(ctx, h.env, rec.Checkout)
	if !result.onlyEdits {
		result.files, err = r.keepSaved(ctx, rec)
	}
	if err != nil || (len(result.files) == 0 && !mustRecord) {
		return saved{nested: result.nested}, err
	}

	result.work = h.describe(ctx, rec.Checkout, rec.Saved, result.files)
	result.work.Target = h.targetOf(ctx, rec)
	result.work.BuildsOn, err = h.findBuildsOn(ctx, r, rec.Saved.Base, task.GetFollows())
	return result, err
}

// keepSaved gives a task's saved change its refs, and returns the paths that it changes.
func (r repo) keepSaved(ctx context.Context, rec *record) ([]string, error) {
	refs := change.TaskRefs(rec.TaskID, rec.Saved.Base, rec.Saved.Commit)
	if err := r.Git.UpdateRefs(context.WithoutCancel(ctx), "coord: record work", refs...); err != nil {
		return nil, err
	}
	return r.Files(ctx, rec.Saved.Base, rec.Saved.Commit)
}

// targetOf returns the branch that a task's work is to land on. Carried work keeps its own.
func (h *holder) targetOf(ctx context.Context, rec *record) string {
	if !rec.Carried.isEmpty() && rec.Target != "" {
		return rec.Target
	}
	return h.targetBranch(ctx, rec.Checkout, rec.Target)
}

// saveWorktree commits a member's files, and gives them to a task. If the result has onlyEdits, it has
// its files too, and its refs are made.
func (h *holder) saveWorktree(ctx context.Context, rec *record) (saved, error) {
	opts := h.commitOptions("Save the work of task " + rec.TaskID)
	isAtStart := h.hasOnlyEdited(ctx, rec)
	if isAtStart {
		// A move of HEAD sets off the daemon's watchers, so it is best made by the last git that runs.
		opts.Refs = func(commit string) []git.RefUpdate { return change.TaskRefs(rec.TaskID, rec.Start, commit) }
	}
	commit, err := worktree.CommitAll(context.WithoutCancel(ctx), opts)
	if err != nil {
		return saved{}, err
	}

	if isAtStart {
		rec.Saved = commitRange{Base: rec.Start, Commit: commit.ID}
		rec.End = commit.ID
	} else if err := h.measureWithCarried(ctx, rec, commit.ID); err != nil {
		return saved{}, err
	}
	h.state.End = commit.ID

	result := saved{nested: commit.Nested, onlyEdits: isAtStart && commit.Parent == rec.Start}
	if result.onlyEdits {
		result.files = commit.Files
	}
	return result, h.put(ctx, rec)
}

// measureWithCarried is [holder.measure], and adds the carried work if the holder was left to merge that.
func (h *holder) measureWithCarried(ctx context.Context, rec *record, tip string) error {
	r := h.worktree(ctx)
	if err := h.measure(ctx, r, rec, tip); err != nil || !rec.Unmerged {
		return err
	}
	return r.includeCarried(ctx, rec, tip)
}

// hasOnlyEdited reports whether a member's HEAD is still where its task began. Then the task's
// change is whatever is uncommitted, and git need not be asked for its base.
func (h *holder) hasOnlyEdited(ctx context.Context, rec *record) bool {
	return !rec.Interleaved && !rec.Unmerged && rec.Start == h.state.End && rec.End == h.state.End &&
		readHead(ctx, h.env, h.member.Path).commit == rec.Start && !isInMidOperation(h.member.Path)
}

// describe returns a change in a checkout as the API has it.
func (h *holder) describe(ctx context.Context, checkout string, own commitRange, files []string) *coordv1.Work {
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
	unlanded, err := fleet.AllTasks(ctx, h.tasks, &coordv1.ListTasksRequest{Unlanded: true})
	if err != nil {
		return nil, err
	}
	unlanded = slices.DeleteFunc(unlanded, func(other *coordv1.Task) bool {
		return !h.isInRepository(other.GetWork(), r) || other.GetId() == follows
	})
	contained, err := r.containedIn(ctx, base, commitsOf(unlanded))

	var ids []string
	for _, other := range unlanded {
		if contained[other.GetWork().GetCommit()] && len(ids) < maxBuildsOn {
			ids = append(ids, other.GetId())
		}
	}
	slices.Reverse(ids)
	return ids, err
}

// isInRepository reports whether a piece of work was done on this machine, in that repository.
func (s *Service) isInRepository(work *coordv1.Work, r repo) bool {
	return work.GetHost() == s.machine().GetHost() && isObjectID(work.GetCommit()) &&
		work.GetRepository() == workspace.RepositoryOf(r.Git.Dir())
}

func commitsOf(tasks []*coordv1.Task) []string {
	commits := make([]string, len(tasks))
	for i, task := range tasks {
		commits[i] = task.GetWork().GetCommit()
	}
	return commits
}
