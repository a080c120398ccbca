package night

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// undoHalfCheckout takes back the files that a killed git had written, and leaves the person's own.
// It needs no lock on the index.
const undoHalfCheckout = `set -e
git clean --force -d --quiet -- . ':!` + deskFolder + `'
git ls-files -z --modified -- . ':!` + deskFolder + `' | git checkout-index --force -z --stdin
`

// A lock is one of git's lock files.
type lock struct {
	file fs.FileInfo
	// suspects are the processes of git that ran just after it was first seen. If it has a holder, that is one of them.
	suspects []process
}

// removeStaleLocks removes the lock files that killed gits have left, as git tells its users to.
func (p *person) removeStaleLocks(ctx context.Context) error {
	gitDir := filepath.Join(p.Machine.Dir, ".git")
	files := findLocks(gitDir)
	gits := p.find(anyGit)
	stillRuns := func(suspect process) bool {
		return slices.ContainsFunc(gits, func(git process) bool { return git.pid == suspect.pid })
	}

	earlier := p.locks
	p.locks = map[string]lock{}
	for path, file := range files {
		l, wasSeen := earlier[path]
		switch {
		case !wasSeen || !isSameFile(l.file, file):
			p.locks[path] = lock{file: file, suspects: gits}
		case slices.ContainsFunc(l.suspects, stillRuns):
			p.locks[path] = l
		default:
			if err := p.removeLock(ctx, path, file); err != nil {
				return err
			}
		}
	}
	return nil
}

// removeLock removes a lock whose holder has ended, unless that has released it just before.
func (p *person) removeLock(ctx context.Context, path string, file fs.FileInfo) error {
	if now, _ := os.Lstat(path); now == nil || !isSameFile(now, file) {
		return nil
	}
	p.note("the person removed a lock of git's", path)
	if path == filepath.Join(p.Machine.Dir, ".git", "index.lock") {
		if _, err := p.shell(ctx, undoHalfCheckout); err != nil {
			return err
		}
	}
	return os.RemoveAll(path)
}

// findLocks returns the lock files in a git folder, by their paths.
func findLocks(gitDir string) map[string]fs.FileInfo {
	files := map[string]fs.FileInfo{}
	// Files come and go during the walk, so it passes over errors.
	_ = filepath.WalkDir(gitDir, func(path string, _ fs.DirEntry, _ error) error {
		if path == filepath.Join(gitDir, "objects") {
			return fs.SkipDir
		}
		if !strings.HasSuffix(path, ".lock") {
			return nil
		}
		if file, err := os.Lstat(path); err == nil {
			files[path] = file
		}
		return nil
	})
	return files
}

func isSameFile(a, b fs.FileInfo) bool { return os.SameFile(a, b) && a.ModTime().Equal(b.ModTime()) }
