package scan

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/text/glob"
)

// nowhere stands for a home folder that there is none of. No file can be below it.
const nowhere = "/dev/null"

// sight says which files an editor's settings are read from.
type sight int

const (
	allFiles        sight = iota
	repositoryFiles       // those that come with the checkout
	ownFiles              // all the others
)

// settings implements [editors.Settings] for one start.
type settings struct {
	scanner *scanner
	start   loadrules.Start
	sight   sight
}

// settingsOf returns all the settings of a start that the scan may see.
func (s *scanner) settingsOf(start loadrules.Start) settings {
	if s.OnlyCheckout {
		return settings{scanner: s, start: start, sight: repositoryFiles}
	}
	return settings{scanner: s, start: start, sight: allFiles}
}

// setup returns what the settings change in the editor's rules.
func (s settings) setup() editors.Setup {
	configure := s.start.Editor.Context.Configure
	if configure == nil {
		return editors.Setup{}
	}
	setup := configure(s)
	if len(setup.Places) > editors.MaxPlaces {
		s.scanner.warn(fmt.Sprintf("the settings of %s name more than %d places, which is the limit; the rest are left out",
			s.start.Editor.Title, editors.MaxPlaces))
		setup.Places = setup.Places[:editors.MaxPlaces]
	}
	return setup
}

func (s settings) Checkout() string { return s.scanner.Checkout }

func (s settings) MainCheckout() string {
	if s.sight == repositoryFiles {
		return s.Checkout()
	}
	return s.scanner.search.mainCheckout
}

func (s settings) Folders() []string {
	var folders []string
	for dir := s.start.Dir; dir != "."; dir = filepath.Dir(dir) {
		folders = append(folders, filepath.Join(s.Checkout(), dir))
	}
	folders = append(folders, s.Checkout())
	slices.Reverse(folders)
	return folders
}

func (s settings) LaunchDir() string { return filepath.Join(s.Checkout(), s.start.Dir) }

func (s settings) Getenv(name string) string { return s.start.Environment.Get(name) }

func (s settings) Abs(path string) string {
	if moved, _ := s.start.Environment.Moved(s.start.Editor, path); moved != "" {
		path = moved
	}
	if path == "~" || strings.HasPrefix(path, "~/") {
		return filepath.Join(s.home(), path[1:])
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(s.LaunchDir(), path)
}

func (s settings) Target(path string) string {
	if n, ok := s.find(path); ok {
		return n.real
	}
	return s.Abs(path)
}

func (s settings) home() string {
	if s.scanner.Home == "" || s.sight == repositoryFiles {
		return nowhere
	}
	return s.scanner.Home
}

func (s settings) Read(path string, keys ...string) editors.Value {
	if n, ok := s.find(path); ok {
		return s.scanner.readSettings(n, keys).value
	}
	return editors.Value{}
}

func (s settings) KeysInOrder(path string, keys ...string) []string {
	if sorted := s.Read(path).Get(keys...).Keys(); len(sorted) < 2 {
		return sorted
	}
	return mcpconfig.KeysInOrder(s.Text(path), keys)
}

func (s settings) Text(path string) string {
	if n, ok := s.find(path); ok {
		return readSmallText(n.real)
	}
	return ""
}

func (s settings) List(dir string) []string {
	n, ok := s.find(dir)
	if !ok || !n.isDir {
		return nil
	}
	s.scanner.Watch.AddAll(n.real)
	var names []string
	for _, e := range s.scanner.list(n).entries {
		names = append(names, e.Name())
	}
	return names
}

func (s settings) Exists(path string) bool {
	if filepath.Base(path) == ".git" { // A scan never enters it, but editors find a project's root by it.
		dir, ok := s.find(filepath.Dir(path))
		return ok && exists(filepath.Join(dir.real, ".git"))
	}
	_, ok := s.find(path)
	return ok
}

func (s settings) FoldersWith(name string) []string {
	return s.scanner.foldersHolding(glob.Escape(name))
}

// find returns what is at a path, if that is in sight.
func (s settings) find(path string) (node, bool) {
	path = s.Abs(path)
	inCheckout := IsInside(s.Checkout(), path)
	if IsInside(nowhere, path) || s.sight == repositoryFiles && !inCheckout {
		return node{}, false
	}
	n, ok := s.scanner.settingsAt(path)
	switch s.sight {
	case repositoryFiles:
		return n, ok && !n.ignored && n.root == s.Checkout()
	case ownFiles:
		return n, ok && (n.isDir || s.scanner.isUsersFile(n))
	default:
		return n, ok
	}
}
