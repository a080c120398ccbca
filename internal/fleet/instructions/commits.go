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

// A version is the context of one commit.
type version struct {
	*snapshot.Bundle

	byID map[string]*coordv1.Resource
}

func scanVersion(ctx context.Context, contexts Contexts, repo change.Repo, commit string) (version, error) {
	bundle, err := contexts.ScanCommit(ctx, repo.Git, commit)
	if err != nil {
		return version{}, err
	}
	return version{Bundle: bundle, byID: snapshot.ByID(bundle.Rows)}, nil
}

// agrees reports whether two versions have a resource in the same state, or both lack it.
func (v version) agrees(other version, id string) bool {
	return snapshot.SameContent(v.byID[id], other.byID[id])
}

// differences returns the ids of the resources in which two versions differ, sorted.
func (v version) differences(other version) []string {
	ids := slices.Concat(slices.Collect(maps.Keys(v.byID)), slices.Collect(maps.Keys(other.byID)))
	ids = slices.DeleteFunc(ids, func(id string) bool { return v.agrees(other, id) })
	slices.Sort(ids)
	return slices.Compact(ids)
}

// anyAgrees reports whether one of the versions has a resource as v has it.
func (v version) anyAgrees(versions []version, id string) bool {
	return slices.ContainsFunc(versions, func(other version) bool { return v.agrees(other, id) })
}

// sharedVersions returns the contexts of the latest commits that a commit shares with a target. Work
// that has landed counts as shared. There are none if a shallow clone lacks them.
func sharedVersions(
	ctx context.Context, contexts Contexts, repo change.Repo, commit string, target change.Target,
) ([]version, error) {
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

	versions := make([]version, len(bases))
	for i, base := range bases {
		versions[i], err = scanVersion(ctx, contexts, repo, base)
		if err != nil {
			return nil, err
		}
	}
	return versions, nil
}

// findIncoming returns a row for each resource that has changed on a target, and that the commit head
// does not have. What was changed on the way to head is not among them, whether or not it has landed.
func findIncoming(
	ctx context.Context, contexts Contexts, repo change.Repo, head string, target change.Target,
) (snapshot.Bundle, error) {
	var incoming snapshot.Bundle
	tip, err := scanVersion(ctx, contexts, repo, target.Tip)
	if err != nil {
		return incoming, err
	}
	own, err := scanVersion(ctx, contexts, repo, head)
	if err != nil {
		return incoming, err
	}
	ids := tip.differences(own)
	if len(ids) == 0 {
		return incoming, nil
	}
	shared, err := sharedVersions(ctx, contexts, repo, head, target)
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
