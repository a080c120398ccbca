package workspace

import (
	"io/fs"
	"os"
	"path/filepath"
)

// RemoveAll is like [os.RemoveAll], but also removes read-only folders, such as those of Go's module cache.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) //nolint:gosec // A folder has to be entered. RemoveAll reports what stays.
		}
		return nil
	})
	return os.RemoveAll(dir)
}
