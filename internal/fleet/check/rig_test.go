package check

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
)

// A rig is a repository and a runner for its checks.
type rig struct {
	*testenv.Repo

	t      *testing.T
	runner *Runner
	// base is the repository's first commit.
	base string
}

// newRig trusts check, which is a shell's line. More lines of .coord.toml follow it, under [land].
func newRig(t *testing.T, check string, more ...string) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{Repo: testenv.NewRepo(t), t: t}
	r.runner = New(Options{
		Dir:        filepath.Join(r.Home, "checks"),
		Trust:      trust.New(storetest.SQLite(t), workspace.RepositoryOf),
		AddProgram: func(int) error { return nil },
	})
	r.base = r.head()
	r.Write(".git/info/exclude", settings.FileName+"\n")
	r.configure(check, more...)
	r.trust()
	return r
}

func (r *rig) configure(check string, more ...string) {
	quoted := bustest.Must(json.Marshal(check))
	r.Write(settings.FileName, fmt.Sprintf("[land]\ncheck = %s\n%s\n", quoted, strings.Join(more, "\n")))
}

func (r *rig) trust() {
	land := bustest.Must(settings.PeekLand(r.t.Context(), r.Dir))
	bustest.Must(0, settings.TrustLand(r.t.Context(), r.runner.opts.Trust, r.Dir, land))
}

func (r *rig) head() string { return strings.TrimSpace(r.Git("rev-parse", "HEAD")) }

// commit writes pairs of a path and its text, and commits all that has changed.
func (r *rig) commit(files ...string) string {
	for i := 0; i < len(files); i += 2 {
		r.Write(files[i], files[i+1])
	}
	r.Git("add", "-A")
	r.Git("commit", "-qm", "Change")
	return r.head()
}

func (r *rig) request(commit, without string) Request {
	return Request{Repository: r.Dir, Commit: commit, Without: without, Env: proc.EnvOf(r.Vars...)}
}

// expect runs the check, and compares its outcome and a part of its reason.
func (r *rig) expect(commit, without string, want Outcome, reason string) Result {
	r.t.Helper()
	got, err := r.runner.Run(r.t.Context(), r.request(commit, without))
	if err != nil || got.Outcome != want || !strings.Contains(got.Reason, reason) {
		r.t.Fatalf("got %+v, %v; want the outcome %d and %q", got, err, want, reason)
	}
	return got
}

func (r *rig) expectPass(commit string) {
	r.t.Helper()
	r.expect(commit, "", Passed, "")
}

// words returns the words of a file in the home folder, to which checks write.
func (r *rig) words(name string) []string {
	text, _ := os.ReadFile(filepath.Join(r.Home, name)) // It is absent until a check writes it.
	return strings.Fields(string(text))
}

func equalWords(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// makeLatch makes a named pipe in the home folder, on which a check can wait for a line.
func (r *rig) makeLatch() *os.File {
	path := filepath.Join(r.Home, "latch")
	bustest.Must(0, syscall.Mkfifo(path, 0o600))
	latch := bustest.Must(os.OpenFile(path, os.O_RDWR, 0))
	r.t.Cleanup(func() { _ = latch.Close() })
	return latch
}

// waitForProcessesToEnd waits for those whose ids a check has written to the file "pids".
func (r *rig) waitForProcessesToEnd() {
	r.t.Helper()
	pids := r.words("pids")
	if len(pids) == 0 {
		r.t.Fatal("the check has started no process")
	}
	for _, word := range pids {
		pid := bustest.Must(strconv.Atoi(word))
		testenv.Eventually(r.t, "process "+word+" has ended", func() bool { return proc.Find(pid) == nil })
	}
}
