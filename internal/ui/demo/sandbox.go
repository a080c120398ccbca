package demo

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// sandbox is a temporary home and workspace, and the processes that run in them.
type sandbox struct {
	program   string
	top, work string
	cleanups  []func()
}

// newSandbox starts the daemon as a child. One that started itself could outlive an
// interrupt that came just then.
func newSandbox(ctx context.Context, program string) (*sandbox, error) {
	// A longer path, as of macOS's TMPDIR, would put the socket outside this folder.
	parent := os.TempDir()
	if len(parent) > 40 {
		parent = "/tmp"
	}
	top, err := os.MkdirTemp(parent, "coord-demo-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for the demo: %w", err)
	}
	s := &sandbox{program: program, top: top, work: filepath.Join(top, "shop")}
	if err := s.setUp(ctx); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *sandbox) setUp(ctx context.Context) error {
	if err := os.Mkdir(s.work, 0o700); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.work, "AGENTS.md"), []byte(instructions), 0o600); err != nil {
		return err
	}
	// Without git the folder stays a plain one, and the script says what it leaves out.
	_, _ = s.git(s.work).Run(ctx, "init", "--quiet", "--initial-branch=main")
	return s.startDaemon(ctx)
}

func (s *sandbox) close() error {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	return os.RemoveAll(s.top)
}

func (s *sandbox) stateDir() string { return filepath.Join(s.top, "state") }

// environ has nothing of the user's but a name and the PATH.
func (s *sandbox) environ() []string {
	return []string{
		"HOME=" + filepath.Join(s.top, "home"),
		"COORD_HOME=" + s.stateDir(),
		"PATH=" + os.Getenv("PATH"),
		"USER=" + os.Getenv("USER"),
		"COORD_IDLE_TIMEOUT=1m", // The daemon leaves by itself if the demo is killed.
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=demo",
		"GIT_AUTHOR_EMAIL=demo@coord.invalid",
		"GIT_COMMITTER_NAME=demo",
		"GIT_COMMITTER_EMAIL=demo@coord.invalid",
	}
}

func (s *sandbox) git(dir string) git.Runner { return git.ForCaller(proc.EnvOf(s.environ()...), dir) }

// command runs coord in a process group of its own: at Ctrl-C the demo ends its processes, in order.
func (s *sandbox) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, s.program, args...)
	cmd.Dir = s.work
	cmd.Env = s.environ()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

// start runs cmd until the sandbox is closed, and returns a channel that is closed when it ends.
func (s *sandbox) start(cmd *exec.Cmd) (<-chan struct{}, error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait()
	}()
	s.cleanups = append(s.cleanups, func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		select {
		case <-ended:
		case <-time.After(5 * time.Second):
			_ = cmd.Process.Kill()
			<-ended
		}
	})
	return ended, nil
}

func (s *sandbox) startDaemon(ctx context.Context) error {
	ws, err := workspace.ResolveIn(s.stateDir(), s.work)
	if err != nil {
		return err
	}
	var log bytes.Buffer
	cmd := s.command(context.WithoutCancel(ctx), "daemon", "run")
	cmd.Stderr = &log
	ended, err := s.start(cmd)
	if err != nil {
		return err
	}
	for {
		if conn, err := new(net.Dialer).DialContext(ctx, "unix", ws.Sockets()[0]); err == nil {
			return conn.Close()
		}
		select {
		case <-ended:
			return fmt.Errorf("the demo's daemon did not start: %s", strings.TrimSpace(log.String()))
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// startPage serves the page and returns its address.
func (s *sandbox) startPage(ctx context.Context) (string, error) {
	out, in, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer out.Close()
	cmd := s.command(context.WithoutCancel(ctx), "ui", "--no-open")
	cmd.Stdout = in
	cmd.Stderr = os.Stderr
	_, err = s.start(cmd)
	if err := errors.Join(err, in.Close()); err != nil {
		return "", err
	}
	url, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		return "", fmt.Errorf("the page did not start: %w", err)
	}
	return strings.TrimSpace(url), nil
}
