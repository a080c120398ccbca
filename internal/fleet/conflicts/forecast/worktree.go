package forecast

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
)

const (
	// maxFiles is the most uncommitted files that a checkout may have.
	maxFiles = 20_000
	// maxFileSize is the size above which the uncommitted content of a file is left out.
	maxFileSize = 50 << 20
)

// A worktree is a checkout, with what has been read of it.
type worktree struct {
	Checkout

	scratch *scratch
	// index holds only files that have been uncommitted. Git stores such a file again only if
	// it has changed on disk.
	index string

	// pending is what has yet to be read, and readAt the number of the update that last read anything.
	pending Change
	readAt  int

	// snapshot is nil if the checkout has not been read, and err then says why.
	snapshot *snapshot
	err      error
}

// A snapshot is a checkout's contents at one moment.
type snapshot struct {
	// parents are HEAD and, during a merge, the commits that are being merged.
	parents []string
	// files are those that differ from HEAD.
	files  map[string]entry
	commit string
}

func (s *snapshot) head() string { return s.parents[0] }

func newWorktree(s *scratch) *worktree {
	return &worktree{
		scratch: s,
		index:   filepath.Join(s.dir, rand.Text()),
		pending: Change{Everything: true},
		err:     errors.New("it has not been read yet"),
	}
}

// forget drops what has been read.
func (w *worktree) forget() {
	w.snapshot = nil
	// Neither file need exist. A git that was killed leaves the lock.
	_ = os.Remove(w.index)
	_ = os.Remove(w.index + ".lock")
}

// read brings the snapshot up to date with what is pending.
func (w *worktree) read(ctx context.Context) {
	ctx, cancel := withTimeout(ctx)
	defer cancel()
	w.snapshot, w.err = w.takeSnapshot(ctx, w.pending.Paths)
	w.pending = Change{}
	if w.err != nil {
		w.forget()
	}
}

// takeSnapshot returns the last snapshot with some paths read anew or, with no paths, all of them.
func (w *worktree) takeSnapshot(ctx context.Context, paths []string) (*snapshot, error) {
	if workspace.IsRebasing(w.Path) {
		return nil, errors.New("it is in the middle of a rebase")
	}
	repo, err := w.scratch.open(ctx, w.Env(ctx), w.Path)
	if err != nil {
		return nil, err
	}
	found, kept, err := w.findChanges(ctx, repo.Git, paths)
	if err != nil {
		return nil, err
	}
	if count := len(found.files) + len(kept); count > maxFiles {
		return nil, fmt.Errorf("it has %d uncommitted files, and the limit is %d; commit or ignore some", count, maxFiles)
	}
	files, err := w.storeFiles(ctx, repo.Git, found.files)
	if err != nil {
		return nil, err
	}
	maps.Copy(files, kept)

	next := &snapshot{parents: append([]string{found.head}, mergeHeads(w.Path)...), files: files}
	if last := w.snapshot; last != nil && slices.Equal(last.parents, next.parents) && maps.Equal(last.files, files) {
		return last, nil
	}
	w.countGrowth(files)
	next.commit, err = commitSnapshot(ctx, repo.Git, next)
	return next, err
}

// findChanges returns the status of paths, and the files of the last snapshot that lie elsewhere.
// It reads the whole checkout if that snapshot is of no use.
func (w *worktree) findChanges(ctx context.Context, g git.Runner, paths []string) (status, map[string]entry, error) {
	if len(paths) > 0 && w.snapshot != nil {
		found, err := readStatus(ctx, g, paths)
		if err == nil && found.head == w.snapshot.head() {
			kept := maps.Clone(w.snapshot.files)
			maps.DeleteFunc(kept, func(file string, _ entry) bool { return isWithin(file, paths) })
			return found, kept, nil
		}
	}
	found, err := readStatus(ctx, g, nil)
	return found, nil, err
}

// isWithin reports whether file is one of paths, or lies below one.
func isWithin(file string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		rest, ok := strings.CutPrefix(file, path)
		return ok && (rest == "" || rest[0] == '/')
	})
}

// storeFiles returns the entry that a commit would have for each file.
func (w *worktree) storeFiles(ctx context.Context, g git.Runner, files map[string]fileStatus) (map[string]entry, error) {
	entries := map[string]entry{}
	var unstaged, seeds []string
	for path, file := range files {
		switch {
		case !file.unstaged:
			entries[path] = file.indexed
		case w.sizeOf(path) <= maxFileSize:
			unstaged = append(unstaged, path)
			if file.indexed != (entry{}) && !w.hasStored(path) {
				// How git treats line endings and modes depends on what the index had before.
				seeds = append(seeds, file.indexed.mode+" "+file.indexed.id+"\t"+path)
			}
		}
	}

	stored, err := w.addToIndex(ctx, g, seeds, unstaged)
	for _, path := range unstaged {
		entries[path] = stored[path] // It is nothing if the file has just been deleted.
	}
	return entries, err
}

// addToIndex puts seeds and then the files at paths into the worktree's own index, and returns that.
func (w *worktree) addToIndex(ctx context.Context, g git.Runner, seeds, paths []string) (map[string]entry, error) {
	if len(paths) == 0 {
		return nil, nil //nolint:nilnil // It is an empty map.
	}
	// A split index would be written to the repository, and the others would make git pass over files.
	g = g.WithIndex(w.index).WithConfig(
		"core.splitIndex=false", "core.sparseCheckout=false", "core.ignoreStat=false", "core.untrackedCache=false")
	if len(seeds) > 0 {
		if _, err := g.WithStdin(seeds, "\x00").Run(ctx, "update-index", "-z", "--index-info"); err != nil {
			return nil, err
		}
	}
	_, err := g.WithStdin(paths, "\x00").Run(ctx, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	if err != nil {
		return nil, err
	}

	listed, err := g.Index(ctx)
	entries := make(map[string]entry, len(listed))
	for _, e := range listed {
		entries[e.Path] = newEntry(e.Mode, e.ID)
	}
	return entries, err
}

// hasStored reports whether the last snapshot has uncommitted content at path.
func (w *worktree) hasStored(path string) bool {
	return w.snapshot != nil && w.snapshot.files[path] != entry{}
}

// sizeOf returns 0 for a file that is not there.
func (w *worktree) sizeOf(path string) int64 {
	info, err := os.Lstat(filepath.Join(w.Path, path))
	if err != nil {
		return 0
	}
	return info.Size()
}

// countGrowth tells the scratch folder of the files that have changed since the last snapshot.
// The first does not count, since emptying the folder would only have it stored again.
func (w *worktree) countGrowth(files map[string]entry) {
	if w.snapshot == nil {
		return
	}
	for path, file := range files {
		if w.snapshot.files[path] != file {
			w.scratch.growth.Add(w.sizeOf(path))
		}
	}
}

// mergeHeads returns the commits that a checkout is in the middle of merging.
func mergeHeads(checkout string) []string {
	file := filepath.Join(workspace.GitDirOf(checkout), "MERGE_HEAD")
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	ids, _ := os.ReadFile(file) //nolint:gosec // It is git's own file, and is gone if the merge has just ended.
	return strings.Fields(string(ids))
}

// commitSnapshot returns a commit with the contents of s.
func commitSnapshot(ctx context.Context, g git.Runner, s *snapshot) (string, error) {
	if len(s.files) == 0 && len(s.parents) == 1 {
		return s.head(), nil
	}
	tree, err := editTree(ctx, g, s.head(), s.files)
	if err != nil {
		return "", err
	}
	return g.CommitTree(ctx, tree, "Take a snapshot", s.parents...)
}
