package forecast

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
)

const (
	// maxGrowth is about how many bytes edits may add to a scratch folder before it is made anew.
	maxGrowth = 256 << 20
	// bytesPerMerge is a guess at the room that the trees and commits of one merge take.
	bytesPerMerge = 32 << 10
)

// A scratch is the folder that takes whatever git writes for the forecasts of one repository.
// Git reads the repository's objects through it, as an alternate.
type scratch struct {
	dir        string
	repository string
	// growth estimates the bytes that were written after each checkout's first snapshot.
	growth atomic.Int64

	mu      sync.Mutex
	created bool
}

func newScratch(parent, repository string) *scratch {
	return &scratch{dir: filepath.Join(parent, rand.Text()), repository: repository}
}

func (s *scratch) isFull() bool { return s.growth.Load() > maxGrowth }

func (s *scratch) remove() {
	_ = os.RemoveAll(s.dir) // What stays goes with the parent folder.
}

// open returns the repository as seen from dir, with a git that writes its objects to s.
func (s *scratch) open(ctx context.Context, env proc.Env, dir string) (change.Repo, error) {
	repo, err := change.Open(ctx, env, dir)
	if err != nil {
		return repo, err
	}
	repo.Git = repo.Git.WithEnv(
		"GIT_OBJECT_DIRECTORY="+filepath.Join(s.dir, "objects"),
		"GIT_LITERAL_PATHSPECS=1",
		// A partial clone would ask its remote for what it lacks.
		"GIT_NO_LAZY_FETCH=1",
		"GIT_ALLOW_PROTOCOL=none",
	).WithConfig(
		"core.fsync=none",
		// Git LFS keeps a copy of each file that it filters.
		"lfs.storage="+filepath.Join(s.dir, "lfs"),
	)
	return repo, s.create()
}

// openForMerges returns the repository as seen from its main checkout. So merges follow the
// person's attributes and merge drivers, and not those that an agent has written.
func (s *scratch) openForMerges(ctx context.Context, env proc.Env) (change.Repo, error) {
	repo, err := s.open(ctx, env, s.repository)
	// Some commands read the index without needing it, which is slow for a large one.
	repo.Git = repo.Git.WithIndex(filepath.Join(s.dir, "no-index"))
	return repo, err
}

// create makes the folder, unless it has done so before.
func (s *scratch) create() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.created {
		return nil
	}

	info := filepath.Join(s.dir, "objects", "info")
	if err := os.MkdirAll(info, 0o700); err != nil {
		return fmt.Errorf("make a scratch folder: %w", err)
	}
	alternates := filepath.Join(workspace.SharedGitDir(s.repository), "objects") + "\n"
	if err := os.WriteFile(filepath.Join(info, "alternates"), []byte(alternates), 0o600); err != nil {
		return fmt.Errorf("make a scratch folder: %w", err)
	}
	s.created = true
	return nil
}
