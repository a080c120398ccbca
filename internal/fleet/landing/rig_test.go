package landing_test

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"cdr.dev/slog/v3"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/fleet/instructions"
	"github.com/agentcoord/coord/internal/fleet/landing"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A rig is a repository with the files a.txt and b.txt on main, a bus with the agent ada, and a queue.
type rig struct {
	*testenv.Repo

	t      *testing.T
	bus    *bustest.Bus
	tasks  coordv1.DRPCTaskServiceClient
	opts   landing.Options
	person *coordv1.Caller
	// desk is the worktree in which the tasks' commits are made.
	desk   *testenv.Repo
	ledger *ledger
	hub    *hub

	service *landing.Service
	client  coordv1.DRPCLandServiceClient
	stop    func()
}

// files maps paths to their new contents. An empty one deletes the file.
type files map[string]string

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	return rigIn(t, newRepo(t))
}

func newRepo(t *testing.T) *testenv.Repo {
	t.Helper()
	repo := testenv.NewRepo(t)
	setUp(repo)
	return repo
}

// setUp gives a repository its first files, and moves the user's identity from variables to git's config.
func setUp(repo *testenv.Repo) {
	repo.Vars = proc.EnvOf(repo.Vars...).
		Without("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL").Pairs()
	repo.Write(filepath.Join(repo.Home, ".gitconfig"), "[user]\nname = Pat\nemail = pat@example.com\nuseConfigOnly = true\n")
	commit(repo, files{"a.txt": "a\n", "b.txt": "b\n", ".gitignore": "*.log\n.coord.toml\n"})
}

func rigIn(t *testing.T, repo *testenv.Repo) *rig {
	t.Helper()
	ws := bustest.Must(workspace.ResolveIn(filepath.Join(repo.Home, "state"), repo.Dir))
	if err := ws.Create(); err != nil {
		t.Fatal(err)
	}
	r := &rig{Repo: repo, t: t, bus: bustest.Start(t, storetest.SQLite(t)), ledger: &ledger{}}
	r.tasks = coordv1.NewDRPCTaskServiceClient(r.bus)
	r.person = bustest.Person(proc.Origin(os.Getenv).GetLogin())
	r.hub = &hub{Conn: r.bus}
	r.bus.Join("ada", "")
	r.desk = repo.In(filepath.Join(repo.Home, "desk"))
	repo.Git("worktree", "add", "-q", "--detach", r.desk.Dir, "main")

	grants := trust.New(r.bus.Store, workspace.RepositoryOf)
	r.opts = landing.Options{
		Workspace: ws,
		Store:     r.bus.Store,
		Trust:     grants,
		Authority: r.hub,
		Members:   noMembers{},
		Checks: check.New(check.Options{
			Dir:        filepath.Join(ws.Dir(), "checks"),
			Trust:      grants,
			AddProgram: func(int) error { return nil },
		}),
		Ledger: r.ledger,
		Env:    proc.EnvOf(repo.Vars...),
		Hold:   func() func() { return func() {} },
	}
	r.start()
	t.Cleanup(func() { r.stop() })
	return r
}

// start runs a new service on the same store, as a new daemon does.
func (r *rig) start() {
	ctx, cancel := context.WithCancel(r.t.Context())
	service := bustest.Must(landing.Open(ctx, r.opts))
	router := rpc.NewRouter(nil)
	if err := coordv1.DRPCRegisterLandService(router, service); err != nil {
		r.t.Fatal(err)
	}
	conn := rpc.InProcess(slog.Make(), router)
	var running sync.WaitGroup
	running.Go(func() { _ = service.Run(ctx) })

	r.service = service
	r.client = coordv1.NewDRPCLandServiceClient(conn)
	r.stop = func() {
		cancel()
		_ = conn.Close()
		running.Wait()
	}
}

func (r *rig) restart() {
	r.stop()
	r.start()
}

