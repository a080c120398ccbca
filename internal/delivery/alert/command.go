// Package alert tells the person of requests for approval, of their messages, and of the concerns
// that last. It runs a command of their choice, which is a desktop notification unless they say otherwise.
//
// The command is kept in the state folder, never in a repository. Agents' text
// reaches it on stdin and in variables, and so never becomes shell words.
package alert

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/host/proc"
)

const (
	// commandTimeout is how long the command may run.
	commandTimeout = 30 * time.Second
	// defaultPath is the PATH of a command that has none in its settings.
	defaultPath = "/usr/local/bin:/usr/bin:/bin:/opt/homebrew/bin"
)

// Notification is what the person is told.
type Notification struct {
	// Kind and ID are those of the request for approval, or of the message. For a concern
	// they are "concern" and its task's id, if it has one.
	Kind, ID    string
	Workspace   string
	Title, Body string
}

// Show runs the command for n, and waits for it.
func (s Settings) Show(ctx context.Context, n Notification) error {
	if s.Off {
		return nil
	}
	argv := s.argv(n)
	program, err := s.Program()
	if err != nil {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, argv[1:]...)
	cmd.Dir = "/"
	cmd.Env = commandEnv(s.path(), n)
	cmd.Stdin = strings.NewReader(n.Title + "\n" + n.Body + "\n")
	cmd.WaitDelay = time.Second // The command may leave a child that keeps its output open.

	output, err := cmd.CombinedOutput()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return describeFailure(argv[0], err, bytes.TrimSpace(output))
	}
	return nil
}

func describeFailure(program string, err error, output []byte) error {
	if len(output) == 0 {
		return fmt.Errorf("the alert command %s failed: %w", program, err)
	}
	return fmt.Errorf("the alert command %s failed: %w: %.500s", program, err, output)
}

// Program returns the file that runs for an alert, or why there is none.
func (s Settings) Program() (string, error) {
	name := s.argv(Notification{})[0]
	program := name
	if !filepath.IsAbs(name) {
		program = proc.LookPath(s.path(), name)
	}
	if _, err := exec.LookPath(program); err != nil {
		return "", fmt.Errorf(
			`the alert command %s is not installed; install it, or choose another with "coord alerts set"`, name)
	}
	return program, nil
}

func (s Settings) argv(n Notification) []string {
	if len(s.Command) == 0 {
		return desktopCommand(runtime.GOOS, n)
	}
	return s.Command
}

func (s Settings) path() string { return cmp.Or(s.Path, defaultPath) }

// commandEnv returns the command's whole environment. It has what is needed to reach the
// person's desktop, and nothing else of this process's own.
func commandEnv(path string, n Notification) []string {
	home, _ := os.UserHomeDir() // Without one, HOME is empty.
	runtimeDir := fmt.Sprintf("/run/user/%d", os.Getuid())
	return []string{
		"HOME=" + home,
		"PATH=" + path,
		"XDG_RUNTIME_DIR=" + runtimeDir,
		"DBUS_SESSION_BUS_ADDRESS=unix:path=" + runtimeDir + "/bus",
		"COORD_ALERT_KIND=" + n.Kind,
		"COORD_ALERT_ID=" + n.ID,
		"COORD_ALERT_WORKSPACE=" + n.Workspace,
		"COORD_ALERT_TITLE=" + n.Title,
		"COORD_ALERT_BODY=" + n.Body,
	}
}

// desktopCommand returns the command that shows n on the desktop of an operating system.
func desktopCommand(goos string, n Notification) []string {
	if goos == "darwin" {
		// The texts are arguments of the script, so that they cannot become part of it.
		return []string{
			"osascript",
			"-e", "on run argv",
			"-e", "display notification (item 2 of argv) with title (item 1 of argv)",
			"-e", "end run",
			"coord: " + n.Title, n.Body,
		}
	}
	// The body is read as markup, and its backslashes as escapes.
	body := strings.ReplaceAll(html.EscapeString(n.Body), `\`, `\\`)
	return []string{"notify-send", "--app-name=coord", "--", n.Title, body}
}
