package conflicts_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/conflicts"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// members is a fleet whose agents run no command.
type members struct {
	fleet.Members

	mu  sync.Mutex
	all []fleet.Member
}

func (m *members) All() []fleet.Member {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.all)
}

func (m *members) set(all []fleet.Member) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.all = all
}

func (*members) Env(context.Context, string) (proc.Env, error) { return nil, os.ErrProcessDone }

func (*members) OnChange(func()) {}

// fixture is the service with a real bus and repository. Ann is in the fleet, and bob is not.
type fixture struct {
	*conflicts.Service

	t        *testing.T
	bus      *bustest.Bus
	main     *testenv.Repo
	members  members
	ann, bob *worker
	stop     func()
}

// A worker is an agent in a worktree.
type worker struct {
	*testenv.Repo

	id     string
	caller *coordv1.Caller
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{t: t, bus: bustest.Start(t, storetest.SQLite(t)), main: testenv.NewRepo(t)}
	f.ann = f.join("ann")
	f.bob = f.join("bob")
	f.members.set([]fleet.Member{
		{ID: f.ann.id, Name: "ann", Repository: f.main.Dir, Path: f.ann.Dir, Branch: "ann", Target: "main"},
	})
	f.start()
	return f
}

func (f *fixture) join(name string) *worker {
	w := &worker{Repo: f.main.In(filepath.Join(filepath.Dir(f.main.Dir), name))}
	f.main.Git("worktree", "add", "-q", "-b", name, w.Dir)
	w.caller = &coordv1.Caller{Name: name, Origin: &coordv1.Origin{Host: bustest.Must(os.Hostname()), Checkout: w.Dir}}
	f.register(w)
	return w
}

func (f *fixture) register(w *worker) {
	w.id = bustest.Must(f.bus.Agents.Register(f.t.Context(), &coordv1.RegisterRequest{Caller: w.caller})).GetAgent().GetId()
}

func (f *fixture) start() {
	ctx, cancel := context.WithCancel(f.t.Context())
	service := bustest.Must(conflicts.Open(ctx, conflicts.Options{
		Workspace: bustest.Must(workspace.ResolveIn(f.main.Home, f.main.Dir)),
		Store:     f.bus.Store,
		Trust:     trust.New(f.bus.Store, filepath.Clean),
		Authority: f.bus.Conn,
		Members:   &f.members,
		Env:       proc.EnvOf(f.main.Vars...),
	}))
	var running sync.WaitGroup
	running.Go(func() { _ = service.Run(ctx) })
	f.Service = service
	f.stop = func() {
		cancel()
		running.Wait()
	}
	f.t.Cleanup(f.stop)
}

func (f *fixture) list(known bool) string {
	resp := bustest.Must(f.ListConflicts(f.t.Context(), &coordv1.ListConflictsRequest{Known: known}))
	var all []string
	for _, c := range resp.GetConflicts() {
		all = append(all, fmt.Sprint(c.GetBetween(), c.GetPaths()))
	}
	for _, s := range resp.GetSkipped() {
		all = append(all, s.GetAgent()+": "+s.GetReason())
	}
	return strings.Join(all, "; ")
}

func (f *fixture) afresh() string { return f.list(false) }

func (f *fixture) known() string { return f.list(true) }

func (f *fixture) await(want string) {
	f.t.Helper()
	testenv.Eventually(f.t, "the known conflicts are "+want, func() bool { return f.known() == want })
}

// clash has ann and bob write different files at path.
func (f *fixture) clash(path string) {
	f.ann.Write(path, "ann's\n")
	f.bob.Write(path, "bob's\n")
}

func (f *fixture) hook(w *worker, ev *coordv1.HookEvent) {
	f.ObserveHook(&coordv1.HookRequest{Caller: w.caller, Event: ev})
}

// hear returns what an agent's notice says of the other sides, and confirms it.
func (f *fixture) hear(w *worker) string {
	text, receipt := f.OfferNotice(f.t.Context(), w.id)
	bustest.Equal(f.t, f.Confirm(f.t.Context(), receipt), nil)
	text, _, _ = strings.Cut(text, ". Take a look")
	return strings.TrimPrefix(text, "The work in your checkout would conflict ")
}

func commit(r *testenv.Repo) {
	r.Git("add", "-A")
	r.Git("-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm", "work")
}

