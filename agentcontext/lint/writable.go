package lint

// This file says where a repair may write.

import (
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/agentcoord/coord/internal/editors"
)

// mayEdit reports whether a row's file can be saved anew with no loss. That would part it from its
// other names if it had hard links, and a read-only file is one that its owner wants left alone.
func (l *linter) mayEdit(r *row) bool {
	info, err := os.Lstat(l.abs(r.Source))
	if err != nil || l.isLinked(r.Source) || l.settings.excludes(r.Source) {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Nlink == 1 && isWritable(info) && l.isWritableFolder(path.Dir(r.Source))
}

// mayCreate reports whether a place counts in a folder, and a file can be made there with no link or other file in the way.
func (l *linter) mayCreate(file string, p place, folder string) bool {
	if folder != "." && !p.Has(editors.Nested) || l.settings.excludes(file) || l.exists(file) || l.isLinked(file) {
		return false
	}
	firstNew := file
	for dir := path.Dir(file); dir != "." && !l.exists(dir); dir = path.Dir(dir) {
		firstNew = dir
	}
	return l.isWritableFolder(path.Dir(firstNew)) && !l.existsInAnyCase(firstNew)
}

func (c *checkout) isWritableFolder(dir string) bool {
	info, err := os.Lstat(c.abs(dir))
	return err == nil && info.IsDir() && isWritable(info)
}

// isWritable goes by the owner's permission, so that root gets the same repairs as any user.
func isWritable(info os.FileInfo) bool { return info.Mode().Perm()&0o200 != 0 }

// existsInAnyCase reports whether a folder has a name in some letter case. A clone on macOS or Windows
// can hold only one of two such files.
func (c *checkout) existsInAnyCase(file string) bool {
	entries, _ := os.ReadDir(c.abs(path.Dir(file))) // The write reports a folder that cannot be used.
	return slices.ContainsFunc(entries, func(e os.DirEntry) bool { return strings.EqualFold(e.Name(), path.Base(file)) })
}
