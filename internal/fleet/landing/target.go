package landing

// This file finds where work is, where it is to land, and whether it has.

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/settings"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// targetOf returns the branch that the request names, else the one that the entry with
// an id is queued for, else the work's own.
func (p *planner) targetOf(ctx context.Context, id, repository string, work *coordv1.Work) string {
	if p.onto != "" {
		return p.onto
	}
	p.mu.Lock()
	var queuedFor string
	if e := p.find(id); e != nil && !e.ended() {
		queuedFor = e.Onto
	}
	p.mu.Unlock()
	return cmp.Or(queuedFor, settings.TargetOf(ctx, p.opts.Trust, repository, work.GetTarget()))
}

// checkLane fails if work cannot land on a branch.
func (p *planner) checkLane(ctx context.Context, at lane) error {
	if p.checked[at] {
		return nil
	}
	repo, err := p.open(ctx, p.env, at.repository)
	if err != nil {
		return err
	}
	// A table that is not trusted may name another target.
	if _, err := settings.ReadLand(ctx, p.opts.Trust, at.repository); err != nil {
		return err
	}
	if at.branch == "" {
		return errcode.Refused.Errorf("the work has no target, as %s is on no branch; name one with --onto", at.repository)
	}

	// Most often the branch has a file of its own, which spares a run of git.
	alias, err := readSymbolicRef(filepath.Join(commonDirOf(at.repository), "refs", "heads", at.branch))
	if err != nil || path.Clean("/"+at.branch) != "/"+at.branch {
		_, err = repo.Target(ctx, at.branch)
	}
	switch {
	case errcode.Of(err) == errcode.NotFound:
		return fmt.Errorf("%w; make it, or name another with --onto", err)
	case err != nil:
		return err
	case alias != "":
		return errcode.Refused.Errorf("%s is only another name for %s; land on that",
			at.branch, strings.TrimPrefix(alias, "refs/heads/"))
	}
	p.checked[at] = true
	return nil
}

// target reads the branch of a lane, and fails if work cannot land on it.
func (p *planner) target(ctx context.Context, at lane) (change.Repo, change.Target, error) {
	if err := p.checkLane(ctx, at); err != nil {
		return change.Repo{}, change.Target{}, err
	}
	repo, err := p.open(ctx, p.env, at.repository)
	if err != nil {
		return repo, change.Target{}, err
	}
	t, err := repo.Target(ctx, at.branch)
	return repo, t, err
}

// landedAs returns the commit that holds a chain on a target, or "" if it has yet to land there.
func (p *planner) landedAs(ctx context.Context, c chain, at lane) (string, error) {
	if c.carrier().GetLanded() == "" {
		return "", p.checkLane(ctx, at)
	}
	repo, t, err := p.target(ctx, at)
	if err != nil {
		return "", err
	}
	return findLanded(ctx, repo, t, c.carrier())
}

// findLanded returns the commit on a target that a task has landed as, or "". The target may have been
// rebased since, or moved back.
func findLanded(ctx context.Context, repo change.Repo, t change.Target, task *coordv1.Task) (string, error) {
	landed := task.GetLanded()
	if landed == "" || repo.Git.IsAncestor(ctx, landed, t.Tip) {
		return landed, nil
	}
	return repo.Git.Run(ctx, "rev-list", "-1", "--basic-regexp", "--grep=^"+taskTrailer+task.GetId()+"$", t.Tip, "--")
}

// locate returns the repository of this workspace that has a task's commits.
func (p *planner) locate(ctx context.Context, task *coordv1.Task) (string, error) {
	work := task.GetWork()
	repositories, _ := p.opts.Workspace.Repositories()
	if p.isHere(work, repositories) {
		return work.GetRepository(), nil
	}

	// The repository may have been moved, or the machine renamed.
	for _, repository := range repositories {
		repo, err := p.open(ctx, p.env, repository)
		if err != nil {
			return "", err
		}
		for _, ref := range change.TaskRefs(task.GetId(), work.GetBase(), work.GetCommit()) {
			if ref.ID == work.GetCommit() && repo.Git.ResolveCommit(ctx, ref.Name) == ref.ID {
				return repository, nil
			}
		}
	}
	return "", errcode.Refused.Errorf("task %s %s", short(task.GetId()), whereItIs(work))
}

func (s *Service) isHere(work *coordv1.Work, repositories []string) bool {
	return work.GetHost() == s.person.GetHost() && slices.Contains(repositories, work.GetRepository())
}

func whereItIs(work *coordv1.Work) string {
	return fmt.Sprintf("has its commits on %s, in %s; run `coord land` there", work.GetHost(), work.GetRepository())
}
