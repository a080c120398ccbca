package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/install"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/tmux"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// startupWatch is how long a launch watches a command that is not a known editor. Such a
// command may be a shell's line, which starts well and then does not find its program.
const startupWatch = 500 * time.Millisecond

// launch wires the agent's editor to coord, and starts its supervisor in a new pane.
func (b *backend) launch(ctx context.Context, a *agent, p *plan) error {
	coord, err := install.Program()
	if err != nil {
		return err
	}
	argv, err := b.resolveCommand(p.argv)
	if err != nil {
		return err
	}

	r := a.record()
	if r.CustomCommand {
		a.command = rememberedCommand{argv: p.argv}
	}
	pane := &coordv1.Pane{
		Program: tmux.LookPath(b.env.Get("PATH")),
		Socket:  b.tmuxSocket(),
		Target:  tmux.FirstPane(r.tmuxSession()),
	}
	dir := b.startFolder(r, p)
	env := b.agentEnv(r).With(proc.Env{"PWD": dir})
	launch := supervisor.Launch{Argv: argv, Env: env, Dir: dir, Tmux: pane.GetProgram()}

	var editorFolder string
	if editor := editors.ForProgram(filepath.Base(argv[0])); editor != nil {
		if err := b.wireEditor(ctx, editor, coord, dir); err != nil {
			return fmt.Errorf("cannot wire %s to coord; see `coord init --client %s`: %w", editor.Title, editor.Name, err)
		}
		editorFolder = editor.Resume.Folder.Resolve(env.Get)
		launch.Editor = editor.Name
		if editor.Name == r.Editor {
			launch.Bookmark = r.Conversation.toResume()
		}
		launch.Argv = slices.Concat(argv[:1], editor.OwnProcessFlags(coord), argv[1:])
	} else {
		launch.StartupWatch = startupWatch
	}

	err = a.update(ctx, func(r *record) {
		r.Pane = pane
		if r.Editor != launch.Editor {
			r.Conversation.forget()
		}
		r.Editor = launch.Editor
		r.Restarts.EditorFolder = editorFolder
	})
	if err != nil {
		return err
	}

	return supervisor.Start(ctx, a.supervisorDir, launch, func() error {
		supervise := append([]string{coord}, supervisor.Args(a.supervisorDir)...)
		pid, err := b.tmuxServer(pane).NewSession(ctx, r.tmuxSession(), supervise)
		if err != nil {
			return err
		}
		// The supervisor has not been given its command yet, so nothing runs before this is done.
		return b.opts.AddSession(proc.Find(pid), r.ID, r.Name)
	})
}

// wireEditor puts coord into the user's own settings, which every new worktree inherits,
// unless the editor is wired for the folder that it starts in already.
func (b *backend) wireEditor(ctx context.Context, editor *editors.Editor, coord, dir string) error {
	b.sharedFilesMu.Lock()
	defer b.sharedFilesMu.Unlock()

	home := b.opts.Workspace.Home
	states, err := install.Check(install.Options{
		Editors:  []*editors.Editor{editor},
		Checkout: dir,
		Program:  coord,
		Flags:    install.HomeFlags(home, b.env.Get),
		StateDir: home,
		Getenv:   b.env.Get,
	})
	if err != nil || states[0].Wired {
		return err
	}

	// An edit keeps many copies of the settings in memory, and they can be tens of MiB. A
	// process of its own gives that memory back.
	cmd := exec.CommandContext(ctx, coord, "init", "--home", home, "--client", editor.Name) //nolint:gosec // It is coord itself.
	cmd.Dir = dir
	cmd.Env = b.neutralEnv().Pairs()
	_, err = cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok && len(failed.Stderr) > 0 {
		message := strings.TrimSpace(string(failed.Stderr))
		return errors.New(strings.TrimPrefix(message, "coord: "))
	}
	return err
}

// tmuxSocket is in the private folder of the daemon's socket. Its path has the same length,
// so it fits within the system's limit too.
func (f *Fleet) tmuxSocket() string { return strings.TrimSuffix(f.opts.Socket(), "sock") + "tmux" }

// tmuxServer returns the fleet's server. It keeps the environment of whoever starts it for
// all later agents, so it gets no more of that than it needs.
func (b *backend) tmuxServer(pane *coordv1.Pane) tmux.Server {
	server := tmux.At(pane)
	for _, name := range []string{"HOME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TERMINFO", "TERMINFO_DIRS"} {
		if value := b.env.Get(name); value != "" {
			server.Env = append(server.Env, name+"="+value)
		}
	}
	// With this PATH, a command that the caller does not have is found nowhere else.
	server.Env = append(server.Env, "PATH="+os.DevNull)
	return server
}

// stopProcesses ends the agent's supervisor, its command and its tmux session.
func (a *agent) stopProcesses(ctx context.Context) error {
	err := supervisor.Stop(ctx, a.supervisorDir)
	if r := a.record(); r.Pane != nil {
		_ = tmux.At(r.Pane).KillSession(ctx, r.tmuxSession()) // It has usually ended with its supervisor.
	}
	return err
}
