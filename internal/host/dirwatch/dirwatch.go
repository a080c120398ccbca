// Package dirwatch reports changes to chosen names in chosen folders. It never
// watches a tree, so its cost does not grow with a repository.
package dirwatch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/fsnotify/fsnotify"
)

// Set holds, for each folder, the names that matter in it in any letter case.
type Set map[string]map[string]bool

// anyName stands for every name in a folder. No file can be called that.
const anyName = "/"

// Add makes one name in dir matter.
func (s Set) Add(dir, name string) {
	if s[dir] == nil {
		s[dir] = map[string]bool{}
	}
	s[dir][strings.ToLower(name)] = true
}

// AddAll makes every name in dir matter.
func (s Set) AddAll(dir string) { s.Add(dir, anyName) }

// Has reports whether anything in dir matters.
func (s Set) Has(dir string) bool { return s[dir] != nil }

// Covers reports whether a change of path matters. That of a watched folder itself does.
func (s Set) Covers(path string) bool {
	names := s[filepath.Dir(path)]
	return names[anyName] || names[strings.ToLower(filepath.Base(path))] || s.Has(path)
}

// Watcher watches one [Set] at a time. Its methods are for one goroutine at a time.
type Watcher struct {
	notifier *fsnotify.Watcher
	set      atomic.Pointer[Set]
	// folders says which folder was at each path when its watch began.
	folders map[string]fs.FileInfo
	// done is closed when the goroutine that forwards events has ended.
	done chan struct{}
}

// New starts a watcher that calls changed with each path that changes, or with
// "" if changes were lost. Changed must not block.
func New(changed func(path string)) (*Watcher, error) {
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	w := &Watcher{notifier: notifier, done: make(chan struct{})}
	w.set.Store(&Set{})
	go w.forward(changed)
	return w, nil
}

// forward passes on the events that matter, until the notifier is closed.
func (w *Watcher) forward(changed func(path string)) {
	defer close(w.done)
	for {
		select {
		case event, ok := <-w.notifier.Events:
			if !ok {
				return
			}
			if w.set.Load().Covers(event.Name) {
				changed(event.Name)
			}
		case _, ok := <-w.notifier.Errors:
			if !ok {
				return
			}
			changed("")
		}
	}
}

// Watch switches to set, which must not change afterwards. It reports whether the set
// covers something new, where a change just before the call went unseen. After
// an error, the folders that could be watched still are.
func (w *Watcher) Watch(set Set) (grew bool, err error) {
	previous := *w.set.Swap(&set)
	watched := w.removeWatchesOutside(set)

	folders := make(map[string]fs.FileInfo, len(set))
	for dir, names := range set {
		info, statErr := os.Stat(dir)
		if statErr != nil {
			continue // The watch on its parent tells when it appears.
		}
		folders[dir] = info

		if watched[dir] && os.SameFile(info, w.folders[dir]) {
			grew = grew || hasNewName(names, previous[dir])
			continue
		}
		added, addErr := w.addWatch(dir)
		grew = grew || added
		if addErr != nil {
			err = addErr
		}
	}
	w.folders = folders
	return grew, err
}

// removeWatchesOutside stops watching the folders that set lacks, and returns those
// that are still watched.
func (w *Watcher) removeWatchesOutside(set Set) map[string]bool {
	kept := map[string]bool{}
	for _, dir := range w.notifier.WatchList() {
		if set.Has(dir) {
			kept[dir] = true
		} else {
			_ = w.notifier.Remove(dir) // The watch may have gone with its folder.
		}
	}
	return kept
}

// addWatch watches the folder that is at dir now, and reports whether it could. One that
// has gone or may not be read is no error.
func (w *Watcher) addWatch(dir string) (added bool, _ error) {
	_ = w.notifier.Remove(dir) // The old watch, if any, is on a folder that was moved away.

	err := w.notifier.Add(dir)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("watch %s: %w", dir, err)
	}
	return true, nil
}

func hasNewName(names, previous map[string]bool) bool {
	for name := range names {
		if !previous[name] {
			return true
		}
	}
	return false
}

// Close ends the watcher. There is no call to changed after it returns.
func (w *Watcher) Close() error {
	err := w.notifier.Close()
	<-w.done
	return err
}