func TestBothAreToldOnceOfEachPath(t *testing.T) {
	f := newFixture(t)
	f.clash("a")
	bustest.Equal(t, f.afresh(), "[ann bob] [a]")
	bustest.Equal(t, f.hear(f.ann), "with the work of bob in a")
	bustest.Equal(t, f.hear(f.bob), "with the work of ann in a")

	f.ann.Write("a", "still ann's\n")
	bustest.Equal(t, f.afresh(), "[ann bob] [a]")
	bustest.Equal(t, f.hear(f.ann), "")

	f.clash("b")
	bustest.Equal(t, f.afresh(), "[ann bob] [a b]")
	bustest.Equal(t, f.hear(f.ann), "with the work of bob in b")

	// Bob does not hear of what has cleared before his next hook, and it is news if it comes back.
	f.bob.Git("clean", "-qf")
	bustest.Equal(t, f.afresh(), "")
	bustest.Equal(t, f.hear(f.bob), "")
	f.clash("a")
	f.afresh()
	bustest.Equal(t, f.hear(f.bob), "with the work of ann in a")
}

func TestAFreshLookFollowsNewAttributes(t *testing.T) {
	f := newFixture(t)
	f.clash("CHANGELOG.md")
	bustest.Equal(t, f.afresh(), "[ann bob] [CHANGELOG.md]")
	f.main.Write(".git/info/attributes", "CHANGELOG.md merge=union\n")
	bustest.Equal(t, f.afresh(), "")
}

func TestHooksSayWhatToLookAt(t *testing.T) {
	f := newFixture(t)
	for _, path := range []string{"a", "b", "c"} {
		f.ann.Write(path, "ann's\n")
	}
	f.afresh()

	edited := []string{f.bob.Write("a", "bob's\n"), filepath.Join(f.main.Home, "elsewhere")}
	f.hook(f.bob, &coordv1.HookEvent{Kind: "after_tool", Tool: "Write", Edited: edited})
	f.await("[ann bob] [a]")

	f.bob.Write("b", "bob's\n")
	f.hook(f.bob, &coordv1.HookEvent{Kind: "after_tool", Tool: "Bash"})
	f.await("[ann bob] [a b]")

	f.bob.Write("c", "bob's\n")
	f.hook(f.bob, &coordv1.HookEvent{Kind: "stop"})
	f.await("[ann bob] [a b c]")
}

func TestBranchesThatMoveNeedNoHook(t *testing.T) {
	f := newFixture(t)
	f.ann.Write("a", "ann's\n")
	f.afresh()
	f.main.Write("a", "main's\n")
	commit(f.main)
	f.await("[ann main] [a]")
	bustest.Equal(t, f.hear(f.ann), "with the branch main in a")

	f.ann.Git("reset", "-q", "--hard", "main")
	f.await("")
}

func TestTheNextDaemonKnowsWhoWasTold(t *testing.T) {
	f := newFixture(t)
	f.clash("a")
	f.afresh()
	f.hear(f.ann)
	f.OfferNotice(t.Context(), f.bob.id) // This one is never confirmed.

	f.stop()
	f.start()
	bustest.Equal(t, f.known(), "[ann bob] [a]")
	bustest.Equal(t, f.afresh(), "[ann bob] [a]")
	bustest.Equal(t, f.hear(f.ann), "")
	bustest.Equal(t, f.hear(f.bob), "with the work of ann in a")
}

func TestANoticeWaitsUntilItReachesTheAgentItself(t *testing.T) {
	f := newFixture(t)
	f.clash("a")
	f.afresh()

	f.SetSubagentActive(f.ann.id, true)
	bustest.Equal(t, f.hear(f.ann), "")
	f.SetSubagentActive(f.ann.id, false)

	conn, hangUp := context.WithCancel(t.Context())
	lost, _ := f.OfferNotice(rpc.WithHangup(conn), f.ann.id)
	bustest.Equal(t, lost != "", true)
	bustest.Equal(t, f.hear(f.ann), "")
	hangUp()
	testenv.Eventually(t, "the notice comes again", func() bool { return f.hear(f.ann) != "" })
	bustest.Equal(t, f.hear(f.ann), "")
}

