package hub_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/hub"
	"github.com/agentcoord/coord/internal/hub/auth"
	"github.com/agentcoord/coord/internal/rpc/tunnel"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestAgentTokenSpeaksOnlyForItsOwn(t *testing.T) {
	t.Parallel()
	ctx, r := t.Context(), start(t, storetest.PostgresURL(t), hub.Options{})
	host, ci := r.connect(r.token(machine("host")), ""), r.connect(r.token(auth.Principal{Name: "ci", Kind: auth.Agent, Roles: []string{"qa"}}), "")
	editor := &coordv1.Origin{Client: "claude", Thread: "thread"}
	ann := bustest.Must(host.agents.Register(ctx, &coordv1.RegisterRequest{Caller: &coordv1.Caller{Session: "ann's", Name: "ann", Origin: editor}})).GetAgent()
	bustest.Must(host.agents.Register(ctx, &coordv1.RegisterRequest{Caller: bustest.As("tester"), Role: "qa"}))
	actor := func(c *coordv1.Caller) (string, error) {
		resp, err := ci.agents.GetAgent(ctx, &coordv1.GetAgentRequest{Caller: c})
		return resp.GetAgent().GetName(), err
	}

	for _, c := range []*coordv1.Caller{{Name: "ann"}, {Bound: "ann"}, {AgentId: ann.GetId()}, {Session: "new", Name: "ann"}, {Name: "stranger"}} {
		bustest.Fails(t, errOf(actor(c)), errcode.Forbidden, "does not speak for")
	}
	for _, c := range []*coordv1.Caller{nil, {Session: "ann's"}, {Origin: editor}, bustest.Person("alice")} {
		bustest.Equal(t, bustest.Must(actor(c)), "ci")
	}
	bustest.Equal(t, bustest.Must(actor(bustest.As("tester"))), "tester")
	bustest.Must(ci.agents.Register(ctx, &coordv1.RegisterRequest{Role: "qa"}))
	bustest.Fails(t, errOf(ci.agents.Register(ctx, &coordv1.RegisterRequest{Role: "manager"})), errcode.Forbidden, `role "manager"`)
	bustest.Fails(t, errOf(ci.agents.Rename(ctx, &coordv1.RenameRequest{NewName: "manager"})), errcode.Forbidden, "does not speak for")
	bustest.Fails(t, errOf(coordv1.NewDRPCArchiveServiceClient(ci).Prune(ctx, &coordv1.PruneRequest{})), errcode.Forbidden, "an agent's")
	bustest.Fails(t, errOf(coordv1.NewDRPCImportServiceClient(ci).ImportRoster(ctx, &coordv1.ImportRosterRequest{})), errcode.Forbidden, "an agent's")

	// Another's lease is not its to confirm, and its own is.
	for _, to := range []string{"ann", "ci"} {
		bustest.Must(host.messages.Send(ctx, &coordv1.SendRequest{To: to, Text: "hello"}))
	}
	theirs := bustest.Must(host.messages.Read(ctx, &coordv1.ReadRequest{Caller: bustest.As("ann")}))
	own := bustest.Must(ci.messages.Read(ctx, &coordv1.ReadRequest{}))
	for _, read := range []*coordv1.ReadResponse{theirs, own} {
		bustest.Must(ci.messages.Confirm(ctx, &coordv1.ConfirmRequest{Lease: read.GetLease()}))
		bustest.Must(host.messages.Release(ctx, &coordv1.ReleaseRequest{Lease: read.GetLease()}))
	}
	bustest.Equal(t, bustest.Texts(bustest.Must(host.messages.Read(ctx, &coordv1.ReadRequest{Caller: bustest.As("ann")}))), "hello*") // as redelivered
	bustest.Equal(t, bustest.Texts(bustest.Must(ci.messages.Read(ctx, &coordv1.ReadRequest{}))), "")
}

