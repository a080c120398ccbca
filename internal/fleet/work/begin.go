package work

// This file has the start of a task: which record it gets, and what happens to the holder's others.

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Begin puts the code that a task builds on into a member's worktree, and returns the task's code
// note. It can be called before the claim, and again after it. The task can be a brief view. If git
// cannot bring the code, that is no error: the note says why, and how to merge it.
func (s *Service) Begin(ctx context.Context, member fleet.Member, task *coordv1.Task) (note string, err error) {
	resp, err := s.tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: task.GetId()})
	if err != nil || hasEnded(resp.GetTask()) {
		return "", err
	}
	h, err := s.lockMember(ctx, member, nil)
	if err != nil {
		return "", err
	}
	defer h.unlock()
	return h.beginInWorktree(ctx, resp.GetTask())
}

// beginInWorktree makes a task, in full, the one that a member is working on.
func (h *holder) beginInWorktree(ctx context.Context, task *coordv1.Task) (note string, _ error) {
	rec, err := h.findRecord(ctx, h.id, task.GetId())
	if err != nil {
		return "", err
	}
	n, err := h.findNeeds(ctx, task, rec)
	if err != nil {
		return "", err
	}
	if rec != nil && h.line.Current == rec.TaskID && len(n.seenTo) == 0 {
		return rec.Note, nil
	}
	othersOpen, err := h.setOthersAside(ctx, task.GetId())
	if err != nil {
		return "", err
	}

	afresh := false
	if rec == nil {
		rec = h.newWorktreeRecord(ctx, task.GetId())
		afresh = task.GetParties().GetTargetId() == "" || n.carried != nil
	}
	if n.carried == task && task.GetWork().GetCommit() == h.line.End {
		// The agent takes up its own work again, which is still the last thing in its worktree.
		rec.Carried = spanOf(task.GetWork())
		rec.Saved = rec.Carried
		rec.Start = rec.Carried.Base
		n.carried = nil
		afresh = false
	}

	if afresh || !n.isEmpty() {
		if err := h.bringOrSay(ctx, rec, n, afresh, othersOpen); err != nil {
			return "", err
		}
	}
	rec.DependsOn = append(rec.DependsOn, n.seenTo...)
	h.line.Current = rec.TaskID
	return rec.Note, h.put(ctx, rec)
}

// newWorktreeRecord returns the record of a task that goes on from the end of a member's line.
func (h *holder) newWorktreeRecord(ctx context.Context, taskID string) *record {
	return &record{
		HolderID: h.id,
		TaskID:   taskID,
		Checkout: h.member.Path,
		Target:   h.targetBranch(ctx, h.member.Path, h.member.Target),
		Start:    h.line.End,
		End:      h.line.End,
	}
}

// setOthersAside saves the task that a member was working on, unless that has this id. It reports
// whether the member holds any other.
func (h *holder) setOthersAside(ctx context.Context, taskID string) (othersOpen bool, _ error) {
	others, err := h.settleOthers(ctx, taskID)
	for _, other := range others {
		if h.line.Current == other.rec.TaskID {
			h.warn(ctx, "cannot record the work of a task that is set aside", h.saveAndReport(ctx, other.rec, other.task))
		}
	}
	return len(others) > 0, err
}

// A heldTask is an open task with its record.
type heldTask struct {
	rec  *record
	task *coordv1.Task
}

// settleOthers settles the records of the tasks that a member no longer holds, and returns the
// rest. It passes over the task with this id.
func (h *holder) settleOthers(ctx context.Context, taskID string) ([]heldTask, error) {
	records, err := h.recordsOf(ctx, h.id)
	if err != nil {
		return nil, err
	}
	var held []heldTask
	for _, rec := range records {
		if rec.TaskID == taskID {
			continue
		}
		task, err := h.findTask(ctx, rec.TaskID)
		if err != nil {
			return nil, err
		}
		if holderOf(task) == h.id {
			held = append(held, heldTask{rec: &rec, task: task})
		} else {
			h.warn(ctx, "cannot record the work of a task that is over", h.settle(ctx, &rec, task))
		}
	}
	return held, nil
}

// bringOrSay brings what a task needs into a member's worktree. If git cannot, it leaves that to the agent.
func (h *holder) bringOrSay(ctx context.Context, rec *record, n needs, afresh, othersOpen bool) error {
	b := bringing{holder: h, rec: *rec, needs: n, afresh: afresh, inPlace: othersOpen || !afresh}
	err := b.run(ctx)
	if err == nil {
		*rec = b.rec
		return nil
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	rec.addNote("Your worktree could not be made ready for this task (%.400q).", err.Error())
	h.leaveToHolder(ctx, rec, n)
	return nil
}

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
	case rec != nil && len(n.seenTo) == 0:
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
	rec.DependsOn = append(rec.DependsOn, n.seenTo...)
	return rec.Note, h.put(ctx, rec)
}

func isCheckout(dir string) bool { return dir != "" && workspace.GitDirOf(dir) != "" }

// isUnborn tells a branch with no commit from one that git cannot read, as when there is no git.
func (r repo) isUnborn(ctx context.Context) bool {
	_, err := r.Git.Run(ctx, "symbolic-ref", "HEAD")
	return err == nil
}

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
		rec.addNote("This task builds on the code of task %s, which coord has not put into your checkout. "+
			"Unless you have it, run: %s", list(ids), mergeCommand(commits))
	}
	if n.carried != nil {
		h.leaveCarriedToHolder(rec, n.carried, isHere)
	}
}

func (h *holder) leaveCarriedToHolder(rec *record, carried *coordv1.Task, isHere func(string) bool) {
	work := spanOf(carried.GetWork())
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