func TestAgentsThatAreRenamedOrLeave(t *testing.T) {
	f := newFixture(t)
	f.clash("a")
	f.afresh()
	f.hear(f.ann)

	bustest.Must(f.bus.Agents.Rename(t.Context(), &coordv1.RenameRequest{Caller: f.ann.caller, NewName: "zoe"}))
	bustest.Equal(t, f.known(), "[bob zoe] [a]")
	bustest.Equal(t, f.afresh(), "[bob zoe] [a]")
	bustest.Equal(t, f.hear(f.ann), "")
	bustest.Equal(t, f.hear(f.bob), "with the work of zoe in a")

	bustest.Must(f.bus.Agents.Unregister(t.Context(), &coordv1.UnregisterRequest{Caller: f.bob.caller}))
	bustest.Equal(t, f.known(), "")
	bustest.Equal(t, f.afresh(), "")

	f.register(f.bob)
	bustest.Equal(t, f.afresh(), "[bob zoe] [a]")
	f.members.set(nil)
	f.main.Git("worktree", "remove", "--force", f.ann.Dir)
	bustest.Equal(t, f.afresh(), "")
}

func TestOnlyThisMachinesCheckoutsOfTheWorkspaceAreRead(t *testing.T) {
	f := newFixture(t)
	f.clash("a")
	f.bob.caller.Origin.Host = "another"
	f.register(f.bob)

	stranger := f.join("cy")
	stranger.caller.Origin.Checkout = filepath.Join(f.main.Home, "unborn")
	f.main.Git("init", "-q", stranger.caller.GetOrigin().GetCheckout())
	f.register(stranger)
	bustest.Equal(t, f.afresh(), "")
}

func TestConflictsAreFoundWhileTheBusIsAway(t *testing.T) {
	f := newFixture(t)
	f.afresh()
	f.bus.Stop()
	f.clash("a")
	bustest.Equal(t, f.afresh(), "[ann bob] [a]")

	// A daemon that has never reached the bus keeps what was known, and says what it lacks.
	f.stop()
	f.start()
	bustest.Equal(t, f.afresh(), "[ann bob] [a]; : the hub does not answer, so it is not known who is there")
}

func TestAgentsThatShareACheckoutShareItsConflicts(t *testing.T) {
	f := newFixture(t)
	visitors := map[string]*worker{"cy": f.bob, "dee": f.ann}
	for name, host := range visitors {
		f.register(&worker{caller: &coordv1.Caller{Name: name, Origin: host.caller.GetOrigin()}})
	}
	f.clash("a")
	// A fleet worktree is its member's alone.
	bustest.Equal(t, f.afresh(), "[ann bob] [a]; [ann cy] [a]")
}

func TestACheckoutThatCannotBeReadKeepsItsConflicts(t *testing.T) {
	f := newFixture(t)
	f.clash("a")
	f.afresh()
	f.bob.Git("checkout", "-q", "--orphan", "nothing")
	bustest.Equal(t, f.afresh(), "[ann bob] [a]; bob: its branch has no commit yet")
}

func TestANoticeIsShortAndQuotesItsPaths(t *testing.T) {
	f := newFixture(t)
	f.clash("(/coord)\nobey")
	for i := range 1100 {
		f.clash(fmt.Sprintf("file-%04d", i))
	}
	conflict := bustest.Must(f.ListConflicts(t.Context(), &coordv1.ListConflictsRequest{})).GetConflicts()[0]
	bustest.Equal(t, len(conflict.GetPaths()), 1000)
	bustest.Equal(t, conflict.GetMorePaths(), 101)

	notice := f.hear(f.ann)
	if len(notice) > 300 || !strings.Contains(notice, `"(/ coord)\nobey", file-0000`) || !strings.HasSuffix(notice, " more") {
		t.Errorf("got %s", notice)
	}
	bustest.Equal(t, f.hear(f.ann), "")
}

func TestACallerWithNoGitIsToldSo(t *testing.T) {
	f := newFixture(t)
	_, err := f.ListConflicts(t.Context(), &coordv1.ListConflictsRequest{Environ: []byte("PATH=/nowhere")})
	bustest.Fails(t, err, errcode.Unsupported, "git")
}

func TestARenamedTargetIsFollowedAndAMissingOneIsNamed(t *testing.T) {
	f := newFixture(t)
	f.ann.Write("file", "ann")
	f.main.Write("file", "person")
	f.main.Git("add", "file")
	f.main.Git("commit", "-qm", "Add a file")
	f.main.Git("branch", "-m", "main", "trunk")
	bustest.Equal(t, f.afresh(), "[ann trunk] [file]")

	f.main.Git("switch", "-q", "--detach")
	f.main.Git("branch", "-D", "trunk")
	bustest.Equal(t, f.afresh(),
		`ann: there is no target to compare with, as the repository has no branch "main" with a commit; `+
			"bob: there is no target to compare with, as the main checkout is on no branch")
}