func TestAMachineReportsUsageAndAnAgentDoesNot(t *testing.T) {
	t.Parallel()
	r := start(t, sqlite(t), hub.Options{})
	r.token(auth.Principal{Name: "alice", Kind: auth.Person})
	report := func(p auth.Principal) error {
		req := &coordv1.ReportUsageRequest{Records: []*coordv1.UsageRecord{{Id: "1", Input: 1}}}
		return errOf(coordv1.NewDRPCUsageServiceClient(r.connect(r.token(p), "")).ReportUsage(t.Context(), req))
	}
	bustest.Must(0, report(machine("host")))
	bustest.Fails(t, report(auth.Principal{Name: "ci", Kind: auth.Agent}), errcode.Forbidden, "an agent's")
}

func TestOnlyAPersonDecidesForAPerson(t *testing.T) {
	t.Parallel()
	ctx, r := t.Context(), start(t, sqlite(t), hub.Options{})
	hostToken, aliceToken := r.token(machine("host")), r.token(auth.Principal{Name: "alice", Kind: auth.Person})
	host := r.connect(hostToken, "")
	id := bustest.Must(host.approvals.RequestApproval(ctx, &coordv1.RequestApprovalRequest{Caller: bustest.As("ann"), Reason: "deploy?"})).GetApproval().GetId()
	decide := func(c client, caller *coordv1.Caller) (*coordv1.DecideApprovalResponse, error) {
		return c.approvals.DecideApproval(ctx, &coordv1.DecideApprovalRequest{Caller: caller, Id: id, Decision: "approved"})
	}
	for _, caller := range []*coordv1.Caller{nil, bustest.Person("root"), bustest.Person("alice"), bustest.As("human")} {
		bustest.Fails(t, errOf(decide(host, caller)), errcode.Forbidden, "coord hub login")
	}
	bustest.Must(host.agents.Register(ctx, &coordv1.RegisterRequest{Caller: bustest.As("mole"), Role: "carol"}))
	r.token(auth.Principal{Name: "carol", Kind: auth.Person})
	testenv.Eventually(t, "the hub knows carol", func() bool {
		return errcode.Of(errOf(host.messages.Send(ctx, &coordv1.SendRequest{Caller: bustest.As("carol"), Text: "hi"}))) == errcode.Forbidden
	})
	hers := bustest.Must(host.approvals.RequestApproval(ctx, &coordv1.RequestApprovalRequest{Caller: bustest.As("ann"), ApproverRole: "role:carol", Reason: "merge?"}))
	bustest.Fails(t, errOf(host.approvals.DecideApproval(ctx, &coordv1.DecideApprovalRequest{
		Caller: bustest.As("mole"), Id: hers.GetApproval().GetId(), Decision: "approved",
	})), errcode.Forbidden, "only the person")
	human := r.connect(r.token(auth.Principal{Name: "bot", Kind: auth.Agent, Roles: []string{"human"}}), "")
	bustest.Fails(t, errOf(decide(human, bustest.As("human"))), errcode.Forbidden, "only the person")

	both := r.dial(&coordv1.HubAccess{Urls: []string{r.url}, Token: hostToken, PersonToken: aliceToken}, tunnel.ClientOptions{})
	bustest.Fails(t, errOf(decide(both, &coordv1.Caller{Session: "s", Name: "bob"})), errcode.Forbidden, "only the person")
	bustest.Equal(t, bustest.Must(decide(both, bustest.Person("root"))).GetApproval().GetDecidedBy(), "alice")

	bustest.Must(r.store.Tokens().Revoke(ctx, "alice"))
	testenv.Eventually(t, "the link goes on without her", func() bool {
		return bustest.Must(both.Hub().GetHub(ctx, &coordv1.GetHubRequest{})).GetPerson() == ""
	})
	bustest.Fails(t, errOf(both.messages.Send(ctx, &coordv1.SendRequest{Caller: bustest.As("Alice"), Text: "hi"})), errcode.Forbidden, "their own token")
}

