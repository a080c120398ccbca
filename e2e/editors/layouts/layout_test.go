//go:build e2e && linux

package layouts

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/agentcoord/coord/e2e/editors"
)

// Layout fills a world with files, as its seed decides.
//
// Its paths are relative to the world's root, which holds "home" and "repo". Any other path
// lies outside both, and the editor sees "etc" as /etc.
type Layout struct {
	// Dir is the folder in which the editor starts: "repo" or one below it.
	Dir string
	// Home is the home folder: "home", or "." after [Layout.PutHomeAboveRepo].
	Home string

	t        *testing.T
	world    *editors.World
	root     string
	checkout string // "repo", or a worktree
	random   *rand.Rand
	steps    []string // what was done, in words
	items    []item
}

// An Editor says how to make layouts for one editor.
type Editor struct {
	// Name is the one that coord and the world know it by.
	Name string
	// Package is the npm package that has its version.
	Package string
	// Flags are added to its command line.
	Flags []string
	// ReportsCommands says that its layouts have it add all its commands to the request.
	ReportsCommands bool
	// Seeds are those that run by default.
	Seeds []uint64
	// Generate fills a layout, and has the editor trust it.
	Generate func(*Layout)
}

// folders are those of the repository that get files.
var folders = []string{"repo", "repo/api", "repo/api/v1", "repo/web"}

func newLayout(t *testing.T, w *editors.World, seed uint64) *Layout {
	t.Helper()
	l := &Layout{
		Home:     "home",
		t:        t,
		checkout: "repo",
		world:    w,
		root:     filepath.Dir(w.Repo),
		random:   rand.New(rand.NewPCG(seed, seed)), //nolint:gosec // A seed must give the same layout again.
	}
	for _, dir := range folders {
		l.must(os.MkdirAll(l.Abs(dir), 0o700))
	}
	l.Dir = Pick(l, "repo", "repo", "repo/api", "repo/api/v1")
	w.Dir = l.Abs(l.Dir)
	l.note("start in %s", l.Dir)
	return l
}

// Chance is true so many times in a hundred.
func (l *Layout) Chance(percent int) bool { return l.random.IntN(100) < percent }

// Pick returns one of the choices.
func Pick[T any](l *Layout, choices ...T) T { return choices[l.random.IntN(len(choices))] }

// Some returns each of the choices with a chance.
func Some[T any](l *Layout, percent int, choices ...T) []T {
	var chosen []T
	for _, choice := range choices {
		if l.Chance(percent) {
			chosen = append(chosen, choice)
		}
	}
	return chosen
}

// Abs returns the absolute form of a path.
func (l *Layout) Abs(path string) string { return filepath.Join(l.root, path) }

// Exists reports whether a path is taken.
func (l *Layout) Exists(path string) bool {
	_, err := os.Lstat(l.Abs(path))
	return err == nil
}

// Write makes a file that has no marker.
func (l *Layout) Write(path, text string) {
	l.note("write %s: %q", path, text)
	l.world.Write(l.Abs(path), text)
}

// Set changes the value at a path of keys in a settings file, which need not exist.
func (l *Layout) Set(path string, value any, keys ...string) {
	text, err := json.Marshal(value)
	l.must(err)
	l.note("set %s: %s = %s", path, strings.Join(keys, "."), text)
	if filepath.Ext(path) == ".toml" {
		l.setInTOML(path, value, keys)
		return
	}
	var plain any // The editor of settings takes only the types that a decoder gives.
	l.must(json.Unmarshal(text, &plain))
	l.world.Set(filepath.Join("..", path), plain, keys...)
}

// setInTOML writes the whole file anew, since coord's editor of settings writes no list of tables.
func (l *Layout) setInTOML(path string, value any, keys []string) {
	text, _ := os.ReadFile(l.Abs(path)) // The file need not exist yet.
	document := object{}
	l.must(toml.Unmarshal(text, &document))
	table := document
	for _, key := range keys[:len(keys)-1] {
		inner, exists := table[key].(object)
		if !exists {
			inner = object{}
			table[key] = inner
		}
		table = inner
	}
	table[keys[len(keys)-1]] = value

	text, err := toml.Marshal(document)
	l.must(err)
	l.world.Write(l.Abs(path), string(text))
}

// Link makes path a relative link to target.
func (l *Layout) Link(path, target string) {
	l.note("link %s to %s", path, target)
	l.must(os.MkdirAll(filepath.Dir(l.Abs(path)), 0o700))
	dir, err := filepath.EvalSymlinks(filepath.Dir(l.Abs(path)))
	l.must(err)
	relative, err := filepath.Rel(dir, l.Abs(target))
	l.must(err)
	l.must(os.Symlink(relative, l.Abs(path)))
}

// Move renames a file or a folder.
func (l *Layout) Move(from, to string) {
	l.note("move %s to %s", from, to)
	l.must(os.MkdirAll(filepath.Dir(l.Abs(to)), 0o700))
	l.must(os.Rename(l.Abs(from), l.Abs(to)))
}

// PutHomeAboveRepo makes the world's root the home folder, which then holds the repository.
func (l *Layout) PutHomeAboveRepo() {
	entries, err := os.ReadDir(l.Abs(l.Home))
	l.must(err)
	for _, entry := range entries {
		l.must(os.Rename(filepath.Join(l.Abs(l.Home), entry.Name()), l.Abs(entry.Name())))
	}
	l.Home = "."
	l.Setenv("HOME", l.root)
}

// StartInWorktree makes an empty worktree of the repository at dir, and has the editor start there.
func (l *Layout) StartInWorktree(dir string) {
	l.note("start in a new worktree, %s", dir)
	l.world.Exec("git", "worktree", "add", "--quiet", l.Abs(dir))
	l.Dir = dir
	l.checkout = dir
	l.world.Repo = l.Abs(dir)
	l.world.Dir = l.Abs(dir)
}

// Setenv sets a variable for both the editor and coord.
func (l *Layout) Setenv(name, value string) {
	l.note("export %s=%s", name, value)
	l.t.Setenv(name, value)
}

// String returns the steps that made the layout. They are the same in any world.
func (l *Layout) String() string {
	text := strings.Join(l.steps, "\n")
	text = strings.ReplaceAll(text, l.world.Model.URL, "MODEL_URL")
	return strings.ReplaceAll(text, filepath.Base(l.root), "ROOT")
}

func (l *Layout) note(format string, args ...any) {
	l.steps = append(l.steps, fmt.Sprintf(format, args...))
}

func (l *Layout) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatalf("%v, after:\n%s", err, l)
	}
}