// trustLand writes the table [land], and trusts it.
func (r *rig) trustLand(table string) {
	r.Write(".coord.toml", "[land]\n"+table+"\n")
	land := bustest.Must(settings.PeekLand(r.t.Context(), r.Dir))
	if err := settings.TrustLand(r.t.Context(), r.opts.Trust, r.Dir, land); err != nil {
		r.t.Fatal(err)
	}
}

// writeScript writes a shell script into the home folder, and returns its path.
func writeScript(repo *testenv.Repo, name, body string) string {
	// If another test forked while the file is open for writing, it could not be run.
	syscall.ForkLock.RLock()
	path := repo.Write(filepath.Join(repo.Home, name), "#!/bin/sh\n"+body+"\n")
	syscall.ForkLock.RUnlock()
	_ = os.Chmod(path, 0o700) // Running it shows whether this worked.
	return path
}

func commit(repo *testenv.Repo, changes files) string {
	for path, content := range changes {
		if content == "" {
			repo.Git("rm", "-q", "--", path)
		}
	}
	for path, content := range changes {
		if content != "" {
			repo.Write(path, content)
			repo.Git("--literal-pathspecs", "add", "-f", "--sparse", "--", path)
		}
	}
	repo.Git("commit", "-q", "--no-gpg-sign", "--allow-empty", "-m", "Save work")
	return revision(repo, "HEAD")
}

func revision(repo *testenv.Repo, name string) string {
	return strings.TrimSpace(repo.Git("rev-parse", name))
}

// work commits changes on top of a revision, away from any branch.
func (r *rig) work(from string, changes files) *coordv1.Work {
	base := revision(r.Repo, from)
	r.desk.Git("checkout", "-q", "--detach", base)
	work := &coordv1.Work{
		Base:        base,
		Commit:      commit(r.desk, changes),
		Target:      "main",
		Host:        proc.Origin(os.Getenv).GetHost(),
		Repository:  r.opts.Workspace.Root,
		ContextHash: "c0ffee",
	}
	for path := range changes {
		work.Files = append(work.Files, path)
	}
	return work
}

func (r *rig) send(title string, dependsOn ...string) string {
	req := &coordv1.SendTaskRequest{Caller: r.person, Target: "ada", Description: title, DependsOn: dependsOn}
	return bustest.Must(r.tasks.SendTask(r.t.Context(), req)).GetTask().GetId()
}

// complete has ada complete a task, and tells the queue.
func (r *rig) complete(id string, work *coordv1.Work) string {
	r.service.Completed(r.completeUnseen(id, work), proc.EnvOf(r.Vars...))
	return id
}

func (r *rig) completeUnseen(id string, work *coordv1.Work) *coordv1.Task {
	ada := bustest.As("ada")
	bustest.Must(r.tasks.ClaimTask(r.t.Context(), &coordv1.ClaimTaskRequest{Caller: ada, Id: id}))
	req := &coordv1.UpdateTaskRequest{Caller: ada, Id: id, Status: "completed", Work: work}
	if work != nil {
		req.Check = &coordv1.Check{State: "passed"}
	}
	return bustest.Must(r.tasks.UpdateTask(r.t.Context(), req)).GetTask()
}

// done returns a completed task that makes changes to main as it is now.
func (r *rig) done(title string, changes files) string {
	return r.complete(r.send(title), r.work("main", changes))
}

func (r *rig) task(id string) *coordv1.Task {
	return bustest.Must(r.tasks.GetTask(r.t.Context(), &coordv1.GetTaskRequest{Id: id})).GetTask()
}

// open sends a request, by default as the person, and returns its stream.
func (r *rig) open(req *coordv1.LandRequest) coordv1.DRPCLandService_LandClient {
	if req.GetCaller() == nil {
		req.Caller = r.person
	}
	req.Caller = &coordv1.Caller{Key: rand.Text(), Name: req.GetCaller().GetName(), Origin: req.GetCaller().GetOrigin()}
	req.Environ = proc.PackEnv(r.Vars)
	ctx, cancel := context.WithTimeout(r.t.Context(), testenv.Timeout)
	r.t.Cleanup(cancel)
	return bustest.Must(r.client.Land(ctx, req))
}

