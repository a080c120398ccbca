package scan

import (
	"context"
	"slices"
	"sync"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// The limits of what [Commits] remembers. Past either, it forgets everything.
const (
	maxCachedCommits     = 1024
	maxCachedCommitBytes = 32 << 20
)

// Commits scans commits, and remembers the results. The zero value is ready for use.
type Commits struct {
	mu   sync.Mutex
	byID map[string]*commitScan
	// latest has, for each repository, the id of the commit that was last added to byID.
	latest map[string]string
	bytes  int
}

// A commitScan is the context of a commit, and of each commit that differs from it in no file that matters.
type commitScan struct {
	bundle *snapshot.Bundle
	trail  trail
}

// Scan returns the rows that a checkout of a commit would have in its workspace hash.
func (c *Commits) Scan(ctx context.Context, repo git.Runner, commit string) (*snapshot.Bundle, error) {
	if known := c.get(commit); known != nil {
		return known.bundle, nil
	}
	repository := workspace.RepositoryOf(repo.Dir())
	if same := c.findSame(ctx, repo, repository, commit); same != nil {
		c.put(repository, commit, same, 0)
		return same.bundle, nil
	}

	scanned, err := scanCommit(ctx, repo, commit)
	if err != nil {
		return nil, err
	}
	size := 0
	for _, content := range scanned.bundle.Contents {
		size += len(content)
	}
	c.put(repository, commit, scanned, size)
	return scanned.bundle, nil
}

// findSame returns the scan of the repository's latest commit if that holds for this one too.
func (c *Commits) findSame(ctx context.Context, repo git.Runner, repository, commit string) *commitScan {
	c.mu.Lock()
	latestID := c.latest[repository]
	latest := c.byID[latestID]
	c.mu.Unlock()
	if latest == nil {
		return nil
	}

	// This fails if git has dropped the other commit, and then a new scan will do.
	paths, err := repo.Items(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", latestID, commit, "--")
	if err != nil || slices.ContainsFunc(paths, latest.trail.matters) {
		return nil
	}
	return latest
}

func (c *Commits) get(commit string) *commitScan {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.byID[commit]
}

// put remembers a scan, which takes size more bytes of memory.
func (c *Commits) put(repository, commit string, scanned *commitScan, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byID == nil || len(c.byID) >= maxCachedCommits || c.bytes > maxCachedCommitBytes {
		c.byID = map[string]*commitScan{}
		c.latest = map[string]string{}
		c.bytes = 0
	}
	c.byID[commit] = scanned
	c.latest[repository] = commit
	c.bytes += size
}
