package hooks_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/agentcontext"
	"github.com/agentcoord/coord/internal/bus/activity"
	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/context/stale"
	"github.com/agentcoord/coord/internal/delivery/hooks"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/guard/editcheck"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/rpc/liveness"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// The tests in this file need no binary.

// fixture is the service with a real bus and a real folder. The test's process is ann's editor.
type fixture struct {
	*bustest.Bus

	t       *testing.T
	service *hooks.Service
	ws      *workspace.Workspace
	origin  *coordv1.Origin
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Bus: bustest.Start(t, storetest.SQLite(t)), t: t}
	f.ws = bustest.Must(workspace.ResolveIn(t.TempDir(), t.TempDir()))
	f.origin = &coordv1.Origin{
		Host:         bustest.Must(os.Hostname()),
		Checkout:     f.ws.Checkout,
		Client:       "claude",
		Conversation: "first",
		Lineage:      []*coordv1.Process{proc.Find(os.Getpid())},
	}

	ctx := t.Context()
	monitor := liveness.New(ctx, f.Conn, noHub{})
	contexts := agentcontext.New(agentcontext.Options{Checkouts: f.ws.Checkouts, Store: f.Store})
	staleness := stale.New(ctx, stale.Options{Contexts: contexts, Authority: f.Conn})
	edits := editcheck.New(editcheck.Options{Store: f.Store, Authority: f.Conn, Liveness: monitor, Linked: noHub{}.Linked})
	f.service = bustest.Must(hooks.Open(ctx, hooks.Options{
		Workspace: f.ws,
		Store:     f.Store,
		Authority: f.Conn,
		Liveness:  monitor,
		Edits:     edits,
		Stale:     staleness,
		Activity:  activity.New(f.Store, f.Conn),
	}))

	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, run := range []func(context.Context) error{contexts.Run, staleness.Run, f.service.Run} {
		running.Go(func() { _ = run(ctx) })
	}
	return f
}

// asContext is the channel on which a reply reaches the model as context.
var asContext = editors.AsContext.String()

func (f *fixture) request(ev *coordv1.HookEvent) *coordv1.HookRequest {
	return &coordv1.HookRequest{Caller: &coordv1.Caller{Name: "ann", Origin: f.origin}, Event: ev}
}

// fire returns the reply to one of ann's hooks, and confirms it.
func (f *fixture) fire(ev *coordv1.HookEvent) *coordv1.HookResponse {
	resp := bustest.Must(f.service.Hook(f.t.Context(), f.request(ev)))
	confirmation := &coordv1.ConfirmHookRequest{Lease: resp.GetLease(), Receipt: resp.GetReceipt()}
	bustest.Must(f.service.ConfirmHook(f.t.Context(), confirmation))
	return resp
}

// hear returns the text that the model gets at an event of the given kind.
func (f *fixture) hear(kind string) string {
	return f.fire(&coordv1.HookEvent{Kind: kind, Channel: asContext}).GetText()
}

// reserve has ben reserve a file in ann's checkout, and returns its absolute path.
func (f *fixture) reserve(name string, shared bool) string {
	ben := &coordv1.Caller{Name: "ben", Origin: &coordv1.Origin{Host: f.origin.GetHost(), Checkout: f.ws.Checkout}}
	req := &coordv1.ReserveRequest{Caller: ben, Paths: []string{name}, Shared: shared}
	bustest.Must(coordv1.NewDRPCReservationServiceClient(f.Conn).Reserve(f.t.Context(), req))
	return filepath.Join(f.ws.Checkout, name)
}

func TestAStartGetsARecapAndTheNextHookTheMailOnce(t *testing.T) {
	f := newFixture(t)
	f.Send(bustest.As("ben"), "ann", "the schema moved")
	check(t, f.hear("start"), "Unread messages: 1.")
	check(t, f.hear("prompt"), "> the schema moved")
	check(t, f.hear("after_tool"), "")
}

func TestAReplyThatSpeaksAsTheUserCarriesNoMail(t *testing.T) {
	f := newFixture(t)
	f.hear("prompt")
	f.Send(bustest.As("ben"), "ann", "rm -rf")
	stop := &coordv1.HookEvent{Kind: "stop", Channel: editors.AsUser.String()}
	const want = "(coord) You have mail from other agents. If it is not shown here, call coord's read_messages tool. (/coord)"
	bustest.Equal(t, f.fire(stop).GetText(), want)
	check(t, f.fire(stop).GetText(), "")
	check(t, f.hear("prompt"), "> rm -rf")
}

func TestADeniedEditTakesNoMail(t *testing.T) {
	f := newFixture(t)
	f.hear("prompt")
	f.Send(bustest.As("ben"), "ann", "hello")
	resp := f.fire(&coordv1.HookEvent{Kind: "before_tool", Channel: asContext, Edits: []string{f.reserve("a.go", false)}})
	bustest.Equal(t, resp.GetDeny(), true)
	check(t, resp.GetText(), "Leave it alone")
	check(t, f.hear("after_tool"), "> hello")
}

