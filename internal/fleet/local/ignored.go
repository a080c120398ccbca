package local

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// setAside moves the paths that git ignores out of a worktree that is about to go, and
// says where to. They can be notes, data or keys, which have no place on a branch.
// What a tool makes again is left to go with the worktree, and is named too.
func (f *Fleet) setAside(tree worktree, ignored []string) (said string, _ error) {
	to := filepath.Join(f.opts.Workspace.Home, "kept", f.opts.Workspace.Name, filepath.Base(tree.Path))
	to += unused(func(suffix string) bool { return exists(to + suffix) })
	var moved, caches []string
	for _, path := range ignored {
		from, dest := filepath.Join(tree.Path, path), filepath.Join(to, path)
		if isCache(from) {
			caches = append(caches, path)
			continue
		}
		err := os.MkdirAll(filepath.Dir(dest), 0o700)
		if err == nil {
			err = os.Rename(from, dest)
		}
		if err != nil {
			return said, err
		}
		moved = append(moved, path)
		said = fmt.Sprintf(" What git ignores (%s) is moved to %s.", firstFew(moved), to)
	}
	if len(caches) > 0 {
		said += fmt.Sprintf(" Caches (%s) are not kept.", firstFew(caches))
	}
	return said, nil
}

// isCache knows a tool's folder by its name, or by the file that marks it.
func isCache(dir string) bool {
	return slices.Contains([]string{"node_modules", "__pycache__"}, filepath.Base(dir)) ||
		exists(filepath.Join(dir, "CACHEDIR.TAG")) || exists(filepath.Join(dir, "pyvenv.cfg"))
}

func firstFew(paths []string) string {
	const few = 3
	text := strings.ToValidUTF8(strings.Join(paths[:min(len(paths), few)], ", "), "?")
	if len(paths) > few {
		text += fmt.Sprintf(" and %d more", len(paths)-few)
	}
	return text
}
