// Package tmuxtest gives a test a real tmux server of its own.
package tmuxtest

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/host/tmux"
)

// Server starts a server on a new socket, and ends it with the test.
func Server(t testing.TB) tmux.Server {
	t.Helper()
	dir, err := os.MkdirTemp("/tmp", "tmux") //nolint:usetesting // a socket's path must be short
	if err != nil {
		t.Fatal(err)
	}
	s := tmux.Server{
		Program: tmux.LookPath(os.Getenv("PATH")),
		Socket:  filepath.Join(dir, "s"),
		Env:     []string{"HOME=" + dir, "PATH=" + os.Getenv("PATH"), "SHELL=/bin/sh", "LANG=C.UTF-8"},
	}
	if s.Program == "" {
		t.Fatal("these tests need tmux on the PATH")
	}
	t.Cleanup(func() {
		_, _ = s.Run(context.Background(), "kill-server") // The test may have ended it.
		_ = os.RemoveAll(dir)
	})
	Run(t, s, "-f", os.DevNull, "new-session", "-d", "-x", "120", "-y", "40", "--", "cat", "-")
	return s
}

// Run runs a tmux command that must succeed.
func Run(t testing.TB, s tmux.Server, args ...string) string {
	t.Helper()
	out, err := s.Run(t.Context(), args...)
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(out)
}

// Pane opens a pane that runs argv, and returns its id.
func Pane(t testing.TB, s tmux.Server, argv ...string) string {
	t.Helper()
	return Run(t, s, append([]string{"new-window", "-d", "-P", "-F", "#{pane_id}", "--"}, argv...)...)
}

// Shows waits until text is on a pane's screen.
func Shows(t testing.TB, s tmux.Server, pane, text string) {
	t.Helper()
	Until(t, "the pane shows "+text, func() bool {
		return strings.Contains(Run(t, s, "capture-pane", "-p", "-J", "-t", pane), text)
	})
}

// Until waits for done to be true. It polls, as tmux announces nothing, and ever less often.
func Until(t testing.TB, what string, done func() bool) {
	t.Helper()
	deadline := time.Now().Add(2 * time.Minute)
	for pause := 10 * time.Millisecond; !done(); pause = min(pause+pause/4, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
