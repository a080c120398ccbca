package instructions_test

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentcoord/coord/agentcontext"
	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/context/stale"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/instructions"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A fixture is a repository whose AGENTS.md says "Use tabs.", with the parts of a daemon that deal with context.
type fixture struct {
	t       *testing.T
	main    *testenv.Repo
	repo    change.Repo
	bus     *bustest.Bus
	members *members

	contexts *agentcontext.Service
	stale    *stale.Service
	ledger   *instructions.Ledger
	// stop ends the three services above, and the follower.
	stop func()
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, main: testenv.NewRepo(t), bus: bustest.Start(t, storetest.SQLite(t))}
	env := proc.EnvOf(f.main.Vars...)
	f.members = &members{env: env, byID: map[string]fleet.Member{}}
	f.repo = bustest.Must(change.Open(t.Context(), env, f.main.Dir))
	commit(f.main, "AGENTS.md", "Use tabs.\n")
	f.start()
	t.Cleanup(func() { f.stop() })
	return f
}

// start wires the services up as the daemon does.
func (f *fixture) start() {
	ctx, cancel := context.WithCancel(f.t.Context())
	checkouts := func() []string {
		worktrees, _ := filepath.Glob(filepath.Join(f.main.Home, "trees", "*"))
		return append([]string{f.main.Dir}, worktrees...)
	}
	f.contexts = agentcontext.New(agentcontext.Options{Checkouts: checkouts, Store: f.bus.Store})
	f.stale = stale.New(ctx, stale.Options{Contexts: f.contexts, Authority: f.bus.Conn, Checkouts: checkouts})
	f.ledger = instructions.NewLedger(instructions.LedgerOptions{
		Store:     f.bus.Store,
		Authority: f.bus.Conn,
		Contexts:  f.contexts,
	})
	f.stale.UseLedger(f.ledger)
	follower := instructions.NewFollower(instructions.FollowerOptions{
		Store:          f.bus.Store,
		Trust:          trust.New(f.bus.Store, func(string) string { return "repository" }),
		Contexts:       f.contexts,
		Members:        f.members,
		EnsureBaseline: f.stale.EnsureBaseline,
		SyncIfClean:    f.syncIfClean,
	})
	f.contexts.OnResync(follower.Refresh)

	var running sync.WaitGroup
	for _, run := range []func(context.Context) error{f.contexts.Run, f.stale.Run, follower.Run} {
		running.Go(func() { _ = run(ctx) })
	}
	f.stop = func() {
		cancel()
		running.Wait()
	}
}

func (f *fixture) restart() {
	f.stop()
	f.start()
}

func (f *fixture) syncIfClean(ctx context.Context, member fleet.Member) (bool, error) {
	repo, err := change.Open(ctx, f.members.env, member.Path)
	if err == nil {
		_, err = repo.Git.Run(ctx, "merge", "--no-edit", "main")
	}
	return err == nil, err
}

// commit writes pairs of a name and a text, commits all files, and returns the commit.
func commit(repo *testenv.Repo, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		repo.Write(pair[0], pair[1])
	}
	repo.Git("add", "-A")
	repo.Git("commit", "-q", "--allow-empty", "-m", "Change")
	return head(repo)
}

func head(repo *testenv.Repo) string { return strings.TrimSpace(repo.Git("rev-parse", "HEAD")) }

// An agent works in a worktree of its own.
type agent struct {
	*testenv.Repo

	f      *fixture
	member fleet.Member
	caller *coordv1.Caller
}

// newAgent makes an agent outside the fleet, from a revision. With no editor it is a plain command.
func (f *fixture) newAgent(name, editor, from string) *agent {
	path := filepath.Join(f.main.Home, "trees", name)
	f.main.Git("worktree", "add", "-q", "-b", "fleet/"+name, path, from)
	joined := bustest.Must(f.bus.Agents.Register(f.t.Context(), &coordv1.RegisterRequest{Caller: bustest.As(name)}))
	id := joined.GetAgent().GetId()

	a := &agent{Repo: f.main.In(path), f: f}
	a.caller = &coordv1.Caller{AgentId: id, Origin: &coordv1.Origin{Checkout: path, Client: editor}}
	a.member = fleet.Member{
		ID:         id,
		Name:       name,
		Repository: f.main.Dir,
		Path:       path,
		Branch:     "fleet/" + name,
		Base:       head(a.Repo),
		Target:     "main",
	}
	if editor != "" {
		a.startEditor()
	}
	return a
}

