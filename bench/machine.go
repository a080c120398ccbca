package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/agentcoord/coord/agentsocket"
)

// machine is a temporary home with one repository, removed when its group ends.
type machine struct {
	bin  string
	home string
	dir  string   // the repository
	env  []string // the whole environment of commands
}

// newMachine puts it under TMPDIR. Point that at a real disk if /tmp is in
// memory, or writes are measured without their sync.
func (b *bench) newMachine(ctx context.Context) (*machine, error) {
	top, err := os.MkdirTemp("", "coord-bench")
	if err == nil {
		top, err = filepath.EvalSymlinks(top)
	}
	if err != nil {
		return nil, err
	}
	m := &machine{bin: b.bin, home: filepath.Join(top, "home"), dir: filepath.Join(top, "repo")}
	m.env = []string{
		"HOME=" + m.home,
		"PATH=" + filepath.Dir(b.bin) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"GIT_AUTHOR_NAME=bench", "GIT_AUTHOR_EMAIL=bench@example.com",
		"GIT_COMMITTER_NAME=bench", "GIT_COMMITTER_EMAIL=bench@example.com",
	}
	b.cleanUp(func() {
		if err := errors.Join(m.coord(context.WithoutCancel(ctx), "daemon", "stop"), os.RemoveAll(top)); err != nil {
			fmt.Fprintln(os.Stderr, "bench: clean up:", err)
		}
	})
	if err := errors.Join(os.Mkdir(m.home, 0o700), os.Mkdir(m.dir, 0o700)); err != nil {
		return nil, err
	}
	if _, err := output(m.command(ctx, "git", "init", "-q", "-b", "main")); err != nil {
		return nil, err
	}
	_, err = output(m.command(ctx, "git", "commit", "-q", "--allow-empty", "-m", "Start"))
	return m, err
}

// command returns a command that runs in the repository.
func (m *machine) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env = m.dir, m.env
	return cmd
}

// coord runs a coord command to its end.
func (m *machine) coord(ctx context.Context, args ...string) error {
	_, err := output(m.command(ctx, m.bin, args...))
	return err
}

// coordJSON runs a coord command with --json and decodes what it prints.
func (m *machine) coordJSON(ctx context.Context, result any, args ...string) error {
	out, err := output(m.command(ctx, m.bin, append([]string{"--json"}, args...)...))
	if err != nil {
		return err
	}
	return json.Unmarshal(out, result)
}

// client returns a Go client. It starts no daemon, which would get this
// process's home: run a command first.
func (m *machine) client(opts agentsocket.Options) (*agentsocket.Client, error) {
	opts.Dir, opts.Home, opts.NoStart = m.dir, filepath.Join(m.home, ".local", "state", "coord"), true
	return agentsocket.New(opts)
}

// daemonPID returns the id of the running daemon.
func (m *machine) daemonPID(ctx context.Context) (int, error) {
	var status struct{ PID int }
	err := m.coordJSON(ctx, &status, "daemon", "status")
	if err == nil && status.PID == 0 {
		err = agentsocket.ErrNotRunning
	}
	return status.PID, err
}

func output(cmd *exec.Cmd) ([]byte, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", cmd, err, &stderr)
	}
	return out, nil
}
