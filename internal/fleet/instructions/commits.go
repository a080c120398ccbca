package instructions

// This file compares the contexts of commits.

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/host/git"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A commitContext is the context of one commit.
type commitContext struct {
	*snapshot.Bundle

	byID map[string]*coordv1.Resource
}

func scanContext(ctx context.Context, contexts Contexts, repo change.Repo, commit string) (commitContext, error) {
	bundle, err := contexts.ScanCommit(ctx, repo.Git, commit)
	if err != nil {
		return commitContext{}, err
	}
	return commitContext{Bundle: bundle, byID: snapshot.ByID(bundle.Rows)}, nil
}

// agrees reports whether two contexts have a resource in the same state, or both lack it.
func (v commitContext) agrees(other commitContext, id string) bool {
	return snapshot.SameContent(v.byID[id], other.byID[id])
}

// differences returns the ids of the resources in which two contexts differ, sorted.
func (v commitContext) differences(other commitContext) []string {
	ids := slices.Concat(slices.Collect(maps.Keys(v.byID)), slices.Collect(maps.Keys(other.byID)))
	ids = slices.DeleteFunc(ids, func(id string) bool { return v.agrees(other, id) })
	slices.Sort(ids)
	return slices.Compact(ids)
}

// anyAgrees reports whether one of the contexts has a resource as v has it.
func (v commitContext) anyAgrees(scanned []commitContext, id string) bool {
	return slices.ContainsFunc(scanned, func(other commitContext) bool { return v.agrees(other, id) })
}

// sharedContexts returns the contexts of the latest commits that a commit shares with a target. Work
// that has landed counts as shared. There are none if a shallow clone lacks them.
func sharedContexts(
	ctx context.Context, contexts Contexts, repo change.Repo, commit string, target change.Target,
) ([]commitContext, error) {
	args := []string{"merge-base", "--all", commit, target.Tip}
	if target.Landed != "" {
		args = append(args, target.Landed)
	}
	bases, err := repo.Git.Lines(ctx, args...)
	if failure, ok := errors.AsType[*git.Error](err); ok && failure.ExitCode == 1 {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}

	scanned := make([]commitContext, len(bases))
	for i, base := range bases {
		scanned[i], err = scanContext(ctx, contexts, repo, base)
		if err != nil {
			return nil, err
		}
	}
	return scanned, nil
}

// findIncoming returns a row for each resource that has changed on a target, and that the commit head
// does not have. What was changed on the way to head is not among them, whether or not it has landed.
func findIncoming(
	ctx context.Context, contexts Contexts, repo change.Repo, head string, target change.Target,
) (snapshot.Bundle, error) {
	var incoming snapshot.Bundle
	tip, err := scanContext(ctx, contexts, repo, target.Tip)
	if err != nil {
		return incoming, err
	}
	own, err := scanContext(ctx, contexts, repo, head)
	if err != nil {
		return incoming, err
	}
	ids := tip.differences(own)
	if len(ids) == 0 {
		return incoming, nil
	}
	shared, err := sharedContexts(ctx, contexts, repo, head, target)
	if err != nil {
		return incoming, err
	}

	before := own
	if len(shared) > 0 {
		before = shared[0]
	}
	for _, id := range ids {
		if !tip.anyAgrees(shared, id) {
			incoming.Rows = append(incoming.Rows, snapshot.IncomingRow(target.Branch, before.byID[id], tip.byID[id]))
		}
	}
	incoming.Contents = maps.Clone(before.Contents)
	maps.Copy(incoming.Contents, tip.Contents)
	return incoming, nil
}
