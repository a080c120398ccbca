package work

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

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
	find, name := s.changeOfTask, req.GetTaskId()
	if name == "" {
		find, name = s.changeOfAgent, req.GetAgent()
	}
	r, own, err := find(ctx, name, env)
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
	return resp, r.addPatch(ctx, resp, req.GetPaths())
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

// changeOfAgent returns all that a member has and its target lacks, whichever task it is for.
func (s *Service) changeOfAgent(ctx context.Context, name string, env proc.Env) (repo, span, error) {
	member, err := s.opts.Members.ByName(name)
	if err != nil {
		return repo{}, span{}, err
	}
	if member.Path == "" {
		return repo{}, span{}, errcode.Refused.Errorf("%s has no worktree yet; wait until it has started", member.Name)
	}
	h, err := s.lockMember(ctx, member, env)
	if err != nil {
		return repo{}, span{}, err
	}
	defer h.unlock()

	r := h.anyCheckout(ctx)
	tip, err := h.lookAtWorktree(ctx, r)
	if err != nil {
		return r, span{}, err
	}
	if tip == "" {
		return r, span{}, errcode.NotFound.Errorf("the worktree and the branch of %s are gone", member.Name)
	}
	target, err := h.memberTarget(ctx, r)
	if err != nil {
		return r, span{}, err
	}
	own, err := r.ownChange(ctx, tip, target, member.Base)
	return r, own, err
}

// changeOfTask returns a task's own change: as it stands if the task is being worked on here, and
// otherwise as it was recorded.
func (s *Service) changeOfTask(ctx context.Context, id string, env proc.Env) (repo, span, error) {
	resp, err := s.tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: id})
	if err != nil {
		return repo{}, span{}, err
	}
	task := resp.GetTask()
	if holderOf(task) != "" {
		rec, err := s.measureOpen(ctx, task, env)
		if err != nil {
			return repo{}, span{}, err
		}
		if rec != nil && !rec.Saved.isEmpty() {
			return openRepo(ctx, env, rec.Checkout), rec.Saved, nil
		}
	}
	if task.GetWork() == nil {
		return repo{}, span{}, nil
	}
	r, err := s.findRepository(ctx, task, env)
	return r, spanOf(task.GetWork()), err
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
	case h.line.Current != rec.TaskID && h.line.Current != "":
		return rec, nil
	}

	r := h.worktree(ctx)
	tip, err := h.lookAtWorktree(ctx, r)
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

// diffTree runs git diff-tree on a response's commits. It runs no program that the repository names.
func (r repo) diffTree(
	ctx context.Context, resp *coordv1.DiffWorkResponse, paths []string, flags ...string,
) ([]string, error) {
	args := []string{"diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color"}
	args = slices.Concat(args, flags, []string{resp.GetBase(), resp.GetCommit(), "--"}, paths)
	return r.Git.WithEnv("GIT_LITERAL_PATHSPECS=1").WithConfig("core.quotePath=false").Items(ctx, args...)
}

func (r repo) addStat(ctx context.Context, resp *coordv1.DiffWorkResponse, paths []string) error {
	items, err := r.diffTree(ctx, resp, paths, "--numstat", "-z")
	for len(items) > 0 {
		var file *coordv1.ChangedFile
		file, items = parseStat(items)
		if len(resp.GetFiles()) < maxFiles {
			resp.Files = append(resp.Files, file)
		} else {
			resp.MoreFiles++
		}
	}
	return err
}

// parseStat reads one file of --numstat. For a rename, its paths are the two items that follow.
func parseStat(items []string) (file *coordv1.ChangedFile, rest []string) {
	added, counts, _ := strings.Cut(items[0], "\t")
	removed, path, _ := strings.Cut(counts, "\t")
	rest = items[1:]

	file = &coordv1.ChangedFile{Binary: added == "-"}
	file.Added, _ = strconv.ParseInt(added, 10, 64)
	file.Removed, _ = strconv.ParseInt(removed, 10, 64)
	if path == "" && len(rest) >= 2 {
		file.OldPath = validText(rest[0])
		path = rest[1]
		rest = rest[2:]
	}
	file.Path = validText(path)
	return file, rest
}

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// addPatch has git write to a file, so that a huge patch is never in memory.
func (r repo) addPatch(ctx context.Context, resp *coordv1.DiffWorkResponse, paths []string) error {
	var patch []byte
	err := inScratchFolder(func(path string) error {
		if _, err := r.diffTree(ctx, resp, paths, "--patch", "--output="+path); err != nil {
			return err
		}
		file, err := os.Open(path) //nolint:gosec // It is in a scratch folder.
		if err != nil {
			return err
		}
		defer file.Close()
		patch, err = io.ReadAll(io.LimitReader(file, maxPatchBytes+1))
		return err
	})

	if len(patch) > maxPatchBytes {
		resp.Truncated = true
		patch = patch[:bytes.LastIndexByte(patch[:maxPatchBytes], '\n')+1]
	}
	resp.Patch = validText(string(patch))
	if !utf8.Valid(patch) {
		resp.ExactPatch = patch
	}
	return err
}