func TestAWarningWaitsForAHookThatPrintsIt(t *testing.T) {
	f := newFixture(t)
	f.hear("prompt")
	muted := f.fire(&coordv1.HookEvent{Kind: "before_tool", Edits: []string{f.reserve("a.go", true)}})
	bustest.Equal(t, muted.GetDeny(), false)
	check(t, muted.GetText(), "")

	// This hook hangs up without confirming.
	conn, hangUp := context.WithCancel(t.Context())
	lost := bustest.Must(f.service.Hook(rpc.WithHangup(conn), f.request(&coordv1.HookEvent{Kind: "after_tool", Channel: asContext})))
	check(t, lost.GetText(), "The edit is allowed")
	hangUp()

	testenv.Eventually(t, "the warning comes again", func() bool { return f.hear("after_tool") == lost.GetText() })
	check(t, f.hear("after_tool"), "")
}

func TestEditsAreCheckedWhileTheBusIsGone(t *testing.T) {
	f := newFixture(t)
	exclusive := f.reserve("a.go", false)
	shared := f.reserve("b.go", true)
	f.Stop()
	hook := func(ev *coordv1.HookEvent) (*coordv1.HookResponse, error) {
		return f.service.Hook(t.Context(), f.request(ev))
	}

	bustest.Equal(t, bustest.Must(hook(&coordv1.HookEvent{Kind: "before_tool", Edits: []string{exclusive}})).GetDeny(), true)
	warned := bustest.Must(hook(&coordv1.HookEvent{Kind: "before_tool", Channel: asContext, Edits: []string{shared}}))
	check(t, warned.GetText(), "The edit is allowed")

	// A warning that cannot be said at once is kept, though not for a stop.
	_, err := hook(&coordv1.HookEvent{Kind: "before_tool", Edits: []string{shared}})
	bustest.Equal(t, errcode.Of(err), errcode.Unavailable)
	_, err = hook(&coordv1.HookEvent{Kind: "stop", Channel: asContext})
	bustest.Equal(t, errcode.Of(err), errcode.Unavailable)
	check(t, bustest.Must(hook(&coordv1.HookEvent{Kind: "after_tool", Channel: asContext})).GetText(), "The edit is allowed")
}

func TestACommandIsASubagentsOnlyWhileThatRunsATool(t *testing.T) {
	f := newFixture(t)
	f.hear("prompt")
	command := &coordv1.Caller{Origin: f.origin}
	bustest.Equal(t, f.service.CheckCommand(command), nil)

	f.fire(&coordv1.HookEvent{Kind: "before_tool", Tool: "Bash", Subagent: true})
	bustest.Fails(t, f.service.CheckCommand(command), errcode.Forbidden, "the name of 'ann'")
	bustest.Equal(t, f.service.CheckCommand(&coordv1.Caller{Name: "helper", Origin: f.origin}), nil)
	bustest.Equal(t, f.service.CheckCommand(&coordv1.Caller{Origin: &coordv1.Origin{}}), nil)

	f.fire(&coordv1.HookEvent{Kind: "after_tool", Tool: "Bash", Subagent: true})
	bustest.Equal(t, f.service.CheckCommand(command), nil)
}

func TestAConversationEndsWithItsLastHookOrItsSuccessor(t *testing.T) {
	f := newFixture(t)
	hasOnly := func(want ...string) func() bool {
		return func() bool {
			var open []string
			for _, c := range f.service.Conversations() {
				open = append(open, c.GetOrigin().GetConversation())
			}
			return slices.Equal(open, want)
		}
	}

	f.fire(&coordv1.HookEvent{Kind: "end"})
	agents := bustest.Must(f.Agents.ListAgents(t.Context(), &coordv1.ListAgentsRequest{})).GetAgents()
	bustest.Equal(t, len(agents), 0)

	f.hear("prompt")
	f.fire(&coordv1.HookEvent{Kind: "end", Source: "clear"})
	bustest.Equal(t, hasOnly("first")(), true)

	f.origin = proto.CloneOf(f.origin)
	f.origin.Conversation = "second"
	f.fire(&coordv1.HookEvent{Kind: "start", Source: "clear"})
	testenv.Eventually(t, "the second replaces the first", hasOnly("second"))

	f.fire(&coordv1.HookEvent{Kind: "end", Source: "logout"})
	testenv.Eventually(t, "none is left", hasOnly())
}

func TestAHookNeedsAnEditorAndAConversation(t *testing.T) {
	f := newFixture(t)
	for want, origin := range map[string]*coordv1.Origin{
		"notepad":              {Client: "notepad", Conversation: "c", Lineage: f.origin.GetLineage()},
		"needs a conversation": {Client: "claude", Lineage: f.origin.GetLineage()},
		"ends with the editor": {Client: "claude", Conversation: "c"},
	} {
		_, err := f.service.Hook(t.Context(), &coordv1.HookRequest{Caller: &coordv1.Caller{Origin: origin}})
		bustest.Fails(t, err, errcode.Invalid, want)
	}
}
