package workspace

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/proto/errcode"
)

// maxNameLen is the length of the longest workspace name.
const maxNameLen = 64

// List returns the workspaces that have state under home, by name. Only Name and
// Home are set in each.
func List(home string) ([]*Workspace, error) {
	entries, err := os.ReadDir(filepath.Join(home, "workspaces"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list workspaces: %w", err)
	}
	var all []*Workspace
	for _, e := range entries {
		if e.IsDir() {
			all = append(all, &Workspace{Name: e.Name(), Home: home})
		}
	}
	return all, nil
}

// ByName returns the workspace of [List] that has this name.
func ByName(home, name string) (*Workspace, error) {
	all, err := List(home)
	if err != nil {
		return nil, err
	}
	known := make([]string, len(all))
	for i, w := range all {
		if strings.EqualFold(w.Name, name) {
			return w, nil
		}
		known[i] = w.Name
	}

	hint := cmp.Or(names.DidYouMean(name, known), "; see: coord workspaces")
	return nil, errcode.NotFound.Errorf("no workspace %q%s", name, hint)
}

// Repositories lists the roots that are stored for the workspace: those that
// exist, and those that were moved or deleted.
func (w *Workspace) Repositories() (present, missing []string) {
	// Neither is nil, so that JSON shows an empty list.
	present = []string{}
	missing = []string{}
	for _, m := range readMembers(w.Home) {
		if m.Workspace != w.Name {
			continue
		}
		if isFolder(m.Root) {
			present = append(present, m.Root)
		} else {
			missing = append(missing, m.Root)
		}
	}
	slices.Sort(present)
	slices.Sort(missing)
	return present, missing
}

// Join puts w's repository in the workspace called name, which is made if it is
// new, and returns that workspace. The former one keeps its state. Clients that
// are connected to its daemon move over once that daemon stops.
func (w *Workspace) Join(name string) (*Workspace, error) {
	if err := checkName(name); err != nil {
		return nil, err
	}
	joined := *w
	// The name is a folder's, and macOS does not tell letter cases apart.
	joined.Name = strings.ToLower(name)
	err := joined.Create()
	return &joined, err
}

// Forget deletes the workspace's state and settings. The caller holds the
// daemon's lock.
func (w *Workspace) Forget() error {
	present, missing := w.Repositories()
	for _, root := range slices.Concat(present, missing) {
		if err := os.Remove(memberPath(w.Home, root)); err != nil {
			return err
		}
	}
	return RemoveAll(w.Dir())
}

// checkName refuses a name that is not safe as that of a folder.
func checkName(name string) error {
	forbidden := func(r rune) bool { return !isAlphanumeric(r) && !strings.ContainsRune("._-", r) }
	switch {
	case len(name) > maxNameLen:
		return errcode.TooLarge.Errorf("a workspace name has at most %d characters", maxNameLen)
	case name == "" || !isAlphanumeric(rune(name[0])) || strings.ContainsFunc(name, forbidden):
		return errcode.Invalid.Errorf(
			"%q cannot name a workspace: start with a letter or digit, and use only those, '.', '_' and '-'", name)
	}
	return nil
}
