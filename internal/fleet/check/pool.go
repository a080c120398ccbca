package check

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/agentcoord/coord/internal/host/workspace"
)

// keepUnused is how long a scratch worktree that no check uses stays on disk.
const keepUnused = 7 * 24 * time.Hour

// A pool lends out the scratch worktrees in one folder. Each repository has a few of its own.
type pool struct {
	dir string

	mu sync.Mutex
	// taken has the names of the folders that are in use.
	taken map[string]bool
	// waiters are in the order in which they came.
	waiters []*waiter
}

// A waiter wants any one of the folders with these names.
type waiter struct {
	names   []string
	granted chan string
}

func newPool(dir string) *pool { return &pool{dir: dir, taken: map[string]bool{}} }

// take waits until one of a repository's first limit worktrees is free. It prefers the first, so
// that there are more only if checks have run at the same time.
func (p *pool) take(ctx context.Context, repository string, limit int) (*scratch, error) {
	gitDir := workspace.SharedGitDir(repository)
	if gitDir == "" {
		return nil, fmt.Errorf("%s is not a git repository", repository)
	}
	dir, err := p.makeDir()
	if err != nil {
		return nil, err
	}

	w := &waiter{granted: make(chan string, 1)}
	id := sha256.Sum256([]byte(gitDir))
	for n := range limit {
		w.names = append(w.names, fmt.Sprintf("%x-%d", id[:6], n+1))
	}
	p.enqueue(w)

	select {
	case name := <-w.granted:
		return &scratch{dir: filepath.Join(dir, name), repository: repository, sharedGitDir: gitDir}, nil
	case <-ctx.Done():
		p.withdraw(w)
		return nil, ctx.Err()
	}
}

// makeDir returns the pool's folder without symbolic links, as programs that run in it see it.
func (p *pool) makeDir() (string, error) {
	if err := os.MkdirAll(p.dir, 0o700); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(p.dir)
}

func (p *pool) giveBack(s *scratch) { p.release(filepath.Base(s.dir)) }

func (p *pool) enqueue(w *waiter) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.waiters = append(p.waiters, w)
	p.grant()
}

// withdraw ends a wait, and passes on a folder that was granted in the meantime.
func (p *pool) withdraw(w *waiter) {
	p.mu.Lock()
	p.waiters = slices.DeleteFunc(p.waiters, func(other *waiter) bool { return other == w })
	p.mu.Unlock()

	select {
	case name := <-w.granted:
		p.release(name)
	default:
	}
}

func (p *pool) release(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.taken, name)
	p.grant()
}

// grant gives free folders to the waiters. It needs mu.
func (p *pool) grant() {
	var waiting []*waiter
	for _, w := range p.waiters {
		free := slices.IndexFunc(w.names, func(name string) bool { return !p.taken[name] })
		if free < 0 {
			waiting = append(waiting, w)
			continue
		}
		p.taken[w.names[free]] = true
		w.granted <- w.names[free]
	}
	p.waiters = waiting
}

// tryTake takes a folder if it is free.
func (p *pool) tryTake(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	isFree := !p.taken[name]
	p.taken[name] = true
	return isFree
}

// removeUnused removes the worktrees that no check has used for [keepUnused].
func (p *pool) removeUnused() {
	entries, _ := os.ReadDir(p.dir) // It is absent until the first check.
	for _, entry := range entries {
		s := &scratch{dir: filepath.Join(p.dir, entry.Name())}
		if time.Since(s.lastUsed()) > keepUnused && p.tryTake(entry.Name()) {
			_ = workspace.RemoveAll(s.dir) // The next check tries again.
			p.giveBack(s)
		}
	}
}
