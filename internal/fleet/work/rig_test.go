package work

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// lines is a file in which edits to the first and the last line do not clash.
const lines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

// A rig is a service with a real bus, repository and check. Its main branch has the file "shared".
type rig struct {
	*testenv.Repo

	t       *testing.T
	bus     *bustest.Bus
	tasks   coordv1.DRPCTaskServiceClient
	members *members
	opts    Options
	service *Service
	stop    func()
	// completions gets each task that the service announces.
	completions chan *coordv1.Task
}

func newRig(t *testing.T) *rig {
	t.Helper()
	t.Parallel()
	r := &rig{Repo: testenv.NewRepo(t), t: t, completions: make(chan *coordv1.Task, 100)}
	r.Write(".git/info/exclude", settings.FileName+"\n*.ignored\n")
	commitFile(r.Repo, "shared", lines)

	ws := storetest.SQLite(t)
	r.bus = bustest.Start(t, ws)
	r.tasks = coordv1.NewDRPCTaskServiceClient(r.bus)
	r.members = &members{byID: map[string]fleet.Member{}, env: proc.EnvOf(r.Vars...)}
	grants := trust.New(ws, workspace.RepositoryOf)
	r.opts = Options{
		Workspace: bustest.Must(workspace.ResolveIn(r.Home, r.Dir)),
		Store:     ws,
		Trust:     grants,
		Authority: r.bus,
		Members:   r.members,
		Checks: check.New(check.Options{
			Dir:        filepath.Join(r.Home, "checks"),
			Trust:      grants,
			AddProgram: func(int) error { return nil },
		}),
	}
	r.start()
	return r
}

// start runs a service, as a new daemon does.
func (r *rig) start() {
	service := New(r.opts)
	service.OnCompleted(func(task *coordv1.Task, _ proc.Env) { r.completions <- task })
	ctx, cancel := context.WithCancel(r.t.Context())
	await := inBackground(func() { _ = service.Run(ctx) })
	r.service = service
	r.stop = func() {
		cancel()
		await()
	}
	r.t.Cleanup(r.stop)
}

// useCheck gives the repository a check that is not trusted yet. It fails on code that has the file
// "bad". On code with the file "slow" it waits for [rig.openGate].
func (r *rig) useCheck() {
	const script = `echo $$ >>$HOME/runs; if [ -e slow ]; then read word <$HOME/gate; fi; ` +
		`if [ -e bad ]; then echo bad is here; exit 1; fi`
	r.Write(settings.FileName, fmt.Sprintf("[land]\ncheck = %q\n", script))
	bustest.Must(0, syscall.Mkfifo(filepath.Join(r.Home, "gate"), 0o600))
}

func (r *rig) trustCheck() {
	land := bustest.Must(settings.PeekLand(r.t.Context(), r.Dir))
	bustest.Must(0, settings.TrustLand(r.t.Context(), r.opts.Trust, r.Dir, land))
}

func (r *rig) useTrustedCheck() {
	r.useCheck()
	r.trustCheck()
}

func (r *rig) openGate() { r.Write(filepath.Join(r.Home, "gate"), "go\n") }

// checkRuns returns the process id of each run of the check.
func (r *rig) checkRuns() []string {
	text, _ := os.ReadFile(filepath.Join(r.Home, "runs"))
	return strings.Fields(string(text))
}

func (r *rig) awaitCheckRuns(n int) {
	testenv.Eventually(r.t, "the check to start", func() bool { return len(r.checkRuns()) >= n })
}

// awaitCheck returns a task once its check has that state.
func (r *rig) awaitCheck(id, state string) *coordv1.Task {
	testenv.Eventually(r.t, "the check to be "+state, func() bool { return r.get(id).GetCheck().GetState() == state })
	return r.get(id)
}

// members is a fleet that has worktrees, and runs no commands.
type members struct {
	mu   sync.Mutex
	byID map[string]fleet.Member
	env  proc.Env
}

func (m *members) All() []fleet.Member {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.byID))
}

func (m *members) ByID(id string) (fleet.Member, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	member, ok := m.byID[id]
	return member, ok
}

