package worktree

// This file keeps track of the files that were copied into a worktree.

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"github.com/agentcoord/coord/internal/host/workspace"
)

// includedFile is in a worktree's git folder, and holds its [copies].
const includedFile = "coord-included"

// copies are the files that were copied into a worktree.
type copies struct {
	// From is the checkout that they came from.
	From string
	// Stamps has each one's stamp when it was copied, by its relative path.
	Stamps map[string]stamp
}

// A stamp tells whether a file has changed. A copy starts with the stamp of its original.
type stamp struct {
	Size    int64
	ModTime int64  // in nanoseconds
	Link    string // for a link, its target and nothing else
}

// stampOf returns the zero stamp for a file that is not there.
func stampOf(file string) stamp {
	if target, err := os.Readlink(file); err == nil {
		return stamp{Link: target}
	}
	info, err := os.Lstat(file)
	if err != nil {
		return stamp{}
	}
	return stamp{Size: info.Size(), ModTime: info.ModTime().UnixNano()}
}

// readCopies returns none if their list is missing or damaged. They then count as the agent's own files.
func readCopies(gitDir string) copies {
	var c copies
	data, _ := os.ReadFile(filepath.Join(gitDir, includedFile))
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&c); err != nil || c.Stamps == nil {
		return copies{Stamps: map[string]stamp{}}
	}
	return c
}

func (c copies) write(gitDir string) error {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(c); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(gitDir, includedFile), data.Bytes(), 0o600, renameio.WithTempDir(gitDir))
}

// Copied returns those of a worktree's paths that were copied into it, because .worktreeinclude lists them.
func Copied(dir string, paths []string) []string {
	made := readCopies(workspace.GitDirOf(dir))
	var copied []string
	for _, path := range paths {
		if _, isCopy := made.Stamps[path]; isCopy {
			copied = append(copied, path)
		}
	}
	return copied
}

// dropCopies deletes the copied files that still equal their originals, so that they are not kept.
func (r *removal) dropCopies(context.Context) error {
	if !r.onDisk {
		return nil
	}
	root, err := os.OpenRoot(r.tree.Path)
	if err != nil {
		return err
	}
	defer root.Close()

	made := readCopies(r.gitDir)
	for name := range made.Stamps {
		isTracked := r.inventory.tracked[name] != nil
		if !isTracked && isSeparateCopy(filepath.Join(r.tree.Path, name), filepath.Join(made.From, name)) {
			_ = root.Remove(name) // If it stays, it is kept.
		}
	}
	r.inventory.unique = slices.DeleteFunc(r.inventory.unique, func(name string) bool {
		return isHollow(filepath.Join(r.tree.Path, name))
	})
	return nil
}

// isSeparateCopy reports whether original has the content of file, and does not merely lead to it by a link.
func isSeparateCopy(file, original string) bool {
	a, errA := os.Lstat(file)
	b, errB := os.Lstat(original)
	if errA != nil || errB != nil || os.SameFile(a, b) {
		return false
	}
	return hasContent(fs.FileInfoToDirEntry(a)) && a.Mode().Type() == b.Mode().Type() && sameContent(file, original)
}

// isHollow reports whether a path is gone, or is a folder with nothing but folders in it.
func isHollow(path string) bool {
	hollow := true
	_ = filepath.WalkDir(path, func(_ string, d fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) || (err == nil && d.IsDir()) {
			return nil
		}
		hollow = false
		return fs.SkipAll
	})
	return hollow
}
