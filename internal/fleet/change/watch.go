package change

import "context"

// A Branch names a branch of a repository.
type Branch struct {
	// Repository is the main checkout, or a bare repository.
	Repository string
	Name       string
}

// A Watcher reports that branches may have moved. It does not poll.
type Watcher struct{}

// NewWatcher returns a watcher that calls moved, which must not block, until ctx ends.
func NewWatcher(ctx context.Context, moved func(Branch)) (*Watcher, error) { return &Watcher{}, nil } // SKELETON

// Watch replaces the branches that are watched.
func (w *Watcher) Watch(branches []Branch) error { return nil } // SKELETON
