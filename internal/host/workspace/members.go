package workspace

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/agentcoord/coord/internal/host/durable"
)

// member is the stored setting that puts one repository in a workspace. Each has
// a file of its own, named after Root, so that a look-up is one read and
// writers need no lock.
type member struct {
	Root      string `json:"root"`
	Workspace string `json:"workspace"`
	// Identity is the repository's [Workspace.Identity], by which it is found after a move.
	Identity string `json:"identity"`
}

func memberPath(home, root string) string {
	return filepath.Join(home, "repositories", shortHash(root)+".json")
}

func readMember(path string) (member, error) {
	var m member
	data, err := os.ReadFile(path)
	if err != nil {
		return m, err
	}
	if json.Unmarshal(data, &m) != nil || checkName(m.Workspace) != nil {
		return m, fmt.Errorf("%s is damaged; delete it, then pick the workspace with: coord workspaces join NAME", path)
	}
	return m, nil
}

// readMembers returns the settings of all repositories. It skips a damaged file, which
// is reported in the repository that it belongs to.
func readMembers(home string) []member {
	dir := filepath.Join(home, "repositories")
	entries, _ := os.ReadDir(dir) // It is absent until the first daemon starts.
	var members []member
	for _, e := range entries {
		if filepath.Ext(e.Name()) != ".json" {
			continue
		}
		if m, err := readMember(filepath.Join(dir, e.Name())); err == nil {
			members = append(members, m)
		}
	}
	return members
}

// lookUpName returns the name of the repository's workspace: the one stored for its
// path, else the one it had before it was moved, else a new one.
func (w *Workspace) lookUpName() (name string, moved bool, _ error) {
	m, err := readMember(memberPath(w.Home, w.Root))
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if !absent {
		return m.Workspace, false, err
	}
	if former, ok := w.memberBeforeMove(); ok {
		return former.Workspace, true, nil
	}
	suffix := shortHash(w.Root + w.Identity())[:8]
	return slug(filepath.Base(w.Root)) + "-" + suffix, false, nil
}

// memberBeforeMove finds the setting of this repository under a path that it has left.
func (w *Workspace) memberBeforeMove() (member, bool) {
	identity := w.Identity()
	if identity == "" {
		return member{}, false
	}
	for _, m := range readMembers(w.Home) {
		if m.Root == w.Root || m.Identity != identity {
			continue
		}
		// If the repository is still at that path, this one is a copy of it.
		if findRepository(m.Root).Identity() != identity {
			return m, true
		}
	}
	return member{}, false
}

// saveMember stores the repository's setting unless it is there already, and removes
// the one from before a move.
func (w *Workspace) saveMember() error {
	path := memberPath(w.Home, w.Root)
	want := member{Root: w.Root, Workspace: w.Name, Identity: w.Identity()}
	if have, err := readMember(path); err == nil && have == want {
		return nil
	}

	data, err := json.Marshal(want)
	if err != nil {
		return err
	}
	data = append(data, '\n')
	dir := filepath.Dir(path)
	if err := durable.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := durable.WriteFile(path, data, 0o600); err != nil {
		return fmt.Errorf("store the workspace setting: %w", err)
	}

	if former, ok := w.memberBeforeMove(); ok {
		return os.RemoveAll(memberPath(w.Home, former.Root))
	}
	return nil
}

// slug makes a short, valid workspace name of a folder's name.
func slug(folder string) string {
	const maxLen = 24
	words := strings.FieldsFunc(strings.ToLower(folder), func(r rune) bool { return !isAlphanumeric(r) })
	if len(words) == 0 {
		return "workspace"
	}
	name := strings.Join(words, "-")
	name = name[:min(len(name), maxLen)]
	return strings.TrimRight(name, "-")
}

func isAlphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
