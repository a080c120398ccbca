package work

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	maxPatchBytes = 1 << 20
	maxDiffPaths  = 100
	maxPathBytes  = 4096
)

// DiffWork implements [coordv1.DRPCWorkServiceServer].
func (s *Service) DiffWork(ctx context.Context, req *coordv1.DiffWorkRequest) (*coordv1.DiffWorkResponse, error) {
	if err := checkDiff(req); err != nil {
		return nil, err
	}
	env := takeEnv(&req.Environ)
	r, own, err := s.findChange(ctx, req, env)
	if err != nil {
		return nil, err
	}

	resp := &coordv1.DiffWorkResponse{Base: own.Base, Commit: own.Commit}
	if own.isEmpty() {
		return resp, nil
	}
	if err := r.addStat(ctx, resp, req.GetPaths()); err != nil || req.GetStat() {
		return resp, err
	}
	return resp, r.addPatch(ctx, resp, req)
}

func checkDiff(req *coordv1.DiffWorkRequest) error {
	if (req.GetTaskId() == "") == (req.GetAgent() == "") {
		return errcode.Invalid.Errorf("give either a task's id or an agent's name")
	}
	if len(req.GetPaths()) > maxDiffPaths {
		return errcode.TooLarge.Errorf("a diff takes at most %d paths; name their folder instead", maxDiffPaths)
	}
	for _, path := range req.GetPaths() {
		if !filepath.IsLocal(path) || len(path) > maxPathBytes || strings.ContainsRune(path, 0) {
			return errcode.Invalid.Errorf("the path %.80q is not below the top of the repository, as src/a.go is", path)
		}
	}
	return nil
}

func (s *Service) findChange(ctx context.Context, req *coordv1.DiffWorkRequest, env proc.Env) (repo, commitRange, error) {
	if req.GetTaskId() != "" {
		return s.changeOfTask(ctx, req.GetTaskId(), env)
	}
	return s.changeOfAgent(ctx, req.GetAgent(), env)
}

// changeOfAgent returns all that a member has and its target lacks, whichever task it is for.
func (s *Service) changeOfAgent(ctx context.Context, name string, env proc.Env) (repo, commitRange, error) {
	member, err := s.opts.Members.ByName(name)
	if err != nil {
		return repo{}, commitRange{}, err
	}
	if member.Path == "" {
		return repo{}, commitRange{}, errcode.Refused.Errorf("%s has no worktree yet; wait until it has started", member.Name)
	}
	h, err := s.lockMember(ctx, member, env)
	if err != nil {
		return repo{}, commitRange{}, err
	}
	defer h.unlock()

	r := h.anyCheckout(ctx)
	tip, err := h.snapshotOrBranchTip(ctx, r)
	if err != nil {
		return r, commitRange{}, err
	}
	if tip == "" {
		return r, commitRange{}, errcode.NotFound.Errorf("the worktree and the branch of %s are gone", member.Name)
	}
	target, err := h.memberTarget(ctx, r)
	if err != nil {
		return r, commitRange{}, err
	}
	own, err := r.ownChange(ctx, tip, target, append([]string{member.Base}, h.state.TargetTips...)...)
	if err != nil {
		return r, commitRange{}, err
	}
	own, err = h.addTasksLeftBehind(ctx, r, own)
	return r, own, err
}

// addTasksLeftBehind adds to a member's change its completed tasks that have yet to land, and that
// its worktree lacks since it has started afresh.
func (h *holder) addTasksLeftBehind(ctx context.Context, r repo, own commitRange) (commitRange, error) {
	tasks, err := h.ownTasks(ctx, &coordv1.ListTasksRequest{Unlanded: true})
	if err != nil {
		return commitRange{}, err
	}
	tasks = slices.DeleteFunc(tasks, func(task *coordv1.Task) bool {
		return task.GetFollowUp() != "" || !h.isInRepository(task.GetWork(), r)
	})
	contained, err := r.containedIn(ctx, own.Commit, commitsOf(tasks))
	if err != nil {
		return commitRange{}, err
	}

	for _, task := range tasks {
		if contained[task.GetWork().GetCommit()] {
			continue
		}
		own, err = r.addPiece(ctx, own, rangeOf(task.GetWork()))
		if err != nil {
			return commitRange{}, err
		}
	}
	return own, nil
}

// changeOfTask returns a task's own change: as it stands if the task is being worked on here, and
// otherwise as it was recorded.
func (s *Service) changeOfTask(ctx context.Context, id string, env proc.Env) (repo, commitRange, error) {
	resp, err := s.tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: id})
	if err != nil {
		return repo{}, commitRange{}, err
	}
	task := resp.GetTask()
	if holderOf(task) != "" {
		rec, err := s.measureOpen(ctx, task, env)
		if err != nil {
			return repo{}, commitRange{}, err
		}
		if rec != nil && !rec.Saved.isEmpty() {
			return openRepo(ctx, env, rec.Checkout), rec.Saved, nil
		}
	}
	if task.GetWork() == nil {
		return repo{}, commitRange{}, nil
	}
	r, err := s.findRepository(ctx, task, env)
	return r, rangeOf(task.GetWork()), err
}

// measureOpen returns the record that an open task would have if it were saved now, or nil.
func (s *Service) measureOpen(ctx context.Context, task *coordv1.Task, env proc.Env) (*record, error) {
	h, err := s.lockHolder(ctx, holderOf(task), env)
	if err != nil {
		return nil, err
	}
	defer h.unlock()
	rec, err := h.recordFor(ctx, task)
	switch {
	case err != nil || rec == nil || !isCheckout(rec.Checkout):
		return nil, err
	case !h.isMember():
		_, err = h.measureCheckout(ctx, rec)
		return rec, err
	case h.state.Current != rec.TaskID && h.state.Current != "":
		return rec, nil
	}

	r := h.worktree(ctx)
	tip, err := h.snapshotOrBranchTip(ctx, r)
	if err != nil {
		return nil, err
	}
	return rec, h.measure(ctx, r, rec, tip)
}

// findRepository returns the one of the workspace's repositories that has a task's work. It may
// have moved since, or have fetched the work from another machine.
func (s *Service) findRepository(ctx context.Context, task *coordv1.Task, env proc.Env) (repo, error) {
	work := task.GetWork()
	roots, _ := s.opts.Workspace.Repositories()
	var failure error
	for _, root := range append([]string{s.opts.Workspace.Root}, roots...) {
		r := openRepo(ctx, env, root)
		present, err := r.present(ctx, work.GetBase(), work.GetCommit())
		if present[work.GetBase()] && present[work.GetCommit()] {
			return r, nil
		}
		if root == work.GetRepository() {
			failure = err
		}
	}

	switch {
	case work.GetHost() != s.machine().GetHost():
		return repo{}, errcode.NotFound.Errorf("the work of task %s is on another machine, %s; run this there, or fetch "+
			"refs/coord/tasks/%s/commit from %s on it", shortID(task), work.GetHost(), task.GetId(), work.GetRepository())
	case failure != nil:
		return repo{}, failure
	}
	return repo{}, errcode.NotFound.Errorf(
		"no repository of this workspace has the work of task %s; it was commit %s in %s",
		shortID(task), work.GetCommit(), work.GetRepository())
}
