// Package workspace decides which workspace a folder belongs to and where that
// workspace keeps its state.
//
// A workspace is one bus, one daemon and a set of checkouts: by default a
// repository with its worktrees, and outside git the folder itself. Every hook
// and command resolves one, so this package reads git's files and never runs git.
//
// It also holds the lock that gives a workspace one daemon, starts that daemon, and
// turns the paths that users give into paths relative to a checkout.
package workspace

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"unicode/utf8"

	"github.com/agentcoord/coord/internal/host/durable"
	"github.com/agentcoord/coord/proto/errcode"
)

// Workspace is a workspace as seen from one folder. Its paths are absolute, and
// those of the repository hold no symbolic link.
type Workspace struct {
	// Name is unique under Home.
	Name string
	// Home is the folder with the state of all workspaces, which COORD_HOME can set.
	Home string
	// Root is the main checkout of the folder's repository.
	Root string
	// Checkout is the checkout that holds the folder.
	Checkout string
	// GitDir returns the git folder that all worktrees share. It is empty outside git.
	GitDir string
	// Moved is set if the repository was elsewhere when it was last recorded.
	Moved bool
}

// Resolve returns the workspace of dir, which defaults to COORD_WORKSPACE and
// then to the working folder. It creates nothing: see [Workspace.Create].
func Resolve(dir string) (*Workspace, error) {
	home, err := Home()
	if err != nil {
		return nil, err
	}
	return ResolveIn(home, cmp.Or(dir, os.Getenv("COORD_WORKSPACE"), "."))
}

// ResolveIn is [Resolve] with nothing taken from the environment.
func ResolveIn(home, dir string) (*Workspace, error) {
	dir, err := realFolder(dir)
	if err != nil {
		return nil, err
	}
	home, err = filepath.Abs(home)
	if err != nil {
		return nil, err
	}

	w := findRepository(dir)
	w.Home = home
	for _, path := range []string{w.Root, w.Checkout, w.Home} {
		if !utf8.ValidString(path) {
			return nil, errcode.Invalid.Errorf(
				"the path %q is not valid UTF-8, which coord's API needs; rename the folder", path)
		}
	}

	w.Name, w.Moved, err = w.lookUpName()
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Home returns the folder that holds all state. It ignores XDG_STATE_HOME:
// editors pass that to hooks but not to MCP servers, which would then find
// different daemons.
func Home() (string, error) {
	if home := os.Getenv("COORD_HOME"); home != "" {
		if !filepath.IsAbs(home) {
			return "", errcode.Invalid.Errorf(
				"COORD_HOME is %q; make it an absolute path, so that it means the same in every folder", home)
		}
		return filepath.Clean(home), nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errcode.Invalid.Errorf("cannot tell where to keep state: set HOME or COORD_HOME")
	}
	return filepath.Join(home, ".local", "state", "coord"), nil
}

// Dir returns the workspace's private state folder.
func (w *Workspace) Dir() string { return filepath.Join(w.Home, "workspaces", w.Name) }

// StorePath returns the path of the workspace's SQLite database.
func (w *Workspace) StorePath() string { return filepath.Join(w.Dir(), "coord.db") }

// LogPath returns the path of the daemon's log.
func (w *Workspace) LogPath() string { return filepath.Join(w.Dir(), "daemon.log") }

// maxSocketPath is how many bytes a socket address holds on macOS. Linux allows four more.
const maxSocketPath = 103

// Sockets lists where the daemon may listen, best first. It takes the first
// that works, and clients try them in the same order.
func (w *Workspace) Sockets() []string {
	dir := w.Dir()
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	fallback := filepath.Join("/tmp", "coord-"+strconv.Itoa(os.Getuid()), shortHash(dir)+".sock")
	preferred := filepath.Join(dir, "sock")
	if len(preferred) > maxSocketPath {
		return []string{fallback}
	}
	return []string{preferred, fallback}
}

// Create makes the state folder and records that the repository belongs here.
func (w *Workspace) Create() error {
	if err := durable.MkdirAll(w.Dir(), 0o700); err != nil {
		return fmt.Errorf("cannot make the state folder (COORD_HOME picks another place): %w", err)
	}
	return w.saveMember()
}

// realFolder returns the absolute path of a folder that exists, without symbolic links.
func realFolder(dir string) (string, error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", fmt.Errorf("cannot tell the working folder (was it deleted?): %w", err)
	}
	info, err := os.Stat(abs)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", errcode.NotFound.Errorf("workspace folder %s does not exist", abs)
	case err != nil:
		return "", fmt.Errorf("workspace folder: %w", err)
	case !info.IsDir():
		return "", errcode.Invalid.Errorf("workspace %s is not a folder", abs)
	}
	return filepath.EvalSymlinks(abs)
}

// shortHash returns 16 hexadecimal digits, for use in a file name.
func shortHash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:8])
}