func (m *members) ByName(name string) (fleet.Member, error) {
	for _, member := range m.All() {
		if member.Name == name {
			return member, nil
		}
	}
	return fleet.Member{}, errcode.NotFound.Errorf("no agent is called %s", name)
}

func (m *members) SetTarget(_ context.Context, id, branch string) error {
	member, _ := m.ByID(id)
	member.Target = branch
	m.put(member)
	return nil
}

func (m *members) put(member fleet.Member) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byID[member.ID] = member
}

func (m *members) remove(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.byID, id)
}

func (m *members) Env(context.Context, string) (proc.Env, error) { return m.env, nil }
func (m *members) OnChange(func())                               {}

// An agent acts from a shell in a checkout.
type agent struct {
	*testenv.Repo

	rig  *rig
	name string
	id   string
}

// agentIn returns an agent that is not in the fleet.
func (r *rig) agentIn(name, dir string) *agent {
	who := bustest.Must(r.bus.Agents.WhoAmI(r.t.Context(), &coordv1.WhoAmIRequest{Caller: r.bus.Join(name, "")}))
	return &agent{Repo: r.In(dir), rig: r, name: name, id: who.GetAgentId()}
}

// outsider returns an agent that is not in the fleet, with a worktree and a branch of its own.
func (r *rig) outsider(name string) *agent {
	dir := filepath.Join(r.Home, name)
	r.Git("worktree", "add", "-q", "-b", name, dir)
	return r.agentIn(name, dir)
}

// member returns an agent of the fleet.
func (r *rig) member(name string) *agent {
	a := r.agentIn(name, filepath.Join(r.Home, name))
	r.Git("worktree", "add", "-q", "-b", "fleet/"+name, a.Dir)
	r.members.put(fleet.Member{
		ID: a.id, Name: name, Repository: r.Dir, Path: a.Dir, Branch: "fleet/" + name,
		Base: revision(r.Repo, "HEAD"), Target: "main",
	})
	return a
}

func (r *rig) person() *agent { return &agent{Repo: r.Repo, rig: r} }

func (a *agent) member() fleet.Member {
	member, _ := a.rig.members.ByID(a.id)
	return member
}

func (a *agent) caller() *coordv1.Caller {
	return &coordv1.Caller{Key: rand.Text(), Name: a.name, Origin: &coordv1.Origin{Login: "pat", Checkout: a.Dir}}
}

// send sends a task as the person, and returns its id. An empty target is the pool.
func (r *rig) send(target string, after ...string) string {
	req := &coordv1.SendTaskRequest{Caller: r.person().caller(), Target: target, Description: "Work", DependsOn: after}
	return bustest.Must(r.service.SendTask(r.t.Context(), req)).GetTask().GetId()
}

func (r *rig) get(id string) *coordv1.Task {
	return bustest.Must(r.service.GetTask(r.t.Context(), &coordv1.GetTaskRequest{Id: id})).GetTask()
}

// claim claims a task, and returns its code note.
func (a *agent) claim(id string) string {
	req := &coordv1.ClaimTaskRequest{Caller: a.caller(), Id: id, Environ: proc.PackEnv(a.Vars)}
	return bustest.Must(a.rig.service.ClaimTask(a.rig.t.Context(), req)).GetTask().GetCodeNote()
}

// take claims a new task that was sent to the agent by name, and returns its id.
func (a *agent) take(after ...string) string {
	id := a.rig.send(a.name, after...)
	a.claim(id)
	return id
}

// request returns an update that waits for the check.
func (a *agent) request(id, status string) *coordv1.UpdateTaskRequest {
	return &coordv1.UpdateTaskRequest{
		Caller: a.caller(), Id: id, Status: status,
		Environ: proc.PackEnv(a.Vars), CheckWaitMs: testenv.Timeout.Milliseconds(),
	}
}

func (r *rig) try(req *coordv1.UpdateTaskRequest) (*coordv1.Task, error) {
	resp, err := r.service.UpdateTask(r.t.Context(), req)
	return resp.GetTask(), err
}

func (a *agent) set(id, status string) *coordv1.Task {
	a.rig.t.Helper()
	task, err := a.rig.try(a.request(id, status))
	if err != nil {
		a.rig.t.Fatal(err)
	}
	return task
}