func lastOf(stream coordv1.DRPCLandService_LandClient) (*coordv1.LandResponse, error) {
	defer stream.Close()
	for {
		resp, err := stream.Recv()
		if err != nil || resp.GetDone() {
			return resp, err
		}
	}
}

// ask follows a request, and checks the states that its work ends in, which are joined with spaces.
func (r *rig) ask(req *coordv1.LandRequest, states string) []*coordv1.LandItem {
	r.t.Helper()
	resp, err := lastOf(r.open(req))
	if err != nil || statesOf(resp.GetLandings()) != states {
		r.t.Fatalf("got %v, %v; want %s", resp, err, states)
	}
	if !strings.Contains(states, "no_change") {
		bustest.Equal(r.t, resp.GetAllLanded(), strings.TrimSpace(strings.ReplaceAll(states, "landed", "")) == "")
	}
	return resp.GetLandings()
}

// land is ask for the person's plain request. It returns the first piece of work.
func (r *rig) land(states string, names ...string) *coordv1.LandItem {
	r.t.Helper()
	return r.ask(&coordv1.LandRequest{Names: names}, states)[0]
}

func (r *rig) refuses(req *coordv1.LandRequest, code errcode.Code, text string) {
	r.t.Helper()
	_, err := lastOf(r.open(req))
	bustest.Fails(r.t, err, code, text)
}

func statesOf(items []*coordv1.LandItem) string {
	var states []string
	for _, item := range items {
		states = append(states, item.GetState())
	}
	return strings.Join(states, " ")
}

func (r *rig) list() []*coordv1.LandItem {
	return bustest.Must(r.client.ListLandings(r.t.Context(), &coordv1.ListLandingsRequest{})).GetLandings()
}

func (r *rig) awaitLanded(id string) {
	r.t.Helper()
	testenv.Eventually(r.t, "the task has landed", func() bool { return r.task(id).GetLanded() != "" })
}

// awaitLanding waits for the bus to have a state for a task, and returns the reason.
func (r *rig) awaitLanding(id, state string) string {
	r.t.Helper()
	testenv.Eventually(r.t, "the task is "+state, func() bool { return r.task(id).GetLanding().GetState() == state })
	return r.task(id).GetLanding().GetReason()
}

// subjects returns those of main's commits since the rig began, oldest first and joined with "|".
func (r *rig) subjects() string {
	lines := strings.Split(strings.TrimSpace(r.Git("log", "--reverse", "--format=%s", "main", "--")), "\n")
	return strings.Join(lines[2:], "|")
}

func (r *rig) read(path string) string {
	text, _ := os.ReadFile(filepath.Join(r.Dir, path))
	return string(text)
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// noMembers is an empty fleet.
type noMembers struct{ fleet.Members }

func (noMembers) All() []fleet.Member              { return nil }
func (noMembers) ByID(string) (fleet.Member, bool) { return fleet.Member{}, false }

func (noMembers) ByName(string) (fleet.Member, error) {
	return fleet.Member{}, errcode.NotFound.Errorf("no such agent")
}

func (noMembers) Env(context.Context, string) (proc.Env, error) {
	return nil, errcode.NotFound.Errorf("no such agent")
}

// A ledger holds all work while it has changes unseen.
type ledger struct{ unseen atomic.Bool }

func (l *ledger) Review(_ context.Context, _ change.Repo, _ string, work *coordv1.Work, _ string) (instructions.Review, error) {
	review := instructions.Review{ContextHash: work.GetContextHash()}
	if l.unseen.Load() {
		review.Summary = "AGENTS.md changed"
		review.Diff = "+Use tabs."
	}
	return review, nil
}

// A hub is a bus that can be away.
type hub struct {
	drpc.Conn

	away atomic.Bool
}

func (h *hub) Invoke(ctx context.Context, name string, enc drpc.Encoding, in, out drpc.Message) error {
	if h.away.Load() {
		return errcode.Unavailable.Errorf("the hub is away")
	}
	return h.Conn.Invoke(ctx, name, enc, in, out)
}