// newMember makes an agent of the fleet that is in the middle of a task.
func (f *fixture) newMember(name, editor string) *agent {
	a := f.newAgent(name, editor, "main")
	a.setBusy(true)
	return a
}

// setBusy returns once the follower has seen the agent in the fleet.
func (a *agent) setBusy(busy bool) {
	a.member.Busy = busy
	a.f.members.set(a.member)
	a.resync()
}

func (a *agent) startEditor() {
	bustest.Equal(a.f.t, a.f.stale.BeginConversation(a.f.t.Context(), a.caller, a.Dir, "startup"), nil)
}

func (a *agent) resync() *coordv1.Snapshot {
	req := &coordv1.GetSnapshotRequest{Checkout: a.Dir, Resync: true}
	return bustest.Must(a.f.contexts.GetSnapshot(a.f.t.Context(), req)).GetSnapshot()
}

// notice returns what the agent is told at its next hook, after all that has happened so far.
func (a *agent) notice() string {
	a.resync()
	resp := bustest.Must(a.f.stale.TakeNotices(a.f.t.Context(), &coordv1.TakeNoticesRequest{Caller: a.caller}))
	return strings.Join(resp.GetNotices(), "\n")
}

// mark returns what the roster shows of the agent, with no scan.
func (a *agent) mark() string {
	baselines := coordv1.NewDRPCBaselineServiceClient(a.f.bus.Conn)
	resp := bustest.Must(baselines.GetBaseline(a.f.t.Context(), &coordv1.GetBaselineRequest{Caller: a.caller}))
	return resp.GetBaseline().GetChanged()
}

// catchUp does what get_context does, and returns the patches that it shows.
func (a *agent) catchUp() string {
	ctx := a.f.t.Context()
	hash := a.resync().GetAggregateHash()
	moved := bustest.Must(a.f.stale.CatchUp(ctx, &coordv1.CatchUpRequest{Caller: a.caller, Hash: hash}))
	req := &coordv1.DiffSnapshotsRequest{Checkout: a.Dir, From: moved.GetPrevious(), To: hash}
	changes := bustest.Must(a.f.contexts.DiffSnapshots(ctx, req)).GetChanges()

	var patches strings.Builder
	for _, c := range slices.Concat(moved.GetHolding(), changes) {
		patches.WriteString(c.GetPatch())
	}
	return patches.String()
}

func (a *agent) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(a.Dir, name)) // A sync takes a file away for a moment.
	return string(text)
}

// complete commits files as the work of a task.
func (a *agent) complete(pairs ...string) *coordv1.Work {
	work := &coordv1.Work{Base: head(a.Repo), Target: "main"}
	work.Commit = commit(a.Repo, pairs...)
	work.ContextHash = a.f.ledger.Told(a.f.t.Context(), a.member.ID, a.Dir)
	return work
}

func (a *agent) review(work *coordv1.Work) instructions.Review {
	return bustest.Must(a.f.ledger.Review(a.f.t.Context(), a.f.repo, head(a.f.main), work, a.member.ID))
}

// land puts work on main as one new commit with these trailers, and records that.
func (f *fixture) land(work *coordv1.Work, trailers string) {
	ctx := f.t.Context()
	target := bustest.Must(f.repo.Target(ctx, "main"))
	merged := bustest.Must(f.repo.Apply(ctx, target.Tip, work.GetBase(), work.GetCommit()))
	landed := bustest.Must(f.repo.Git.CommitTree(ctx, merged.Tree, "Land\n\n"+trailers, target.Tip))
	record := bustest.Must(f.repo.RecordLanding(ctx, target, landed, work.GetCommit()))
	bustest.Equal(f.t, f.repo.Git.UpdateRefs(ctx, "land", record), nil)
	f.main.Git("merge", "-q", "--ff-only", landed)
}

func (f *fixture) has(text, want string) {
	f.t.Helper()
	if !strings.Contains(text, want) {
		f.t.Errorf("got %q, want %q in it", text, want)
	}
}

// members is a fleet with no programs.
type members struct {
	env proc.Env

	mu       sync.Mutex
	byID     map[string]fleet.Member
	onChange func()
}

func (m *members) set(member fleet.Member) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.byID[member.ID] = member
	m.onChange()
}

func (m *members) All() []fleet.Member {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.byID))
}

func (m *members) OnChange(fn func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.onChange = fn
}

func (m *members) Env(context.Context, string) (proc.Env, error) { return m.env, nil }
