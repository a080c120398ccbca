package lockfile

import (
	"context"
	"path"
	"path/filepath"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/diff"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/git"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxGitLookups bounds the files whose pinned text is sought, at four git processes each.
const maxGitLookups = 50

// Verdict is how a checkout differs from its lock.
type Verdict struct {
	*coordv1.DiffSnapshotsResponse

	// Passes says that no change counts. The details of one that does not say why.
	Passes bool
}

// Check compares the checkout with its lock. The lock holds no text, so there
// is a patch for a file only if git still has the pinned state of it.
func Check(ctx context.Context, repo git.Repo) (Verdict, error) {
	pinned, err := read(filepath.Join(repo.Root, Name))
	if err != nil {
		return Verdict{}, err
	}
	current, result, err := scanRepo(ctx, repo)
	if err != nil {
		return Verdict{}, err
	}
	finder := &contentFinder{repo: repo, scanned: result, pinnedPaths: pathsByHash(pinned.Resources)}
	blob := func(hash string) ([]byte, bool) { return finder.find(ctx, hash) }
	changes := diff.Between(pinned.Resources, current.Resources, diff.Options{Blob: blob})

	return Verdict{
		Passes: newExplainer(repo.Root, pinned, result).explainAll(changes),
		DiffSnapshotsResponse: &coordv1.DiffSnapshotsResponse{
			From:    &coordv1.Snapshot{WorkspaceHash: pinned.WorkspaceHash},
			To:      &coordv1.Snapshot{WorkspaceHash: current.WorkspaceHash, Error: current.Error},
			Changes: changes,
			Summary: diff.Summary(changes),
		},
	}, nil
}

// contentFinder finds the content that has a hash, in the checkout or in git's history.
type contentFinder struct {
	repo        git.Repo
	scanned     *scan.Result
	pinnedPaths map[string]string // by hash
	gitLookups  int
}

func (f *contentFinder) find(ctx context.Context, hash string) ([]byte, bool) {
	if content, ok := f.scanned.Content(hash); ok {
		return content, true
	}
	path := f.pinnedPaths[hash]
	if path == "" || f.gitLookups >= maxGitLookups {
		return nil, false
	}
	f.gitLookups++
	for _, content := range f.repo.Committed(ctx, path, Name) {
		if snapshot.HashContent(content) == hash {
			return content, scan.IsStorable(path, content)
		}
	}
	return nil, false
}

// pathsByHash maps the content hash of each file in rows to its path in the checkout.
func pathsByHash(rows []*coordv1.Resource) map[string]string {
	paths := map[string]string{}
	for _, r := range rows {
		paths[r.ContentHash] = r.Source
		for _, f := range r.Files {
			paths[f.ContentHash] = path.Join(r.Source, f.Path)
		}
	}
	return paths
}
