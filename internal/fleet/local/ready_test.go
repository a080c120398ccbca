package local_test

import (
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/local"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// whereAmI appends its folder and its first port to ~/starts, and stays.
var whereAmI = []string{"/bin/sh", "-c", `echo "$(pwd -P) $COORD_PORT" >> ~/starts; exec cat`}

// awaitStart returns the folder and the port of the nth start of a command like whereAmI.
func (r *rig) awaitStart(n int) (dir, port string) {
	r.t.Helper()
	tmuxtest.Until(r.t, "the command starts", func() bool { return strings.Count(r.read("starts"), "\n") >= n })
	dir, port, _ = strings.Cut(strings.Split(r.read("starts"), "\n")[n-1], " ")
	return dir, port
}

func (r *rig) createIn(subfolder string, command ...string) *coordv1.FleetAgent {
	r.t.Helper()
	req := &coordv1.CreateFleetAgentRequest{Name: "ada", Command: command, Directory: filepath.Join(r.home, "shop", subfolder)}
	return bustest.Must(r.Create(r.t.Context(), req))
}

func TestAnAgentKeepsItsFolderAndItsPortsOverAStop(t *testing.T) {
	r := newRig(t, "")
	r.env["COORD_PORT"] = "80"
	r.inShop("mkdir web; touch web/page; git add .; git commit -qm Web")
	ada := r.createIn("web", whereAmI...)
	dir, port := r.awaitStart(1)
	bustest.Equal(t, dir, filepath.Join(ada.GetWorktree(), "web"))
	bustest.Equal(t, port, strconv.Itoa(int(ada.GetPort())))
	bustest.Equal(t, bustest.Must(local.SupervisedAgents(r.opts.Workspace))[0].Worktree, ada.GetWorktree())

	for range 2 {
		bustest.Equal(t, bustest.Must(r.Stop(t.Context(), "ada")).GetAgent().GetStatus(), fleet.Stopped)
	}
	bustest.Must(r.restart())
	r.awaitStart(2)

	// The next daemon does not have the command.
	bustest.Must(r.Stop(t.Context(), "ada"))
	r.stop()
	r.open()
	_, err := r.restart()
	bustest.Fails(t, err, errcode.Invalid, "give it again")
	bustest.Must(r.restart(whereAmI...))
	r.awaitStart(3)
	bustest.Equal(t, r.read("starts"), strings.Repeat(dir+" "+port+"\n", 3))
}

func TestAnAgentStartsAtTheTopIfItsSubfolderWillNotDo(t *testing.T) {
	for subfolder, says := range map[string]string{"untracked": "has no folder untracked", "web": "names a file", "..": ""} {
		t.Run(subfolder, func(t *testing.T) {
			r := newRig(t, "[roles.coder]\ncommand = ['sh', 'start.sh']")
			r.inShop("mkdir web untracked; echo 'exit 1' > web/start.sh; echo '" + whereAmI[2] + "' > start.sh; git add .; git commit -qm Web")
			bustest.Must(r.Trust(t.Context(), nil, false))
			ada := r.createIn(subfolder)
			dir, _ := r.awaitStart(1)
			bustest.Equal(t, dir, ada.GetWorktree())
			if got := strings.Join(ada.GetWarnings(), ""); !strings.Contains(got, says) || (says == "") != (got == "") {
				t.Errorf("got the warnings %q", got)
			}
		})
	}
}

func TestTheSetUpFindsItsFilesAndItsPorts(t *testing.T) {
	r := newRig(t, "[fleet]\nsetup = 'echo $(cat .env) $COORD_PORT > ~/seen'")
	r.inShop("echo .env | tee .gitignore > .worktreeinclude; echo KEY=1 > .env; git add .; git commit -qm Include")
	bustest.Must(r.Trust(t.Context(), nil, false))
	ada := r.createIn("", whereAmI...)
	bustest.Equal(t, r.read("seen"), "KEY=1 "+strconv.Itoa(int(ada.GetPort()))+"\n")
}
