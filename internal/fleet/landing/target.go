package landing

// This file finds where work is, where it is to land, and whether it has.

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/workspace"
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

// target reads the branch of a lane, and fails if work cannot land on it.
func (p *planner) target(ctx context.Context, at lane) (change.Repo, change.Target, error) {
	repo, err := p.open(ctx, p.env, at.repository)
	if t, known := p.targets[at]; known || err != nil {
		return repo, t, err
	}
	// A table that is not trusted may name another target.
	if _, err := settings.ReadLand(ctx, p.opts.Trust, at.repository); err != nil {
		return repo, change.Target{}, err
	}
	if at.branch == "" {
		return repo, change.Target{}, errcode.Refused.Errorf(
			"the work has no target, as %s is on no branch; name one with --onto", at.repository)
	}

	t, err := repo.Target(ctx, at.branch)
	if errcode.Of(err) == errcode.NotFound {
		return repo, t, fmt.Errorf("%w; make it, or name another with --onto", err)
	}
	if err != nil {
		return repo, t, err
	}
	if branch := aliasedBranch(at.repository, t); branch != "" {
		return repo, t, errcode.Refused.Errorf("%s is only another name for %s; land on that", t.Branch, branch)
	}
	p.targets[at] = t
	return repo, t, nil
}

// aliasedBranch returns the branch that a target stands for, if it is a symbolic ref.
func aliasedBranch(repository string, t change.Target) string {
	gitDir := workspace.CommonDir(cmp.Or(workspace.GitDirOf(repository), repository))
	text, _ := os.ReadFile(filepath.Join(gitDir, t.Ref())) // A ref that is packed has no file, and is not symbolic.
	branch, isSymbolic := strings.CutPrefix(strings.TrimSpace(string(text)), "ref: refs/heads/")
	if !isSymbolic {
		return ""
	}
	return branch
}

// landedAs returns the commit that holds a chain on a target, or "" if it has yet to land there.
func (p *planner) landedAs(ctx context.Context, c chain, at lane) (string, error) {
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
