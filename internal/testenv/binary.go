package testenv

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"

	"github.com/agentcoord/coord/internal/host/proc"
)

// These are the working folder and the environment from before any test changed them.
// The build uses them, since a test that sets HOME would otherwise move Go's caches.
var (
	startDir, _ = os.Getwd()
	startEnv    = os.Environ()
)

// coverDir is where the binary writes its coverage counters. "make cover" sets it.
var coverDir = os.Getenv("COORD_TEST_COVERDIR")

// Binary returns the path of coord, built from this tree, with the race detector
// if the test has it. The packages of a test run share one build.
func Binary(tb testing.TB) string {
	tb.Helper()
	path, err := buildOnce()
	if err != nil {
		tb.Fatal(err)
	}
	return path
}

var buildOnce = sync.OnceValues(build)

// build compiles coord into .cache/test, and returns its path. Each package's tests are a
// process of their own, so a file lock makes them take turns.
func build() (string, error) {
	DependOnSources()
	kind, flags := buildFlags()
	dir := filepath.Join(Root(), ".cache", "test", kind)
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o750); err != nil {
		return "", err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	// Even a build with nothing to do reads all sources, so only the first package of a run asks.
	binary := filepath.Join(dir, "bin", "coord")
	builtFor := filepath.Join(dir, "run")
	run := runID()
	if last, _ := os.ReadFile(builtFor); run != "" && string(last) == run {
		return binary, nil
	}

	linked := filepath.Join(dir, "linked")
	args := slices.Concat([]string{"build", "-buildvcs=false", "-o", linked}, flags, []string{"./cmd/coord"})
	// The build is shared, so no one test may cancel it.
	cmd := exec.CommandContext(context.Background(), "go", args...)
	cmd.Dir = Root()
	cmd.Env = startEnv
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build coord: %w\n%s", err, out)
	}

	if err := copyIfChanged(linked, binary); err != nil {
		return "", err
	}
	return binary, os.WriteFile(builtFor, []byte(run), 0o600)
}

// runID identifies the "go test" that started this process. It is empty if something else did.
func runID() string {
	parent := proc.Find(os.Getppid())
	if parent.GetName() != "go" {
		return ""
	}
	return fmt.Sprint(parent.GetPid(), parent.GetStarted())
}

// buildFlags returns the kind of build that matches the running test, and its flags.
func buildFlags() (kind string, flags []string) {
	info, ok := debug.ReadBuildInfo()
	race := ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	switch {
	case race:
		return "race", []string{"-race", "-ldflags=-w"}
	case coverDir != "":
		setDir := "'github.com/agentcoord/coord/cmd/coord/internal/early.coverDir=" + coverDir + "'"
		return "cover", []string{"-cover", "-covermode=atomic", "-tags=cover", "-ldflags=-w -X " + setDir}
	default:
		return "plain", []string{"-ldflags=-w"}
	}
}

// copyIfChanged copies a binary unless the target is the same, which then keeps its
// modification time. The Go tool touches its output on every build, and a client
// replaces a daemon whose binary is older, so one test would stop the daemon of another.
func copyIfChanged(from, to string) error {
	fresh, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	if old, err := os.ReadFile(to); err == nil && bytes.Equal(old, fresh) {
		return nil
	}
	return renameio.WriteFile(to, fresh, 0o700, renameio.WithTempDir(filepath.Dir(to)))
}

// Root returns the top folder of the source tree.
func Root() string {
	dir := startDir
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// DependOnSources makes the test's cached result depend on the whole source tree, by
// reading every folder of it. "go test" notes what a test opens, and would otherwise
// reuse a result after the binary's code has changed.
func DependOnSources() {
	root := Root()
	_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() || path == root {
			return err
		}
		if strings.HasPrefix(d.Name(), ".") || d.Name() == "node_modules" {
			return filepath.SkipDir
		}
		return nil
	})
}