func TestWorkspacesAreApart(t *testing.T) {
	t.Parallel()
	ctx, r := t.Context(), start(t, sqlite(t), hub.Options{})
	token := r.token(auth.Principal{Name: "a", Kind: auth.Machine, Workspace: "a"})
	a, b := r.connect(token, ""), r.connect(r.token(machine("any")), "b")
	secret := bustest.Must(b.messages.Send(ctx, &coordv1.SendRequest{Text: "secret"}))
	task := bustest.Must(b.tasks.SendTask(ctx, &coordv1.SendTaskRequest{Description: "secret"})).GetTask()

	bustest.Equal(t, len(bustest.Must(a.messages.History(ctx, &coordv1.HistoryRequest{})).GetMessages()), 0)
	bustest.Fails(t, errOf(a.messages.GetMessage(ctx, &coordv1.GetMessageRequest{Id: secret.GetId()})), errcode.NotFound, "")
	bustest.Equal(t, len(bustest.Must(a.Hub().ListWorkspaces(ctx, &coordv1.ListWorkspacesRequest{})).GetWorkspaces()), 1)
	bustest.Fails(t, errOf(r.connect(token, "b").Hub().GetHub(ctx, &coordv1.GetHubRequest{})), errcode.Refused, `for the workspace "a"`)
	r.request(http.StatusNotFound, token, "GET /tasks/"+task.GetId(), "")
	r.request(http.StatusForbidden, token, "GET /tasks?workspace=b", "")
}

func TestEndOfATokenEndsItsConnections(t *testing.T) {
	t.Parallel()
	ctx, r := t.Context(), start(t, sqlite(t), hub.Options{})
	c := r.connect(r.token(machine("laptop")), "")
	cut := bustest.Must(c.Connect(ctx))
	waited := make(chan error)
	go func() { waited <- errOf(c.messages.Read(ctx, &coordv1.ReadRequest{WaitMs: time.Hour.Milliseconds()})) }()
	bustest.Must(r.store.Tokens().Revoke(ctx, "laptop"))
	<-cut
	bustest.Fails(t, <-waited, errcode.Forbidden, "revoked")

	brief := r.connect(r.token(auth.Principal{Name: "brief", Kind: auth.Machine, ExpiresAt: time.Now().Add(time.Second).UnixMilli()}), "")
	bustest.Fails(t, errOf(brief.messages.Read(ctx, &coordv1.ReadRequest{WaitMs: time.Hour.Milliseconds()})), errcode.Forbidden, "expired")
}

func TestATokenDecidesNoRequestOfItsOwn(t *testing.T) {
	t.Parallel()
	ctx, r := t.Context(), start(t, sqlite(t), hub.Options{})
	team := auth.Principal{Name: "team", Kind: auth.Agent, Agents: []string{"ann", "bob"}, Roles: []string{"qa"}}
	asker, renewed := r.connect(r.token(team), ""), r.connect(r.token(team), "")
	other := r.connect(r.token(auth.Principal{Name: "cy", Kind: auth.Agent, Roles: []string{"qa"}}), "")
	bustest.Must(asker.agents.Register(ctx, &coordv1.RegisterRequest{Caller: bustest.As("bob"), Role: "qa"}))
	bustest.Must(other.agents.Register(ctx, &coordv1.RegisterRequest{Role: "qa"}))
	asked := bustest.Must(asker.approvals.RequestApproval(ctx, &coordv1.RequestApprovalRequest{Caller: bustest.As("ann"), ApproverRole: "qa", Reason: "ship?"}))
	decide := func(c client, name string) error {
		return errOf(c.approvals.DecideApproval(ctx, &coordv1.DecideApprovalRequest{Caller: bustest.As(name), Id: asked.GetApproval().GetId(), Decision: "approved"}))
	}
	for _, name := range []string{"bob", "cy"} { // its other name, and an agent of its role
		bustest.Fails(t, decide(asker, name), errcode.Forbidden, "a token of its own")
		bustest.Fails(t, decide(renewed, name), errcode.Forbidden, "a token of its own")
	}
	bustest.Equal(t, decide(other, "cy"), nil)
}
