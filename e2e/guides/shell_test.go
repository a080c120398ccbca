//go:build e2e && linux

package guides

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/e2e/editors/model"
)

// shellScript runs one command as if in the shell of the last: it has that one's folder and
// variables. Its arguments are the host's name, the folder for that state, and the command.
const shellScript = `set -e -o pipefail
hostname "$1"
[ ! -f "$2/variables" ] || . "$2/variables"
cd "$2/folder"
cd -P .
eval "$3"
export -p >"$2/variables"
ln -sfn "$PWD" "$2/folder"`

// A shell is a reader's terminal on one machine, which has a name and a home folder of its own.
type shell struct {
	t     *testing.T
	host  string
	home  string
	state string
}

func newShell(t *testing.T, host, home string) *shell {
	t.Helper()
	s := &shell{t: t, host: host, home: home, state: t.TempDir()}
	must(t, os.MkdirAll(home, 0o700))
	must(t, os.Symlink(home, filepath.Join(s.state, "folder")))
	return s
}

// folder returns the working folder.
func (s *shell) folder() string {
	s.t.Helper()
	path, err := os.Readlink(filepath.Join(s.state, "folder"))
	must(s.t, err)
	return path
}

// run runs a command line, and returns all that it has printed when it ends.
func (s *shell) run(line string) (string, error) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), model.Timeout)
	defer cancel()
	// A pipe would not do, since a command that goes on in the background keeps it open.
	out, err := os.CreateTemp(s.state, "output")
	must(s.t, err)
	defer out.Close()

	cmd := exec.CommandContext(ctx, "bash", "-c", shellScript, "bash", s.host, s.state, line)
	cmd.Env = append(os.Environ(), "HOME="+s.home)
	cmd.Stdout = out
	cmd.Stderr = out
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUTS} // The host's name is its own.
	runErr := cmd.Run()

	printed, err := os.ReadFile(out.Name())
	must(s.t, err)
	return string(printed), runErr
}

// mustRun runs a command that is not on the page.
func (s *shell) mustRun(line string) {
	s.t.Helper()
	if printed, err := s.run(line); err != nil {
		s.t.Fatalf("%s: %v\n%s", line, err, printed)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