// done completes a task, which must go through.
func (a *agent) done(id string) *coordv1.Task {
	a.rig.t.Helper()
	task := a.set(id, completed)
	if task.GetStatus() != completed {
		a.rig.t.Fatalf("the task has not completed: %v", task)
	}
	return task
}

// doneLater asks to complete a task, and does not wait for the check.
func (a *agent) doneLater(id string) *coordv1.UpdateTaskRequest {
	req := a.request(id, completed)
	req.CheckWaitMs = 1
	req.Result = &coordv1.Json{Text: `"shipped"`}
	bustest.Equal(a.rig.t, bustest.Must(a.rig.try(req)).GetCheck().GetState(), checkRunning)
	return req
}

// do has a member write a file in a task of its own, and returns the completed task's id.
func (a *agent) do(path, content string, after ...string) string {
	a.rig.t.Helper()
	id := a.take(after...)
	a.Write(path, content)
	return a.done(id).GetId()
}

// read returns "" for a file that is missing.
func (a *agent) read(path string) string {
	text, _ := os.ReadFile(filepath.Join(a.Dir, path))
	return string(text)
}

func (a *agent) mail() string { return a.rig.bus.Mail(a.caller()) }

// land puts a task's own change on main as one commit, as the landing queue does.
func (r *rig) land(id string) {
	r.t.Helper()
	ctx := r.t.Context()
	work := r.get(id).GetWork()
	repo := bustest.Must(change.Open(ctx, proc.EnvOf(r.Vars...), r.Dir))
	target := bustest.Must(repo.Target(ctx, "main"))
	merge := bustest.Must(repo.Apply(ctx, target.Tip, work.GetBase(), work.GetCommit()))
	if !merge.Clean {
		r.t.Fatalf("the task conflicts with main in %v", merge.Conflicts)
	}

	landed := bustest.Must(repo.Git.CommitTree(ctx, merge.Tree, "Land\n\nCoord-Task: "+id, target.Tip))
	record := bustest.Must(repo.RecordLanding(ctx, target, landed, work.GetCommit()))
	bustest.Must(0, repo.Git.UpdateRefs(ctx, "land", record, git.RefUpdate{Name: target.Ref(), ID: landed}))
	r.Git("reset", "-q", "--hard")
	bustest.Must(r.tasks.ReportLanding(ctx, &coordv1.ReportLandingRequest{Id: id, Landed: landed}))
}

// sendBack returns the id of the follow-up.
func (r *rig) sendBack(id string) string {
	landing := &coordv1.Landing{State: "sent_back", Onto: "main", Reason: "it conflicts"}
	req := &coordv1.ReportLandingRequest{Id: id, Landing: landing}
	return bustest.Must(r.tasks.ReportLanding(r.t.Context(), req)).GetTask().GetFollowUp()
}

// wantFiles checks the paths of a task's own change, as the bus and as git have them.
func (r *rig) wantFiles(id string, want ...string) {
	r.t.Helper()
	work := r.get(id).GetWork()
	if !slices.Equal(work.GetFiles(), want) {
		r.t.Fatalf("the task changes %q, want %q", work.GetFiles(), want)
	}
	if work != nil {
		bustest.Equal(r.t, revision(r.Repo, "refs/coord/tasks/"+id+"/commit"), work.GetCommit())
		r.Git("merge-base", "--is-ancestor", "refs/coord/tasks/"+id+"/base", work.GetCommit())
	}
}

func (r *rig) diff(req *coordv1.DiffWorkRequest) *coordv1.DiffWorkResponse {
	req.Environ = proc.PackEnv(r.Vars)
	return bustest.Must(r.service.DiffWork(r.t.Context(), req))
}

func commitFile(repo *testenv.Repo, path, content string) string {
	repo.Write(path, content)
	repo.Git("add", "--", path)
	repo.Git("commit", "-q", "-m", "Change "+path)
	return revision(repo, "HEAD")
}

func revision(repo *testenv.Repo, name string) string {
	return strings.TrimSpace(repo.Git("rev-parse", name))
}

// edited returns [lines] with pairs of old and new text replaced.
func edited(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(lines) }

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}
