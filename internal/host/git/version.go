package git

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/agentcoord/coord/proto/errcode"
)

// The first git with merge-tree --write-tree was 2.38.
const (
	minMajor = 2
	minMinor = 38
)

// A programFile tells a program from the one that replaces it at the same path.
type programFile struct {
	path     string
	size     int64
	modified int64
}

// versions has the version of each [programFile] that has been asked.
var versions sync.Map

// CheckVersion fails with Unsupported, and says what to install, if git is missing or too old for
// [Runner.MergeTree]. It runs git only once for each program file.
func (r Runner) CheckVersion(ctx context.Context) error {
	path, err := exec.LookPath(r.program)
	if err != nil {
		return errcode.Unsupported.Errorf("%w; install git %d.%d or later", errNotOnPath, minMajor, minMinor)
	}
	version, err := r.version(ctx, path)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err != nil {
		return errcode.Unsupported.Errorf("%s does not run (%w); install git %d.%d or later", path, err, minMajor, minMinor)
	}

	if !isRecent(version) {
		return errcode.Unsupported.Errorf("%s is git %.40s, which is too old to merge and land work; "+
			"install git %d.%d or later", path, version, minMajor, minMinor)
	}
	return nil
}

// version returns what follows "git version" in the answer of the program at path.
func (r Runner) version(ctx context.Context, path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	file := programFile{path: path, size: info.Size(), modified: info.ModTime().UnixNano()}
	stored, _ := versions.Load(file)
	if version, ok := stored.(string); ok {
		return version, nil
	}

	r.dir = "/" // The runner's own folder may be gone, which is no fault of git's.
	answer, err := r.Run(ctx, "--version")
	if err != nil {
		return "", err
	}
	version := strings.TrimPrefix(answer, "git version ")
	versions.Store(file, version)
	return version, nil
}

// isRecent reports true for a version that it cannot read, such as that of a build from source.
func isRecent(version string) bool {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil {
		return true
	}
	return major > minMajor || major == minMajor && minor >= minMinor
}
