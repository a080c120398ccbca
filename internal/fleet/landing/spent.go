package landing

// This file removes the branch of a deleted agent once all of it has landed.

import (
	"context"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/git"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// keptBranches and the name of an agent's branch make the ref that has its tip, as it was last queued or removed.
const keptBranches = "refs/coord/branches/"

// fleetBranchesOf returns the names that the fleet gives to the branch of the first agent of a name.
func fleetBranchesOf(agent string) []string {
	agent = strings.ToLower(agent)
	return []string{"fleet/" + agent, "fleet-" + agent}
}

// removeSpentBranch removes the branch of the work that has just landed, if its agent is deleted and
// it has nothing else. If anything fails, the branch stays.
func (a *attempt) removeSpentBranch(ctx context.Context) {
	name := a.work.GetBranch()
	isFleets := slices.ContainsFunc(fleetBranchesOf(a.Author), func(first string) bool {
		return name == first || strings.HasPrefix(name, first+"-")
	})
	inUse := slices.ContainsFunc(a.opts.Members.All(), func(m fleet.Member) bool { return m.Branch == name })
	if !isFleets || inUse || a.work.GetTarget() != a.Onto {
		return
	}

	g := a.repo.Git
	tip := g.BranchTip(ctx, name)
	if tip == "" || !g.IsAncestor(ctx, tip, a.work.GetCommit()) {
		return
	}
	if dir, err := g.CheckoutOf(ctx, name); err != nil || dir != "" {
		return
	}
	ctx = context.WithoutCancel(ctx) // A git that is killed leaves its locks behind.
	if g.UpdateRefs(ctx, "coord: keep a landed branch", git.RefUpdate{Name: keptBranches + name, ID: tip}) == nil {
		_, _ = g.Run(ctx, "update-ref", "-d", "refs/heads/"+name, tip)
	}
}

// answerIfSpent says that nothing is left of an agent whose branch was removed, and reports whether there was one.
func (p *planner) answerIfSpent(ctx context.Context, agent string) bool {
	repositories, _ := p.opts.Workspace.Repositories()
	for _, repository := range repositories {
		repo, _ := p.open(ctx, p.env, repository) // Without git, it has no branch.
		for _, branch := range fleetBranchesOf(agent) {
			if repo.Git.ResolveCommit(ctx, keptBranches+branch) != "" {
				p.answerIfEmpty(record{Title: restTitle(agent), Author: agent, Rest: &coordv1.Work{}}, nil)
				return true
			}
		}
	}
	return false
}
