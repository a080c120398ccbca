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

// checkTarget fails if work cannot land on a branch.
func (p *planner) checkTarget(ctx context.Context, at change.Branch) error {
	if p.checked[at] {
		return nil
	}
	repo, err := p.open(ctx, p.env, at.Repository)
	if err != nil {
		return err
	}
	// A table that is not trusted may name another target.
	if _, err := settings.ReadLand(ctx, p.opts.Trust, at.Repository); err != nil {
		return err
	}
	if at.Name == "" {
		return errcode.Refused.Errorf("the work has no target, as %s is on no branch; name one with --onto", at.Repository)
	}

	// Most often the branch has a file of its own, which spares a run of git.
	alias, err := readSymbolicRef(filepath.Join(commonDirOf(at.Repository), "refs", "heads", at.Name))
	if err != nil || path.Clean("/"+at.Name) != "/"+at.Name {
		_, err = repo.Target(ctx, at.Name)
	}
	switch {
	case errcode.Of(err) == errcode.NotFound:
		return fmt.Errorf("%w; make it, or name another with --onto", err)
	case err != nil:
		return err
	case alias != "":
		return errcode.Refused.Errorf("%s is only another name for %s; land on that",
			at.Name, strings.TrimPrefix(alias, "refs/heads/"))
	}
	p.checked[at] = true
	return nil
}

// target reads a branch, and fails if work cannot land on it.
func (p *planner) target(ctx context.Context, at change.Branch) (change.Repo, change.Target, error) {
	if err := p.checkTarget(ctx, at); err != nil {
		return change.Repo{}, change.Target{}, err
	}
	repo, err := p.open(ctx, p.env, at.Repository)
	if err != nil {
		return repo, change.Target{}, err
	}
	t, err := repo.Target(ctx, at.Name)
	return repo, t, err
}

// landedAs returns the commit that holds a chain on a target, or "" if it has yet to land there.
func (p *planner) landedAs(ctx context.Context, c chain, at change.Branch) (string, error) {
	if c.carrier().GetLanded() == "" {
		return "", p.checkTarget(ctx, at)
	}
	repo, t, err := p.target(ctx, at)
	if err != nil {
		return "", err
	}
	return repo.FindLanded(ctx, t, c.carrier().GetId(), c.carrier().GetLanded())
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
