package settings

// This file finds out whether a change to a repository would alter how its work is checked.

import (
	"context"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
)

// IsChangedBy reports whether changes, which lead from one tree or commit to another, alter the
// table [land] or the fleet's set-up. A file that cannot be read or parsed counts as altered.
func (l Land) IsChangedBy(ctx context.Context, g git.Runner, from, to string, changes []git.PathChange) bool {
	paths := l.pathsInRepository()
	for _, c := range changes {
		// Some file systems take a name in another case for the same.
		isSettings := slices.ContainsFunc(paths, func(path string) bool { return strings.EqualFold(path, c.Path) })
		if !isSettings {
			continue
		}
		before, beforeErr := committedTables(ctx, g, from, c.Path)
		after, afterErr := committedTables(ctx, g, to, c.Path)
		if beforeErr != nil || afterErr != nil || !reflect.DeepEqual(before, after) {
			return true
		}
	}
	return false
}

// pathsInRepository returns the name of the settings file and, if that is a link, the path that it leads to.
func (l Land) pathsInRepository() []string {
	checkout, checkoutErr := filepath.EvalSymlinks(filepath.Dir(l.Source))
	file, fileErr := filepath.EvalSymlinks(l.Source)
	path, relErr := filepath.Rel(checkout, file)
	if checkoutErr != nil || fileErr != nil || relErr != nil {
		return []string{FileName}
	}
	return []string{FileName, filepath.ToSlash(path)}
}

func committedTables(ctx context.Context, g git.Runner, revision, path string) (landTables, error) {
	text, err := readCommitted(ctx, g, revision, path)
	if err != nil {
		return landTables{}, err
	}
	return decodeLandTables(text)
}
