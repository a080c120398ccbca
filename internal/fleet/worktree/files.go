package worktree

import (
	"bytes"
	"crypto/sha256"
	"hash"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/durable"
)

// walk visits everything below a folder, with its path relative to that. It follows no link.
func walk(folder string, visit func(name string, d fs.DirEntry) error) error {
	return filepath.WalkDir(folder, func(file string, d fs.DirEntry, err error) error {
		if err != nil || file == folder {
			return err
		}
		return visit(file[len(folder)+1:], d)
	})
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // The patterns are valid constants.
		return matched
	})
}

// skip is what a walk's function returns to pass over an entry, and everything below it.
func skip(d fs.DirEntry) error {
	if d.IsDir() {
		return fs.SkipDir
	}
	return nil
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// isRegular reports whether a path is a file, and not a link to one.
func isRegular(file string) bool {
	info, err := os.Lstat(file)
	return err == nil && info.Mode().IsRegular()
}

// isBelow reports whether a path, or the name of a ref, is inside folder.
func isBelow(file, folder string) bool { return strings.HasPrefix(file, folder+"/") }

// hasContent reports whether an entry is a file or a link, and not a folder, socket, pipe or device.
func hasContent(d fs.DirEntry) bool { return d.Type().IsRegular() || d.Type() == fs.ModeSymlink }

// hashFile returns the hash of a file, or nil if it cannot be read.
func hashFile(h hash.Hash, file string) []byte {
	f, err := os.Open(file)
	if err != nil {
		return nil
	}
	defer f.Close()
	if _, err := io.Copy(h, f); err != nil {
		return nil
	}
	return h.Sum(nil)
}

// sameContent reports whether two files have the same bytes, or two links the same target.
func sameContent(a, b string) bool {
	targetA, _ := os.Readlink(a)
	targetB, _ := os.Readlink(b)
	if targetA != "" || targetB != "" {
		return targetA == targetB
	}
	sum := hashFile(sha256.New(), a)
	return sum != nil && bytes.Equal(sum, hashFile(sha256.New(), b))
}

// copyFile makes the folders that it needs, and returns once the copy is on disk.
func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := durable.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	dest, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer dest.Close()

	if _, err := io.Copy(dest, source); err != nil {
		return err
	}
	if err := dest.Sync(); err != nil {
		return err
	}
	return dest.Close()
}

// moveFile moves a file or a folder, and makes the folders that it needs.
func moveFile(from, to string) error {
	if err := durable.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.Rename(from, to)
}
