//go:build e2e && linux

package editors

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/e2e/editors/model"
	"github.com/agentcoord/coord/internal/testenv"
)

// World is a user's machine: a home folder, a repository with one commit, and
// coord and the four editors on PATH, each pointed at the scripted model. The
// test's own process has that user's environment.
type World struct {
	Model *model.Model
	// Home is the home folder.
	Home string
	// Repo is the repository.
	Repo string
	// Bin is the folder of programs, which is first on PATH.
	Bin string
	// Dir is where commands and editors start; at first it is Repo.
	Dir string

	t     *testing.T
	panes int // how many were launched, which makes the names of their tmux sessions differ
}

// makeRoot makes the folders of a world, and links coord, the editors and the programs
// that they need into its bin folder. It runs outside the test's namespace.
func makeRoot(t *testing.T) (root string) {
	t.Helper()
	// The name is short, since the path of a socket in it is limited to about a hundred bytes.
	root, err := os.MkdirTemp("", "e2e") //nolint:usetesting // The path of t.TempDir is too long.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(root)) })
	for _, dir := range []string{"bin", "home", "repo", "tmp"} {
		must(t, os.Mkdir(filepath.Join(root, dir), 0o700))
	}

	link := func(name, target string) { must(t, os.Symlink(target, filepath.Join(root, "bin", name))) }
	link("coord", testenv.Binary(t))
	for _, name := range []string{"node", "rg", "git", "tmux"} {
		path, err := exec.LookPath(name)
		must(t, err)
		link(name, path)
	}

	// npm's packages call amd64 x64.
	arch := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	for _, d := range drivers {
		program := strings.Replace(d.program, "ARCH", arch, 1)
		path := filepath.Join(testenv.Root(), "e2e", "editors", "node_modules", program)
		if _, err := os.Stat(path); err != nil {
			t.Fatalf("%s is not installed; `make e2e` does that: %v", d.name, err)
		}
		link(d.name, path)
	}
	return root
}

// environment returns the whole environment of a test whose world is in root.
func environment(root string) []string {
	tmp := filepath.Join(root, "tmp")
	return []string{
		"HOME=" + filepath.Join(root, "home"),
		"PATH=" + filepath.Join(root, "bin") + ":/usr/bin:/bin",
		"TMPDIR=" + tmp,
		"TMUX_TMPDIR=" + tmp,
		"CLAUDE_CODE_TMPDIR=" + tmp,
		"USER=pat",
		"SHELL=/bin/bash",
		"TERM=xterm-256color",
		"LANG=C.UTF-8",
	}
}

// newWorld starts the model, creates the repository, and points each editor at the model.
// It runs inside the test's namespace.
func newWorld(t *testing.T, root string) *World {
	t.Helper()
	w := &World{
		Model: model.Start(t),
		Home:  filepath.Join(root, "home"),
		Repo:  filepath.Join(root, "repo"),
		Bin:   filepath.Join(root, "bin"),
		t:     t,
	}
	w.Dir = w.Repo

	w.Write(filepath.Join(w.Home, ".gitconfig"), "[user]\nname = Pat\nemail = pat@example.com\n")
	w.Exec("git", "init", "--quiet", "--initial-branch=main")
	w.Exec("git", "commit", "--quiet", "--allow-empty", "--message=Start")

	for _, d := range drivers {
		for name, value := range d.env {
			t.Setenv(name, strings.ReplaceAll(value, "MODEL_URL", w.Model.URL))
		}
		for path, text := range d.settings {
			w.Write(filepath.Join(w.Home, path), strings.ReplaceAll(text, "MODEL_URL", w.Model.URL))
		}
	}
	return w
}

// Write makes a file, at a path that is absolute or relative to Dir.
func (w *World) Write(path, text string) {
	w.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(w.Dir, path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		w.t.Error(err)
		return
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		w.t.Error(err)
	}
}

// Exec runs a program in Dir and returns its standard output. A failure fails
// the test but does not stop it, so a step of the model may call this too.
func (w *World) Exec(program string, args ...string) string {
	w.t.Helper()
	return w.ExecStatus(0, program, args...)
}

// ExecStatus is [World.Exec] for a program that is to exit with the given status.
func (w *World) ExecStatus(status int, program string, args ...string) string {
	w.t.Helper()
	// The test's own context would not do, as a clean-up calls this too.
	ctx, cancel := context.WithTimeout(context.Background(), model.Timeout)
	defer cancel()

	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = w.Dir
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second // A process that it left running may hold the pipes.
	err := cmd.Run()
	if cmd.ProcessState.ExitCode() != status {
		w.t.Errorf("%s %q: want status %d, got %v\n%s%s", program, args, status, err, &stdout, &stderr)
	}
	return stdout.String()
}

// Coord runs coord as the person would.
func (w *World) Coord(args ...string) string {
	w.t.Helper()
	return w.Exec("coord", args...)
}

// Init does all that a user does: `coord init`, then each editor's trust step.
func (w *World) Init(names ...string) {
	w.t.Helper()
	w.Coord("init", "--client", strings.Join(names, ","))
	for _, name := range names {
		w.Trust(name, w.Repo)
	}
}

// Trust answers yes to the questions that an editor asks in a new folder.
func (w *World) Trust(name, dir string) {
	w.t.Helper()
	w.driver(name).trust(w, dir)
}

// Run has an editor work through one prompt without a terminal, and returns
// what it printed. Flags are the editor's own. To run two at once, start one in
// a goroutine that the test waits for.
func (w *World) Run(name, prompt string, flags ...string) string {
	w.t.Helper()
	d := w.driver(name)
	return w.Exec(name, slices.Concat(d.headlessArgs, []string{prompt}, d.flags, flags)...)
}

// Command returns the command line that starts an editor's terminal interface.
func (w *World) Command(name string) []string {
	w.t.Helper()
	return append([]string{filepath.Join(w.Bin, name)}, w.driver(name).flags...)
}

// driver returns the driver of the named editor.
func (w *World) driver(name string) driver {
	w.t.Helper()
	i := slices.IndexFunc(drivers, func(d driver) bool { return d.name == name })
	if i < 0 {
		w.t.Fatalf("no driver for the editor %q", name)
	}
	return drivers[i]
}
