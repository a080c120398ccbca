package local_test

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/fleet/local"
	"github.com/agentcoord/coord/internal/fleet/spend"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/fleet/work"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store/storetest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// TestMain makes the test binary a supervisor too, since the fleet starts its own program as one.
func TestMain(m *testing.M) {
	if len(os.Args) != 4 || os.Args[1] != "fleet" {
		m.Run()
		return
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	if err := supervisor.Run(ctx, os.Args[3]); err != nil {
		panic(err)
	}
}

// lineReader stands in for an editor. It appends what is typed to ~/typed, and the test fires its hooks.
var lineReader = []string{"/bin/sh", "-c", `env > ~/env; while read -r line; do printf '%s\n' "$line" >> ~/typed; done`}

// rig is a fleet with a real bus, repository and tmux server, as the person pat sees it.
type rig struct {
	fleet.LocalBackend

	t     *testing.T
	home  string
	env   proc.Env
	git   git.Runner
	bus   *bustest.Bus
	opts  local.Options
	fleet *local.Fleet
	work  *work.Service
	stop  func() // ends the fleet, as a daemon that exits does
}

// acceptHooks stands in for the daemon's hook service.
type acceptHooks struct{ coordv1.DRPCHookServiceServer }

func (acceptHooks) Hook(context.Context, *coordv1.HookRequest) (*coordv1.HookResponse, error) {
	return &coordv1.HookResponse{}, nil
}

// newRig commits config as .coord.toml, and opens the fleet.
func newRig(t *testing.T, config string) *rig {
	t.Helper()
	t.Parallel()
	home := bustest.Must(filepath.EvalSymlinks(t.TempDir()))
	repo := filepath.Join(home, "shop")
	r := &rig{t: t, home: home, env: proc.Env{"HOME": home, "PATH": os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM": "1"}}

	bustest.Must(0, os.Mkdir(repo, 0o700))
	bustest.Must(0, os.WriteFile(filepath.Join(repo, ".coord.toml"), []byte(config), 0o600))
	r.git = git.ForCaller(r.env, repo).WithIdentity("pat", "pat@example.com")
	for _, command := range []string{"init -b main", "add .", "commit -m Start"} {
		bustest.Must(r.git.Run(t.Context(), strings.Fields(command)...))
	}
	ws := bustest.Must(workspace.ResolveIn(filepath.Join(home, "state"), repo))
	bustest.Must(0, ws.Create())

	socketDir := bustest.Must(os.MkdirTemp("/tmp", "fleet")) //nolint:usetesting // A socket's path must be short.
	r.bus = bustest.Start(t, storetest.SQLite(t))
	r.opts = local.Options{
		Workspace:  ws,
		Store:      r.bus.Store,
		Trust:      trust.New(r.bus.Store, workspace.RepositoryOf),
		Authority:  r.bus,
		Hooks:      acceptHooks{},
		Socket:     func() string { return filepath.Join(socketDir, "sock") },
		Hold:       func() func() { return func() {} },
		AddSession: func(*coordv1.Process, string, string) error { return nil },
		AddProgram: func(int) error { return nil },
	}
	r.open()

	t.Cleanup(func() {
		r.stop()
		for _, agent := range bustest.Must(local.SupervisedAgents(ws)) {
			_ = agent.Stop(context.Background()) // The tmux server exits with its last pane.
		}
		_ = os.RemoveAll(socketDir)
	})
	return r
}

func (r *rig) open() {
	ctx, cancel := context.WithCancel(r.t.Context())
	f := bustest.Must(local.Open(ctx, r.opts))
	service := work.New(work.Options{
		Workspace:   r.opts.Workspace,
		Store:       r.opts.Store,
		Trust:       r.opts.Trust,
		Authority:   r.opts.Authority,
		Members:     f,
		Checks:      check.New(check.Options{Dir: filepath.Join(r.home, "checks"), Trust: r.opts.Trust, AddProgram: r.opts.AddProgram}),
		Hold:        r.opts.Hold,
		ContextHash: func(context.Context, string) string { return "" },
		Told:        func(context.Context, string, string) string { return "" },
	})
	f.UseWork(service)
	f.UseSpend(spend.New(r.opts.Workspace, r.opts.Authority, noTranscripts{}))
	var running sync.WaitGroup
	running.Go(func() { _ = service.Run(ctx) })
	running.Go(func() { _ = f.Run(ctx) })

	r.fleet = f
	r.work = service
	r.LocalBackend = f.ForCaller(bustest.Person("pat"), r.env)
	r.stop = func() {
		cancel()
		running.Wait()
	}
}

func (r *rig) create(name string, command ...string) error {
	_, err := r.Create(r.t.Context(), &coordv1.CreateFleetAgentRequest{Name: name, Spec: "Add paging", Command: command})
	return err
}

// startWorking creates ada, and takes her as far as working on her spec.
func (r *rig) startWorking() {
	r.t.Helper()
	bustest.Must(0, r.create("ada", lineReader...))
	r.hook(editors.Start, "")
	r.waitForTyped("Add paging")
	r.hook(editors.Prompt, "")
}

// hook fires a hook of ada's editor, and returns the lines that the fleet adds to its answer.
func (r *rig) hook(kind editors.Kind, text string) []string {
	hook := &coordv1.HookRequest{Event: &coordv1.HookEvent{Kind: string(kind), Text: text}}
	answer := &coordv1.ReportTurnResponse{AgentId: bustest.Must(r.fleet.ByName("ada")).ID}
	r.fleet.ObserveHook(hook, answer)
	return answer.GetRecap()
}

// endSilently ends ada's turn without a word on her task, and then the turn that reminds her of it.
func (r *rig) endSilently(reply string) {
	r.t.Helper()
	lines := strings.Count(r.read("typed"), "\n")
	r.hook(editors.Stop, "")
	r.waitForLine(lines+1, "is still open")
	r.hook(editors.Prompt, "")
	r.hook(editors.Stop, reply)
}

// waitForLine waits until n lines are typed, and returns the last, which must have the text.
func (r *rig) waitForLine(n int, text string) string {
	r.t.Helper()
	tmuxtest.Until(r.t, text+" is typed", func() bool { return strings.Count(r.read("typed"), "\n") >= n })
	lines := slices.Collect(strings.Lines(r.read("typed")))
	if len(lines) != n || !strings.Contains(lines[n-1], text) {
		r.t.Fatalf("got %q, want %d lines, and %q in the last", lines, n, text)
	}
	return lines[n-1]
}

func (r *rig) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(r.home, name))
	return string(text)
}

func (r *rig) waitForTyped(text string) {
	r.t.Helper()
	tmuxtest.Until(r.t, text+" is typed", func() bool { return strings.Contains(r.read("typed"), text) })
}

// waitFor waits until ada has the status, and her tasks have theirs, the newest first.
func (r *rig) waitFor(status string, tasks ...string) {
	r.t.Helper()
	want := strings.Join(append([]string{status}, tasks...), " ")
	tmuxtest.Until(r.t, "ada and her tasks are "+want, func() bool {
		agent, _ := r.Get(r.t.Context(), "ada")
		history, _, _ := r.History(r.t.Context(), "ada", fleet.Page{Number: 1, Size: 10})
		got := []string{agent.GetStatus()}
		for _, task := range history {
			got = append(got, task.GetStatus())
		}
		return strings.Join(got, " ") == want
	})
}

func (r *rig) wantNothingLeft() {
	r.t.Helper()
	agents := bustest.Must(r.List(r.t.Context()))
	branches := bustest.Must(r.git.Refs(r.t.Context(), "refs/heads/fleet"))
	folders := bustest.Must(local.SupervisedAgents(r.opts.Workspace))
	if len(agents)+len(branches)+len(folders) > 0 {
		r.t.Errorf("left behind: %v, %v, %v", agents, branches, folders)
	}
}

func TestATaskIsTypedOnceAndEndsAtItsSecondSilentEnd(t *testing.T) {
	r := newRig(t, "")
	r.startWorking()
	r.waitFor(fleet.Busy, "in_progress")
	_, _, err := r.Start(t.Context(), &coordv1.StartFleetTaskRequest{Name: "ada", Description: "Too soon"})
	bustest.Fails(t, err, errcode.Conflict, "is busy")

	r.endSilently("all done")
	r.waitFor(fleet.Idle, "completed")
	if mail := r.bus.Mail(bustest.Person("pat")); !strings.Contains(mail, "all done") {
		t.Errorf("the sender got %q", mail)
	}

	// A later daemon takes over, and does not introduce the agent again.
	r.stop()
	r.open()
	_, _, err = r.Start(t.Context(), &coordv1.StartFleetTaskRequest{Name: "ADA", Description: "Cover it with a test"})
	bustest.Must(0, err)
	r.waitForTyped("Cover it")
	r.hook(editors.Prompt, "")
	bustest.Must(r.Cancel(t.Context(), "ada"))
	r.waitFor(fleet.Idle, "canceled", "completed")

	if typed := r.read("typed"); strings.Count(typed, "Add paging") != 1 || strings.Count(typed, "You are the agent ada") != 1 {
		t.Errorf("it got %q", typed)
	}
}

func TestAnAgentDoesNotInheritWhoItsCreatorIs(t *testing.T) {
	r := newRig(t, "")
	for _, name := range []string{"COORD_AGENT", "CLAUDECODE", "CODEX_THREAD_ID", "GIT_DIR"} {
		r.env[name] = "the creator's"
	}
	r.env["API_KEY"] = "passed on"
	r.startWorking()

	env := r.read("env")
	if strings.Contains(env, "the creator's") || !strings.Contains(env, "COORD_AGENT=ada\n") || !strings.Contains(env, "passed on") {
		t.Errorf("it runs with\n%s", env)
	}
}

func TestAnAgentThatExitsFailsItsTaskAndCanBeRestarted(t *testing.T) {
	r := newRig(t, "[fleet]\nmax_agents = 1")
	bustest.Must(0, r.create("ada", "true"))
	r.waitFor(fleet.Stopped, "failed")

	_, err := r.restart()
	bustest.Fails(t, err, errcode.Invalid, "give it again")
	bustest.Must(r.restart(lineReader...))
	_, err = r.restart(lineReader...)
	bustest.Fails(t, err, errcode.Refused, "only a stopped or failed one")

	bustest.Fails(t, r.create("Ada", "true"), errcode.Exists, "already exists")
	bustest.Fails(t, r.create("bob", "true"), errcode.Refused, "the cap")
}

func TestAQuietAgentIsFlaggedAsStalled(t *testing.T) {
	r := newRig(t, "[fleet]\nstall_after = '1ms'")
	r.startWorking()
	isStalled := func() bool { return bustest.Must(r.Get(t.Context(), "ada")).GetStalled() }
	tmuxtest.Until(t, "ada is flagged", isStalled)

	r.endSilently("")
	r.waitFor(fleet.Idle, "completed")
	if isStalled() {
		t.Error("she is still flagged")
	}
}

func TestDeleteSavesTheWorkAndFreesTheName(t *testing.T) {
	r := newRig(t, "")
	bustest.Must(0, r.create("ada", lineReader...))
	tree := bustest.Must(r.Get(t.Context(), "ada")).GetWorktree()
	bustest.Must(0, os.WriteFile(filepath.Join(tree, "work"), []byte("precious"), 0o600))

	resp := bustest.Must(r.Delete(t.Context(), "ada"))
	bustest.Equal(t, resp.GetAgent().GetStatus(), fleet.Deleted)
	bustest.Equal(t, resp.GetSavedCommit(), r.git.BranchTip(t.Context(), "fleet/ada"))
	bustest.Equal(t, bustest.Must(r.git.Run(t.Context(), "show", "fleet/ada:work")), "precious")

	bustest.Must(0, r.create("ada", lineReader...))
	bustest.Equal(t, bustest.Must(r.Get(t.Context(), "ada")).GetBranch(), "fleet/ada-2")
}

func TestANameThatWasPausedGetsItsRoleAndStaysPaused(t *testing.T) {
	r := newRig(t, "")
	bustest.Must(0, r.create("ada", lineReader...))
	pause := &coordv1.PauseRequest{Caller: bustest.Person("pat"), Name: "ada"}
	bustest.Must(coordv1.NewDRPCBrakeServiceClient(r.bus).Pause(t.Context(), pause))
	bustest.Must(r.Delete(t.Context(), "ada"))

	bustest.Must(0, r.create("ada", lineReader...))
	roster := bustest.Must(r.bus.Agents.ListAgents(t.Context(), &coordv1.ListAgentsRequest{})).GetAgents()
	if len(roster) != 1 || roster[0].GetRole() != fleet.DefaultRole || !roster[0].GetPaused() {
		t.Errorf("got %v", roster)
	}
}

func TestACreateThatFailsLeavesNothing(t *testing.T) {
	r := newRig(t, "")
	r.bus.Join("bob", "")
	bustest.Fails(t, r.create("bob", "true"), errcode.Exists, "outside this fleet")
	bustest.Fails(t, r.create("ada", ""), errcode.Invalid, "the command is empty")
	bustest.Fails(t, r.create("ada", "no-such-editor"), errcode.Refused, "is not on the PATH")
	bustest.Fails(t, r.create("ada", "./missing"), errcode.Refused, "could not start")
	r.wantNothingLeft()

	bin := t.TempDir()
	realGit := git.LookPath(r.env["PATH"])
	r.env["PATH"] = bin
	bustest.Fails(t, r.create("ada", "true"), errcode.Refused, "needs git")
	bustest.Must(0, os.Symlink(realGit, filepath.Join(bin, "git")))
	bustest.Fails(t, r.create("ada", "true"), errcode.Refused, "needs tmux")
}

func TestASetupRunsOnlyWhileItIsTrustedAndKnownToTheDaemon(t *testing.T) {
	r := newRig(t, `fleet.setup = 'echo ran >> ~/log; echo "no disk for $NPM_TOKEN"; exit 3'`)
	r.env["NPM_TOKEN"] = "hunter2-env"
	bustest.Fails(t, r.create("ada", "true"), errcode.Refused, "need trust")

	bustest.Must(r.Trust(t.Context(), nil, false))
	bustest.Fails(t, r.create("ada", "true"), errcode.Refused, "no disk for ***")

	r.stop()
	r.opts.AddProgram = func(int) error { return errors.New("the process is unknown") }
	r.open()
	bustest.Fails(t, r.create("ada", "true"), errcode.Refused, "the process is unknown")

	roles := bustest.Must(r.Trust(t.Context(), []string{"Coder"}, true))
	if !strings.Contains(roles[0].GetBlocked(), "need trust") {
		t.Errorf("after the revoke: %v", roles)
	}
	bustest.Equal(t, r.read("log"), "ran\n")
	r.wantNothingLeft()
}

func TestDeleteEndsASetupThatOtherCallsDoNotWaitFor(t *testing.T) {
	r := newRig(t, `fleet.setup = 'echo ran > ~/log; tail -f /dev/null'`)
	bustest.Must(r.Trust(t.Context(), nil, false))
	created := make(chan error, 1)
	go func() { created <- r.create("ada", "true") }()
	tmuxtest.Until(t, "the set-up runs", func() bool { return r.read("log") != "" })

	_, _, err := r.Start(t.Context(), &coordv1.StartFleetTaskRequest{Name: "ada", Description: "Too soon"})
	bustest.Fails(t, err, errcode.Refused, "it is pending")
	_, err = r.Cancel(t.Context(), "ada")
	bustest.Fails(t, err, errcode.Refused, "not busy but pending")

	// A daemon that opened the store at this moment would find the create cut short.
	successor := bustest.Must(local.Open(t.Context(), r.opts)).ForCaller(nil, nil)
	bustest.Equal(t, bustest.Must(successor.Get(t.Context(), "ada")).GetStatus(), fleet.Canceled)

	bustest.Equal(t, bustest.Must(r.Delete(t.Context(), "ada")).GetMessage(), "Deleted ada, which had not started.")
	bustest.Fails(t, <-created, errcode.Refused, "deleted while it was being created")
	r.wantNothingLeft()
}

func TestARoleWithNoCommandPrefersTheCallersEditor(t *testing.T) {
	r := newRig(t, "")
	r.env["PATH"] = t.TempDir()
	defaultRole := func(client string) *coordv1.FleetRole {
		caller := &coordv1.Caller{Origin: &coordv1.Origin{Client: client}}
		return bustest.Must(r.fleet.ForCaller(caller, r.env).Roles(t.Context(), "Shop"))[0]
	}
	if role := defaultRole("codex"); !strings.Contains(role.GetBlocked(), "install one") {
		t.Errorf("with no editor installed: %v", role)
	}

	for _, program := range []string{"codex", "gemini", "cursor-agent", "cursor"} {
		bustest.Must(0, os.WriteFile(filepath.Join(r.env["PATH"], program), nil, 0o700))
	}
	for client, want := range map[string]string{"gemini": "gemini", "claude": "codex", "cursor": "codex", "": "codex"} {
		bustest.Equal(t, defaultRole(client).GetCommand(), want)
	}

	_, err := r.Roles(t.Context(), "other")
	bustest.Fails(t, err, errcode.NotFound, "there are: shop")
}
