package agentcontext

import (
	"context"
	"path/filepath"
	"sync"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/history"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/dirwatch"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Options configures [New].
type Options struct {
	// Checkouts lists the roots of the checkouts that exist now, the main one first.
	Checkouts func() []string
	// Home is the user's home folder, or empty if there is none.
	Home string
	// StateDir is where the service remembers the editors' variables. If it is empty, they are
	// forgotten when the service stops.
	StateDir string
	// Store keeps the added sources and the history.
	Store *store.Workspace
	Log   slog.Logger
}

// Service is a [coordv1.DRPCContextServiceServer]. It scans and watches a
// checkout from the first call that names it.
type Service struct {
	opts       Options
	history    *history.History
	newWatcher func(changed func(path string)) (*dirwatch.Watcher, error)

	managersCtx  context.Context //nolint:containedctx // A manager outlives the call that starts it.
	stopManagers context.CancelFunc
	running      sync.WaitGroup // the managers' goroutines

	commits      scan.Commits
	environments *environments

	mu        sync.Mutex
	providers []snapshot.Provider
	managers  map[string]*manager        // by root; nil once stopped
	incoming  map[string]snapshot.Bundle // by root
	onResync  func(ctx context.Context, checkout string)
}

var _ coordv1.DRPCContextServiceServer = (*Service)(nil)

// New returns a service, which the caller must [Service.Run].
func New(opts Options) *Service {
	if opts.Home != "" {
		opts.Home = resolveLinks(opts.Home)
	}
	s := &Service{
		opts:         opts,
		history:      history.New(opts.Store),
		newWatcher:   dirwatch.New,
		environments: loadEnvironments(opts.StateDir),
		managers:     map[string]*manager{},
		incoming:     map[string]snapshot.Bundle{},
		onResync:     func(context.Context, string) {},
	}
	s.managersCtx, s.stopManagers = context.WithCancel(context.Background())
	return s
}

// Run returns once ctx has ended and all watching has stopped.
func (s *Service) Run(ctx context.Context) error {
	<-ctx.Done()
	s.mu.Lock()
	s.managers = nil
	s.mu.Unlock()
	s.stopManagers()
	s.running.Wait()
	return nil
}

// AddProvider adds the rows of p to every snapshot.
func (s *Service) AddProvider(p snapshot.Provider) {
	s.mu.Lock()
	s.providers = append(s.providers, p)
	s.mu.Unlock()
	s.ProviderChanged("")
}

// ProviderChanged says that a provider's rows for a checkout, or for all if that is
// empty, have changed. It does not block, and any later call sees the new rows.
func (s *Service) ProviderChanged(checkout string) { s.schedule(checkout, askProviders) }

// schedule has work done for the checkout with that root, or for all if it is empty.
func (s *Service) schedule(checkout string, w work) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for root, m := range s.managers {
		if checkout == "" || checkout == root {
			m.schedule(w)
		}
	}
}

// managerFor returns the manager of the checkout that a request names, and starts it
// if this is the first such request.
func (s *Service) managerFor(checkout string) (*manager, error) {
	s.mu.Lock()
	m := s.managers[checkout]
	s.mu.Unlock()
	if m != nil {
		return m, nil
	}

	root, historyKey, err := s.locate(checkout)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.managers == nil {
		return nil, errcode.Unavailable.Errorf("the daemon is stopping")
	}
	if s.managers[root] == nil {
		m := newManager(s, root, historyKey)
		s.managers[root] = m
		s.running.Go(func() { m.run(s.managersCtx) })
	}
	return s.managers[root], nil
}

// mainHistoryKey stands for the main checkout in the history, which therefore
// follows a repository that is moved. Any other goes by its path.
const mainHistoryKey = "."

// locate returns the root of the innermost checkout that holds path, and its
// key in the history.
func (s *Service) locate(path string) (root, historyKey string, err error) {
	all := s.opts.Checkouts()
	if path == "" && len(all) > 0 {
		return all[0], mainHistoryKey, nil
	}
	path = resolveLinks(path)
	for _, c := range all {
		if scan.IsInside(c, path) && len(c) > len(root) {
			root = c
		}
	}
	switch root {
	case "":
		return "", "", errcode.NotFound.Errorf(
			"%s is not a checkout of this workspace; if it was moved, run `git worktree repair` in it", path)
	case all[0]:
		return root, mainHistoryKey, nil
	}
	return root, root, nil
}

// pruneHistory drops the history of the worktrees that no longer exist.
func (s *Service) pruneHistory(ctx context.Context) {
	keys := append(s.opts.Checkouts(), mainHistoryKey)
	if err := s.history.ForgetAllBut(ctx, keys); err != nil && ctx.Err() == nil {
		s.opts.Log.Warn(ctx, "cannot drop the context history of removed checkouts", slog.Error(err))
	}
}

// resolveLinks resolves the links in as much of an absolute path as exists.
func resolveLinks(path string) string {
	path = filepath.Clean(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(resolveLinks(dir), filepath.Base(path))
	}
	return path
}
