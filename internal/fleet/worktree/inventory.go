package worktree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// An inventory accounts for each file in a worktree. It goes by what is on disk, since git
// silently passes over some files. Its paths are relative to root, and that of a folder
// ends in a slash.
type inventory struct {
	env        proc.Env // says where installers keep their downloads
	root       string   // the top of the worktree
	modulesDir string   // holds the git folders of its submodules

	tracked       map[string]fs.FileInfo // the files that an index has, as they were when compared
	unique        []string               // what exists nowhere else, and has to be kept
	caches        []string               // the folders whose files a tool can all make again
	partialCaches []string               // the caches that also hold unique files
}

// addCheckout adds the checkout that g runs in, which is at prefix: the worktree itself,
// or a submodule. All that its index has must be in a commit.
func (inv *inventory) addCheckout(ctx context.Context, g git.Runner, prefix string) error {
	entries, err := g.Index(ctx)
	if err != nil {
		return err
	}
	index, trackedDirs := indexByPath(entries)

	var onDisk []git.IndexEntry
	err = walk(g.Dir(), func(name string, d fs.DirEntry) error {
		entry, inIndex := index[name]
		switch {
		case name == ".git":
			return inv.addTracked(prefix+name, d)
		case inIndex && hasContent(d):
			onDisk = append(onDisk, entry)
			return inv.addTracked(prefix+name, d)
		case hasContent(d):
			inv.unique = append(inv.unique, prefix+name)
		case !d.IsDir(): // A socket, a pipe or a device holds nothing.
		case entry.IsSubmodule() && exists(filepath.Join(g.Dir(), name, ".git")):
			return skipUnlessFailed(inv.addSubmodule(ctx, g, prefix+name))
		case !trackedDirs[name]:
			return skipUnlessFailed(inv.addUntrackedDir(prefix + name))
		case workspace.GitDirOf(filepath.Join(g.Dir(), name)) != "":
			return nestedRepositoryError(prefix + name)
		}
		return nil
	})
	if err != nil {
		return err
	}

	for chunk := range slices.Chunk(onDisk, git.PathsPerCommand) {
		differing, err := differingFiles(ctx, g, chunk)
		if err != nil {
			return err
		}
		for _, name := range differing {
			inv.unique = append(inv.unique, prefix+name)
		}
	}
	return nil
}

// indexByPath returns the entries by their paths, and the set of the folders above them.
func indexByPath(entries []git.IndexEntry) (byPath map[string]git.IndexEntry, dirs map[string]bool) {
	byPath = map[string]git.IndexEntry{}
	dirs = map[string]bool{}
	for _, e := range entries {
		byPath[e.Path] = e
		for dir := path.Dir(e.Path); dir != "." && !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return byPath, dirs
}

// skipUnlessFailed keeps a walk out of a folder that has been handled, or ends it with err.
func skipUnlessFailed(err error) error {
	if err != nil {
		return err
	}
	return fs.SkipDir
}

func nestedRepositoryError(name string) error {
	return fmt.Errorf("%s is a repository of its own", name)
}

func (inv *inventory) addTracked(name string, d fs.DirEntry) (err error) {
	inv.tracked[name], err = d.Info()
	return err
}

func (inv *inventory) addSubmodule(ctx context.Context, parent git.Runner, name string) error {
	checkout := filepath.Join(inv.root, name)
	gitDir := workspace.GitDirOf(checkout)
	if !isBelow(gitDir, inv.modulesDir) {
		return nestedRepositoryError(name)
	}

	g := parent.At(gitDir, checkout)
	changes, err := g.Run(ctx, "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty")
	if err != nil {
		return err
	}
	if changes != "" {
		return uncommittedError(name)
	}
	return inv.addCheckout(ctx, g, name+"/")
}

// addUntrackedDir adds a folder of which no commit has anything.
func (inv *inventory) addUntrackedDir(name string) error {
	if err := inv.checkMovable(name); err != nil {
		return err
	}
	files, err := classifyFiles(inv.env, filepath.Join(inv.root, name))
	switch {
	case err != nil:
		return err
	case len(files.unique) == 0 && files.isCache:
		inv.caches = append(inv.caches, name+"/")
	case len(files.unique) == 0: // It has only empty folders.
	case files.rebuildable == 0:
		inv.unique = append(inv.unique, name+"/")
	default:
		inv.partialCaches = append(inv.partialCaches, name+"/")
		for _, file := range files.unique {
			inv.unique = append(inv.unique, name+"/"+file)
		}
	}
	return nil
}

// checkMovable fails for a folder that holds a checkout whose git folder is elsewhere. Unlike
// a clone, that cannot be moved: git would lose track of it, and prune its index and commits.
func (inv *inventory) checkMovable(name string) error {
	folder := filepath.Join(inv.root, name)
	return walk(folder, func(inner string, d fs.DirEntry) error {
		if d.Name() != ".git" {
			return nil
		}
		checkout := path.Join(name, path.Dir(inner))
		gitDir := workspace.GitDirOf(filepath.Join(inv.root, checkout))
		if gitDir != "" && (!isBelow(gitDir, folder) || workspace.CommonDir(gitDir) != gitDir) {
			return nestedRepositoryError(checkout)
		}
		return skip(d)
	})
}

// checkUnchanged fails if a file has appeared or changed since the inventory was taken.
// The unique files must have been moved away by then.
func (inv *inventory) checkUnchanged() error {
	caches := slices.Concat(inv.caches, inv.partialCaches)
	slices.Sort(caches)

	return walk(inv.root, func(name string, d fs.DirEntry) error {
		if _, isCache := slices.BinarySearch(caches, name+"/"); isCache && d.IsDir() {
			return fs.SkipDir
		}
		if !hasContent(d) {
			return nil
		}
		before := inv.tracked[name]
		now, err := d.Info()
		if err != nil || before == nil || before.Size() != now.Size() || !before.ModTime().Equal(now.ModTime()) {
			return fmt.Errorf("a program is still writing to %s", name)
		}
		return nil
	})
}

// differingFiles returns the files that a checkout of their entries would not give back byte
// for byte, as when a filter strips a notebook's output or git wrongly takes a file as unchanged.
func differingFiles(ctx context.Context, g git.Runner, entries []git.IndexEntry) ([]string, error) {
	// Most files hash to the id of their entry. Links are left out, as hash-object would follow them.
	var regular, suspects []string
	wantID := map[string]string{}
	for _, e := range entries {
		if _, err := os.Readlink(filepath.Join(g.Dir(), e.Path)); err == nil {
			suspects = append(suspects, e.Path)
			continue
		}
		regular = append(regular, e.Path)
		wantID[e.Path] = e.ID
	}
	_, different, err := splitByHash(ctx, g, regular, wantID, "--no-filters")
	if err != nil {
		return nil, err
	}
	suspects = append(suspects, different...)
	if len(suspects) == 0 {
		return nil, nil
	}

	// The others are checked out again and compared. One that cannot be is missing, and so differs.
	scratch := scratchPath(g, "checkout")
	defer os.RemoveAll(scratch)
	_, _ = g.WithStdin(suspects, "\x00").Run(ctx, "checkout-index", "--force", "--prefix="+scratch+"/", "-z", "--stdin")
	return slices.DeleteFunc(suspects, func(name string) bool {
		return sameContent(filepath.Join(g.Dir(), name), filepath.Join(scratch, name))
	}), nil
}
