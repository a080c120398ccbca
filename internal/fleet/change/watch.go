package change

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agentcoord/coord/internal/host/dirwatch"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// A Branch names a branch of a repository.
type Branch struct {
	// Repository is the main checkout, or a bare repository.
	Repository string
	Name       string
}

// A Watcher reports that branches may have moved. It does not poll.
type Watcher struct {
	moved func(Branch)
	// wake has a token while due may have a branch.
	wake chan struct{}

	// filesMu guards files and closed. It is taken before mu.
	filesMu sync.Mutex
	// files is nil while nothing is watched, since a user may have only so many of them.
	files  *dirwatch.Watcher
	closed bool

	mu sync.Mutex
	// paths has the files and folders whose change may move each watched branch.
	paths map[Branch][]string
	// due has the branches that are yet to be reported.
	due map[Branch]bool
}

// NewWatcher returns a watcher that calls moved, which must not block, until ctx ends.
func NewWatcher(ctx context.Context, moved func(Branch)) (*Watcher, error) {
	w := &Watcher{moved: moved, wake: make(chan struct{}, 1), due: map[Branch]bool{}}
	go w.run(ctx)
	return w, nil
}

// Watch replaces the branches that are watched. It is safe for concurrent use. A branch need not
// exist. One that is new to the watcher is reported once, as it may have moved just before.
func (w *Watcher) Watch(branches []Branch) error {
	paths := make(map[Branch][]string, len(branches))
	for _, branch := range branches {
		if _, isRepeated := paths[branch]; !isRepeated {
			paths[branch] = refPaths(branch)
		}
	}

	w.mu.Lock()
	for branch := range paths {
		if _, isWatched := w.paths[branch]; !isWatched {
			w.markDue(branch)
		}
	}
	w.paths = paths
	w.mu.Unlock()
	return w.watchFiles()
}

// refPaths returns the places in which git may store a branch, and the folders that lead to them.
// Git makes and removes those folders as it needs them.
func refPaths(branch Branch) []string {
	gitDir := workspace.SharedGitDir(branch.Repository)
	if gitDir == "" || !filepath.IsLocal(branch.Name) {
		return nil
	}
	if workspace.UsesReftable(gitDir) {
		return []string{filepath.Join(gitDir, "reftable", "tables.list")}
	}

	paths := []string{filepath.Join(gitDir, "packed-refs")}
	path := filepath.Join(gitDir, "refs")
	for name := range strings.SplitSeq("heads/"+branch.Name, "/") {
		path = filepath.Join(path, name)
		paths = append(paths, path)
	}
	return paths
}

func (w *Watcher) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			w.close()
			return
		case <-w.wake:
		}

		due := w.takeDue()
		// A folder may have appeared. If it cannot be watched, the next call of Watch says so.
		_ = w.watchFiles()
		for _, branch := range due {
			w.moved(branch)
		}
	}
}

// pathChanged takes an empty path to mean that any may have changed.
func (w *Watcher) pathChanged(path string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	isChanged := func(watched string) bool { return strings.EqualFold(watched, path) }
	for branch, paths := range w.paths {
		if path == "" || slices.ContainsFunc(paths, isChanged) {
			w.markDue(branch)
		}
	}
}

// markDue needs mu.
func (w *Watcher) markDue(branch Branch) {
	w.due[branch] = true
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

func (w *Watcher) takeDue() []Branch {
	w.mu.Lock()
	defer w.mu.Unlock()
	var due []Branch
	for branch := range w.due {
		if _, isWatched := w.paths[branch]; isWatched {
			due = append(due, branch)
		}
	}
	clear(w.due)
	return due
}

// watchFiles watches those of the branches' folders that exist now.
func (w *Watcher) watchFiles() (err error) {
	w.filesMu.Lock()
	defer w.filesMu.Unlock()

	set := w.fileSet()
	if w.closed || len(set) == 0 {
		w.closeFiles()
		return nil
	}
	if w.files == nil {
		w.files, err = dirwatch.New(w.pathChanged)
		if err != nil {
			return err
		}
	}
	// A folder can appear in another one before the watch on that has begun.
	for {
		grew, err := w.files.Watch(set)
		if err != nil || !grew {
			return err
		}
	}
}

func (w *Watcher) fileSet() dirwatch.Set {
	w.mu.Lock()
	defer w.mu.Unlock()
	set := dirwatch.Set{}
	for _, paths := range w.paths {
		for _, path := range paths {
			set.Add(filepath.Dir(path), filepath.Base(path))
		}
	}
	return set
}

func (w *Watcher) close() {
	w.filesMu.Lock()
	defer w.filesMu.Unlock()
	w.closed = true
	w.closeFiles()
}

// closeFiles needs filesMu.
func (w *Watcher) closeFiles() {
	if w.files != nil {
		_ = w.files.Close() // Nothing is lost if this fails.
		w.files = nil
	}
}
