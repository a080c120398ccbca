package agentcontext

import (
	"context"
	"fmt"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/git"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// ScanCommit returns the context that a checkout of a commit would bring. The commit is named by
// its full id. For a commit whose context is that of the one scanned before, the result is the same
// pointer, and costs one git process.
func (s *Service) ScanCommit(ctx context.Context, repo git.Runner, commit string) (*snapshot.Bundle, error) {
	return s.commits.Scan(ctx, repo, commit)
}

// snapshotOfCommit returns what the author of a landed commit had been told. If revision names no
// commit, the error is notInHistory.
func (c checkoutState) snapshotOfCommit(
	ctx context.Context, revision string, notInHistory error,
) (*coordv1.Snapshot, error) {
	repo := git.Repo{Root: c.root, Home: c.service.opts.Home}
	commit, hash := repo.Trailer(ctx, revision, snapshot.Trailer)
	switch {
	case commit == "" && errcode.Of(notInHistory) == errcode.Invalid:
		return nil, fmt.Errorf("%w. Nor is it a commit", notInHistory)
	case commit == "":
		return nil, notInHistory
	case !snapshot.IsHash(hash):
		return nil, errcode.NotFound.Errorf(
			"the commit %s names no context: `coord land` adds the trailer %s, and this one has none that holds a hash",
			snapshot.ShortHash(commit), snapshot.Trailer)
	}

	snap, err := c.snapshotInHistory(ctx, hash)
	if errcode.Of(err) == errcode.NotFound {
		return nil, errcode.NotFound.Errorf(
			"the commit %s was written in the context %s, which is not on this machine; ask where it was landed",
			snapshot.ShortHash(commit), snapshot.ShortHash(hash))
	}
	if err != nil {
		return nil, err
	}
	told := snapshot.WithoutResources(snap)
	told.Resources = snapshot.ApplyIncoming(snap.Resources)
	return told, nil
}
