package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/callenv"
	"github.com/agentcoord/coord/internal/fleet"
)

// gitTimeout ends a git that hangs, as on a filter that asks for a password.
const gitTimeout = 10 * time.Minute

// git runs the caller's git with the caller's settings, so that filters such as
// Git LFS work. It runs no hook: those can be a repository's own scripts.
type git struct {
	env   callenv.Env
	flags []string // before the command
}

func (c *call) git() git {
	return git{env: c.env.Without(callersOwn...)}.set("core.hooksPath="+os.DevNull, "core.fsmonitor=", "core.safecrlf=false")
}

func (g git) with(variables ...string) git { return git{g.env.With(callenv.Of(variables...)), g.flags} }

func (g git) set(settings ...string) git {
	for _, setting := range settings {
		g.flags = append(slices.Clip(g.flags), "-c", setting)
	}
	return g
}

// run returns what git printed, less the last line's end.
func (g git) run(ctx context.Context, dir string, args ...string) (string, error) {
	program := callenv.LookPath(g.env["PATH"], "git")
	if program == "" {
		return "", errors.New("git is not on the PATH")
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, slices.Concat(g.flags, args)...) //nolint:gosec // the user's own git
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	cmd.Env = g.with("GIT_CEILING_DIRECTORIES="+filepath.Dir(dir), "GIT_TERMINAL_PROMPT=0").env.Pairs()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %s (%w)", args[0], fleet.Clip(strings.TrimSpace(stderr.String()), 500), err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// commitOf returns "" for a revision that names no commit.
func (g git) commitOf(ctx context.Context, dir, revision string) string {
	commit, _ := g.run(ctx, dir, "rev-parse", "--verify", "--quiet", revision+"^{commit}")
	return commit
}
