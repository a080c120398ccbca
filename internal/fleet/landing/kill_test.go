package landing_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/testenv"
)

// killingGit is a git that kills the daemon which runs it, once, before or after the subcommand that
// the file kill-at names. With the file alone, it kills the waiting command too. For read-tree its parent is
// the daemon's shell, which it spares.
const killingGit = `kill_at() {
	case " $2 " in *" $(sed -n "s/^$1 //p" "$HOME/kill-at" 2>/dev/null | grep . || echo none) "*)
		rm "$HOME/kill-at" || return
		if test -f "$HOME/alone"; then kill -KILL "$(cat "$HOME/alone")"; fi
		case $2 in *read-tree*) kill -KILL "$(cat "$HOME/daemon")"; return; esac
		kill -KILL $PPID
		exit 1
	esac
}
kill_at before "$*"
%s "$@" || exit
kill_at after "$*"`

func TestAKillAtAnyStepLandsTheWorkOnce(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	setUp(&env.Repo)
	desk := env.In(filepath.Join(env.Home, "desk"))
	env.Git("worktree", "add", "-q", "-b", "desk", desk.Dir)
	env.Run("join", "ada")

	// Only the daemon's git is the one that kills, since the command runs none.
	writeScript(&env.Repo, "bin/git", fmt.Sprintf(killingGit, bustest.Must(exec.LookPath("git"))))
	lander := env.In(env.Dir)
	path := filepath.Join(env.Home, "bin") + string(os.PathListSeparator) + os.Getenv("PATH")
	lander.Vars = append(lander.Vars, "PATH="+path)

	steps := []struct {
		at string
		// alone leaves it to the next daemon, with no command to ask again.
		alone bool
	}{
		{at: "before merge-tree"},
		{at: "after --no-gpg-sign -p"},
		{at: "before update-ref"},
		{at: "before read-tree"},
		{at: "after read-tree"},
		{at: "after update-ref"},
		{at: "before merge-tree", alone: true},
		{at: "before read-tree", alone: true},
		{at: "after read-tree", alone: true},
		{at: "after update-ref", alone: true},
	}
	for i, step := range steps {
		file := fmt.Sprint("file", i)
		var task struct{ ID, Landed string }
		env.JSON(&task, "task", "send", "ada", "Add "+file)
		desk.Run("--as", "ada", "task", "claim", task.ID)
		commit(&desk.Repo, files{file: "new"})
		desk.Run("--as", "ada", "task", "done", task.ID)
		tip := revision(&env.Repo, "main")
		if i == 0 {
			tip = commit(&env.Repo, files{"second": "second"}) // Without this, there would be nothing to merge.
		}

		killAt := env.Write(filepath.Join(env.Home, "kill-at"), step.at+"\n")
		var daemon struct{ PID int }
		env.JSON(&daemon, "daemon", "status")
		env.Write(filepath.Join(env.Home, "daemon"), fmt.Sprint(daemon.PID))
		if step.alone {
			err := lander.Program("sh", "-c", `echo $$ >"$HOME/alone"; exec "$0" land "$1"`, testenv.Binary(t), task.ID).Run()
			bustest.Equal(t, fmt.Sprint(err), "signal: killed")
			if strings.HasSuffix(step.at, "read-tree") {
				testenv.Eventually(t, "the branch follows its files with no daemon", func() bool {
					return revision(&env.Repo, "main") != tip
				})
			}
			testenv.Eventually(t, "it lands after a kill "+step.at, func() bool {
				out, _ := testenv.Output(env.Command("task", "show", "--json", task.ID))
				return strings.Contains(string(out), `"landed":"`+revision(&env.Repo, "main"))
			})
		} else {
			lander.Run("land", task.ID)
		}

		if _, err := os.Stat(killAt); err == nil {
			t.Fatalf("there was no kill %s", step.at)
		}
		env.JSON(&task, "task", "show", task.ID)
		bustest.Equal(t, task.Landed, revision(&env.Repo, "main"))
		bustest.Equal(t, revision(&env.Repo, "main~"), tip)
		bustest.Equal(t, env.Git("status", "--porcelain")+env.Git("show", ":"+file), "new")
		env.Git("merge-base", "--is-ancestor", "desk", "refs/coord/landed/main")
	}
}
