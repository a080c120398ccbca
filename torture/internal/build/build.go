// Package build makes the binaries of a torture run. What a run needs inside coord
// is laid over the sources with "go build -overlay", so no release has any of it.
package build

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/internal/testenv"
)

// An Edit replaces a text that occurs exactly once in a file.
type Edit struct{ File, Old, New string }

// apply returns the edited text of the file, and leaves the file as it is.
func (e Edit) apply() (string, error) {
	source, err := os.ReadFile(e.File)
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), e.Old); n != 1 {
		return "", fmt.Errorf("%s holds %q %d times, not once; update the edit in torture/internal/build",
			e.File, e.Old, n)
	}
	return strings.Replace(string(source), e.Old, e.New, 1), nil
}

// Coord builds dir/coord with the edits, with a wall clock that can be moved, and
// with a signal handler that reports the number of goroutines. The working folder
// must be the top of the source tree.
func Coord(ctx context.Context, dir string, edits ...Edit) error {
	overlay, err := writeOverlay(ctx, dir, edits)
	if err != nil {
		return err
	}
	return compile(ctx, dir, "-overlay", overlay, "./cmd/coord")
}

// writeOverlay writes the edited files to dir, with the JSON file that tells the
// go command where they belong. It returns the path of that file.
func writeOverlay(ctx context.Context, dir string, edits []Edit) (string, error) {
	timeDir, err := timePackage(ctx)
	if err != nil {
		return "", err
	}
	replace := map[string]string{
		filepath.Join(timeDir, "torture.go"): "torture/internal/build/_overlay/clock.go",
		"cmd/coord/torture.go":               "torture/internal/build/_overlay/goroutines.go",
	}
	clock := Edit{
		File: filepath.Join(timeDir, "time.go"),
		Old:  "sec, nsec, mono := runtimeNow()",
		New:  "sec, nsec, mono := skewedNow()",
	}

	for i, edit := range append([]Edit{clock}, edits...) {
		source, err := edit.apply()
		if err != nil {
			return "", err
		}
		edited := filepath.Join(dir, fmt.Sprint("edit-", i))
		if err := os.WriteFile(edited, []byte(source), 0o600); err != nil {
			return "", err
		}
		replace[edit.File] = edited
	}

	text, err := json.Marshal(struct{ Replace map[string]string }{replace})
	if err != nil {
		return "", err
	}
	overlay := filepath.Join(dir, "overlay.json")
	if err := os.WriteFile(overlay, text, 0o600); err != nil {
		return "", err
	}
	return overlay, nil
}

// timePackage returns the folder of the standard library's package time.
func timePackage(ctx context.Context) (string, error) {
	out, err := testenv.Output(exec.CommandContext(ctx, "go", "env", "GOROOT", "GOMODCACHE"))
	if err != nil {
		return "", err
	}
	root, cache, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	if strings.HasPrefix(root, cache+string(filepath.Separator)) {
		return "", fmt.Errorf("the Go in %s was downloaded into the module cache, where no file can be overlaid; "+
			"install the version that go.mod names, and put it on PATH", root)
	}
	return filepath.Join(root, "src", "time"), nil
}

// Server builds dir/mockserver, the MCP server that the agents share.
func Server(ctx context.Context, dir string) error {
	return compile(ctx, dir, "./internal/testenv/mockserver")
}

// Editor builds dir/editor, which the agents of a fleet run.
func Editor(ctx context.Context, dir string) error {
	return compile(ctx, dir, "./torture/internal/editor")
}

func compile(ctx context.Context, dir string, args ...string) error {
	args = append([]string{"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", dir}, args...)
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, err := testenv.Output(cmd)
	return err
}
