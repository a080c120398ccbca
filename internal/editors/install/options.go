package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/proc"
)

// Options say what to wire, and where.
type Options struct {
	// Editors are those that the user named. Left empty, they are those in use.
	Editors []*editors.Editor
	// Checkout is the root of the checkout at hand.
	Checkout string
	// Project picks the checkout's settings in place of the user's own.
	Project bool
	// Program is the absolute path of coord. See [Program].
	Program string
	// Flags go into the entry and the hooks, such as those of [HomeFlags].
	Flags []string
	// Tools are the tool sets of the entry. Left empty, it keeps those that it has.
	Tools []string
	// Variables are the names in the user's environment. An entry with the fleet's tools passes some of them on.
	Variables []string
	// Share names the servers to move into .coord.toml. With Undo, only they move back.
	Share []string
	// ReplaceAgentCoord puts coord in the place of agent-coord-mcp's entries.
	ReplaceAgentCoord bool
	// DryRun says that the plan will only be shown.
	DryRun bool
	// StateDir is coord's home, where it notes what Undo needs to know.
	StateDir string
	// Getenv reads the user's environment.
	Getenv func(string) string
}

// Program returns the path by which a user's own settings should run coord.
// It is absolute because an editor started from the desktop has another PATH,
// and is the one on PATH if that is this binary, since a package manager's link
// outlives an upgrade.
func Program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if onPath, err := exec.LookPath("coord"); err == nil && isSameFile(self, onPath) {
		return onPath, nil
	}
	return self, nil
}

func isSameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// HomeFlags returns the flags by which an editor's coord finds a state folder
// that is not the default one.
func HomeFlags(home string, getenv func(string) string) []string {
	if home == filepath.Join(getenv("HOME"), ".local", "state", "coord") {
		return nil
	}
	return []string{"--home", home}
}

func (o *Options) editorsInUse() []*editors.Editor {
	return slices.DeleteFunc(editors.All(), func(e *editors.Editor) bool { return !o.isInUse(e) })
}

// isInUse reports whether the editor is installed, or has settings here.
func (o *Options) isInUse(e *editors.Editor) bool {
	settings := []string{e.Dir.Resolve(o.Getenv), o.activePath(e.Servers, false)}
	if o.Project {
		settings = append(settings, o.activePath(e.Servers, true))
	}
	isInstalled := func(program string) bool { return proc.LookPath(o.Getenv("PATH"), program) != "" }
	return slices.ContainsFunc(settings, exists) || slices.ContainsFunc(e.Programs, isInstalled)
}

// activePath returns the file that counts at a location: the first that exists, or
// else the first. It returns "" if the editor has no such file in that scope.
func (o *Options) activePath(location editors.Location, project bool) string {
	paths := o.paths(location, project)
	if len(paths) == 0 {
		return ""
	}
	if i := slices.IndexFunc(paths, exists); i >= 0 {
		return paths[i]
	}
	return paths[0]
}

// paths returns the checkout's files at a location if project is set, and else the user's.
func (o *Options) paths(location editors.Location, project bool) []string {
	var paths []string
	if project {
		for _, path := range location.Project {
			paths = append(paths, filepath.Join(o.Checkout, path))
		}
		return paths
	}
	for _, path := range location.User {
		paths = append(paths, path.Resolve(o.Getenv))
	}
	return paths
}

// sharedPath returns the path of the checkout's .coord.toml.
func (o *Options) sharedPath() string { return filepath.Join(o.Checkout, ".coord.toml") }

// projectScope returns the checkout for a run with --project, and else "". An undo
// reverses only the moves of runs with the same scope.
func (o *Options) projectScope() string {
	if o.Project {
		return o.Checkout
	}
	return ""
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
