// Package durable changes files so that the change outlasts a power cut.
//
// A sync of a file covers its bytes and not its name. A file that is new or renamed is
// safe only once its folder has been synced too, and so is a new folder.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"
)

// syncsAtOnce is how many files are synced side by side. A file system commits those together.
const syncsAtOnce = 32

// WriteFile replaces a file in one step. One that exists keeps its mode.
func WriteFile(path string, data []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	if err := renameio.WriteFile(path, data, mode, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return Sync(dir)
}

// MkdirAll is [os.MkdirAll]. It syncs nothing if the folder exists.
func MkdirAll(dir string, mode fs.FileMode) error {
	var parents []string
	for path := dir; isMissing(path) && path != filepath.Dir(path); path = filepath.Dir(path) {
		parents = append(parents, filepath.Dir(path))
	}
	if err := os.MkdirAll(dir, mode); err != nil {
		return err
	}
	return Sync(parents...)
}

func isMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// SyncStdout syncs standard output if that is a file, and its folder where the system tells which that is.
func SyncStdout() error {
	if info, err := os.Stdout.Stat(); err != nil || !info.Mode().IsRegular() {
		return err
	}
	if err := os.Stdout.Sync(); err != nil {
		return err
	}
	if path, err := os.Readlink("/proc/self/fd/1"); err == nil {
		return Sync(filepath.Dir(path))
	}
	return nil
}

// SyncBelow syncs files with the folders that lead to them from top. Their names are relative to top.
func SyncBelow(top string, names ...string) error {
	var paths []string
	for _, name := range names {
		paths = append(paths, top)
		for ; name != filepath.Dir(name); name = filepath.Dir(name) {
			paths = append(paths, filepath.Join(top, name))
		}
	}
	return Sync(paths...)
}

// Sync syncs files and folders. It passes over those that are missing, unreadable or neither.
func Sync(paths ...string) error {
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	if len(paths) == 0 {
		return nil
	}

	var group errgroup.Group
	group.SetLimit(syncsAtOnce)
	for _, path := range paths[1:] {
		group.Go(func() error { return syncWith(handToDrive, path) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// On macOS only this call empties the drive's cache. It is slow, and once is enough.
	return syncWith((*os.File).Sync, paths[0])
}

func handToDrive(f *os.File) error { return os.NewSyscallError("fsync", syscall.Fsync(int(f.Fd()))) }

func syncWith(sync func(*os.File) error, path string) error {
	if info, err := os.Stat(path); err == nil && !info.IsDir() && !info.Mode().IsRegular() {
		return nil
	}
	f, err := os.Open(path)
	if err == nil {
		err = errors.Join(sync(f), f.Close())
	}
	// Some file systems cannot sync a folder, and say so in either of the last two ways.
	passedOver := []error{fs.ErrNotExist, fs.ErrPermission, syscall.ENOTDIR, syscall.ELOOP, errors.ErrUnsupported, syscall.EINVAL}
	if slices.ContainsFunc(passedOver, func(harmless error) bool { return errors.Is(err, harmless) }) {
		return nil
	}
	return err
}
