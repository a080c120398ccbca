package landing

// This file finds the files in a checkout that a landing would overwrite. Git's own test is not
// enough: it overwrites ignored files, brings back deleted ones, and names only the first.

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
)

// filesInTheWay returns the uncommitted, staged, untracked and ignored files that changes touch, sorted.
func (co checkout) filesInTheWay(ctx context.Context, changes []git.PathChange) ([]string, error) {
	// New files whose names are free overwrite nothing, which spares git a read of the whole index.
	mayOverwrite := func(c git.PathChange) bool { return c.Status != "A" || len(co.occupants(c, nil)) > 0 }
	if !slices.ContainsFunc(changes, mayOverwrite) {
		return nil, nil
	}

	edited, err := co.editedFiles(ctx, changes)
	if err != nil {
		return nil, err
	}
	deleted := map[string]bool{}
	for _, c := range changes {
		if c.Status == "D" {
			deleted[c.Path] = true
		}
	}

	var files []string
	for _, c := range changes {
		staged, isEdited := edited[c.Path]
		switch {
		case isEdited && staged == c.Mode+" "+c.ID:
			// The index has the change already, as after a kill, and git leaves such a file alone.
		case isEdited:
			files = append(files, c.Path)
		case c.Status == "A", c.Status == "T" && co.isFolder(c.Path): // That is a submodule's.
			files = append(files, co.occupants(c, deleted)...)
		}
	}
	slices.Sort(files)
	return slices.Compact(files), nil
}

func (co checkout) isFolder(path string) bool {
	info, err := os.Lstat(filepath.Join(co.git.Dir(), path))
	return err == nil && info.IsDir()
}

// editedFiles returns the tracked files that differ from HEAD, with the mode and the id that the
// index has for each. It may leave out those that changes do not touch.
func (co checkout) editedFiles(ctx context.Context, changes []git.PathChange) (map[string]string, error) {
	args := []string{
		"status", "--porcelain=v2", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=all", "--",
	}
	if len(changes) <= git.PathsPerCommand {
		for _, c := range changes {
			args = append(args, c.Path)
		}
	}
	items, err := co.git.WithEnv("GIT_LITERAL_PATHSPECS=1").Items(ctx, args...)

	edited := map[string]string{}
	for _, item := range items {
		switch item[0] {
		case '1': // 1 XY sub modeHEAD modeIndex modeFile idHEAD idIndex path
			fields := strings.SplitN(item, " ", 9)
			edited[fields[8]] = fields[4] + " " + fields[7]
		case 'u': // It has a conflict, and its path comes after ten fields.
			edited[strings.SplitN(item, " ", 11)[10]] = ""
		}
	}
	return edited, err
}

// occupants returns the files that stand where a path is to be added: at it, below it, or in
// the place of a folder above it. Those that the landing deletes do not count.
func (co checkout) occupants(c git.PathChange, deleted map[string]bool) []string {
	parts := strings.Split(c.Path, "/")
	for i := range parts {
		path := strings.Join(parts[:i+1], "/")
		info, err := os.Lstat(filepath.Join(co.git.Dir(), path))
		switch {
		case err != nil:
			return nil
		case info.IsDir():
		case co.isDeleted(path, info, deleted):
			return nil
		default:
			return []string{path}
		}
	}

	var files []string
	collect := func(path string, e fs.DirEntry, err error) error {
		if (err != nil || !e.IsDir()) && !deleted[path] {
			files = append(files, path)
		}
		return nil
	}
	_ = fs.WalkDir(os.DirFS(co.git.Dir()), c.Path, collect) // It fails only if collect does.
	return files
}

// isDeleted reports whether the landing deletes the file at a path, perhaps under a name in
// another case, which some file systems take for the same.
func (co checkout) isDeleted(path string, info fs.FileInfo, deleted map[string]bool) bool {
	if deleted[path] {
		return true
	}
	for other := range deleted {
		if strings.EqualFold(other, path) {
			otherInfo, err := os.Lstat(filepath.Join(co.git.Dir(), other))
			return err == nil && os.SameFile(info, otherInfo)
		}
	}
	return false
}
