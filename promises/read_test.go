package promises

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"cdr.dev/slog/v3"
	"google.golang.org/protobuf/proto"
	"storj.io/drpc"

	"github.com/agentcoord/coord/agentcontext"
	"github.com/agentcoord/coord/internal/bus"
	"github.com/agentcoord/coord/internal/bus/activity"
	"github.com/agentcoord/coord/internal/bus/notes"
	"github.com/agentcoord/coord/internal/context/history"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/hub/auth"
	"github.com/agentcoord/coord/internal/hub/checkouts"
	"github.com/agentcoord/coord/internal/hub/link"
	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/jobs"
	"github.com/agentcoord/coord/internal/text/userjson"
	"github.com/agentcoord/coord/mcpbridge/servers"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// unread are the tables whose values are only compared. No answer shows them, or
// their owners would act on them: start a program, or look for a process or a pane.
// What they hold in protobuf or in our own JSON is in rpcs.txt and stored.txt.
var unread = []string{
	"conflicts", "context_sources_removed", "fleet_agents", "horizon", "hub_identity", "hub_replicas", "import_runs", "imported",
	"instructions_seen", "jobs", "landings", "link_marks", "local_seats", "local_transcripts", "open_work", "panes",
	"search_marks", "server_accepted", "server_tools", "wakes", "wipes",
}

// reading asks today's code what a stored database says.
type reading struct {
	*testing.T

	db     database
	ws     *store.Workspace
	conn   drpc.Conn
	tables []string
}

// servicesRead checks that the rows still mean what the scenario did, and returns
// the tables that this took. No check may depend on how old the rows are.
func servicesRead(t *testing.T, db database, ws *store.Workspace) (tables []string) {
	r := &reading{T: t, db: db, ws: ws, conn: serveBus(t, ws), tables: []string{"workspaces"}}
	for _, part := range []func(context.Context){r.work, r.mail, r.agents, r.usage, r.servers, r.hub, r.contexts} {
		part(t.Context())
	}
	return r.tables
}

// says wants each of the phrases in an answer that comes from the tables.
func (r *reading) says(tables string, answer any, phrases ...string) {
	r.Helper()
	r.tables = append(r.tables, strings.Fields(tables)...)
	text := fmt.Sprint(answer)
	if m, ok := answer.(proto.Message); ok {
		text = string(userjson.Snake(m))
	}
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			r.Errorf("%s: %s is not in %.3000s", tables, phrase, text)
		}
	}
}

func (r *reading) value(query string) string { return fmt.Sprintf("%s", r.db.rows(query)[0][0]) }

func (r *reading) work(ctx context.Context) {
	tasks := coordv1.NewDRPCTaskServiceClient(r.conn)
	first := r.value(`SELECT id FROM tasks WHERE title = 'Write the change'`)
	r.says("tasks task_bodies task_dependencies", must(tasks.ListTasks(ctx, &coordv1.ListTasksRequest{Target: "bob", Status: "blocked", Full: true})),
		`"description":"Review the change"`, `"priority":"normal"`, `"depends_on":["`+first)
	r.says("approvals", must(coordv1.NewDRPCApprovalServiceClient(r.conn).ListApprovals(ctx, &coordv1.ListApprovalsRequest{Status: "rejected", TaskId: first})),
		"Drop the index", `"requester":"ann"`, `"approver_role":"human"`)
	elsewhere := &coordv1.Caller{Name: "bob", Origin: &coordv1.Origin{Host: "other", Checkout: "/other"}}
	r.says("reservations strict_reservations", must(coordv1.NewDRPCReservationServiceClient(r.conn).CheckEdit(ctx, &coordv1.CheckEditRequest{
		Caller: elsewhere, Paths: []string{"api/orders.go"},
	})), `"denied":true`, `"holder":"ann"`)
	r.says("events", must(coordv1.NewDRPCAuditServiceClient(r.conn).ListEvents(ctx, &coordv1.ListEventsRequest{Filter: &coordv1.AuditFilter{TaskId: first}})),
		"task.claim", "approval.reject")
	for _, row := range r.db.rows(`SELECT task_id FROM task_work`) { // The first schemas have none.
		r.says("task_work", must(tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: row[0].(string)})),
			`"branch":"eve"`, `"files":["paging.conf"]`, `"state":"waiting"`)
	}
	r.says("masking", must(coordv1.NewDRPCMaskingServiceClient(r.conn).GetMasking(ctx, &coordv1.GetMaskingRequest{})), `"enabled":true`)
}

func (r *reading) mail(ctx context.Context) {
	messages := coordv1.NewDRPCMessageServiceClient(r.conn)
	inbox := func(name string) *coordv1.ReadResponse {
		return must(messages.Read(ctx, &coordv1.ReadRequest{Caller: &coordv1.Caller{Name: name}, Source: "inbox", Peek: true}))
	}
	r.says("messages streams cursors", inbox("ann"), "Please add paging — für «alle» 订单", `"kind":"direct"`)
	r.says("spans", inbox("bob"), "On it", `"redelivered":true`)
	r.says("pushes", must(messages.GetMessage(ctx, &coordv1.GetMessageRequest{Id: r.value(`SELECT id FROM messages WHERE text = 'The schema moved'`)})), `"state":"delivered"`)
	r.says("rooms", must(messages.ListRooms(ctx, &coordv1.ListRoomsRequest{})), `"name":"api"`)
	r.says("replies", must(messages.Send(ctx, &coordv1.SendRequest{Caller: &coordv1.Caller{Name: "ann", Key: sendKey}, To: "bob", Text: "On it"})),
		r.value(`SELECT id FROM messages WHERE text = 'On it' ORDER BY seq`))
	r.says("search_index", must(coordv1.NewDRPCSearchServiceClient(r.conn).Search(ctx, &coordv1.SearchRequest{Words: "please"})), "add paging")
	ann := &coordv1.Caller{Name: "ann"} // her cursor passes the place that the archived message returns to
	must(messages.Confirm(ctx, &coordv1.ConfirmRequest{Lease: must(messages.Read(ctx, &coordv1.ReadRequest{Caller: ann})).GetLease()}))
	handedOut := r.db.rows(`SELECT agent_id FROM archived_handouts`) // The first schemas have none.
	restored := must(coordv1.NewDRPCArchiveServiceClient(r.conn).Restore(ctx, &coordv1.RestoreRequest{Caller: ann}))
	r.says("archived_members", restored, `"memberships":1`)
	r.says("archived_messages archived_unread", inbox("ann"), "From long ago")
	if len(handedOut) > 0 {
		r.says("archived_handouts", inbox("ann"), `"redelivered":true`)
	}
	for _, erased := range r.db.rows(`SELECT id FROM erased_messages`) { // the first schema has none
		r.says("erased_messages", must(coordv1.NewDRPCArchiveServiceClient(r.conn).ListErasures(ctx, &coordv1.ListErasuresRequest{})), erased[0].(string))
	}
}

func (r *reading) agents(ctx context.Context) {
	agents := coordv1.NewDRPCAgentServiceClient(r.conn)
	get := func(name string) *coordv1.GetAgentResponse {
		return must(agents.GetAgent(ctx, &coordv1.GetAgentRequest{Caller: &coordv1.Caller{Name: name}}))
	}
	r.says("agents", get("ann"), `"role":"api"`)
	r.says("pauses", get("bob"), `"paused":true`)
	r.says("transports", get("cy"), "tmux-push")
	session := &coordv1.Caller{Session: r.value(`SELECT id FROM sessions WHERE client = 'claude'`)}
	r.says("sessions", must(agents.WhoAmI(ctx, &coordv1.WhoAmIRequest{Caller: session})), `"name":"dee"`)
	r.says("aliases", must(coordv1.NewDRPCAuditServiceClient(r.conn).ListEvents(ctx, &coordv1.ListEventsRequest{Filter: &coordv1.AuditFilter{Agent: "bob"}})), `"actor":"robert"`)
	r.says("baselines", must(coordv1.NewDRPCBaselineServiceClient(r.conn).GetBaseline(ctx, &coordv1.GetBaselineRequest{Caller: session})), `"client":"claude"`)
	person := &coordv1.Caller{Origin: &coordv1.Origin{Login: "jo"}}
	r.says("wake_budgets", must(coordv1.NewDRPCBrakeServiceClient(r.conn).Resume(ctx, &coordv1.ResumeRequest{Caller: person, Name: "bob"})), `"wakes":50`)
	if len(r.db.rows(`SELECT 1 FROM limits`)) > 0 { // The first schemas have none.
		r.says("limits", get("dee"), `"cause":"billing"`)
		r.says("troubles", get("gus"), `"kind":"stopped"`)
	}
	r.says("local_activity", must(activity.New(r.ws, r.conn).ListActivity(ctx, &coordv1.ListActivityRequest{Kinds: []string{"prompt"}})), "Go on")
}

func (r *reading) usage(ctx context.Context) {
	if len(r.db.rows(`SELECT 1 FROM usage_responses`)) == 0 {
		return // The first schemas have none.
	}
	client := coordv1.NewDRPCUsageServiceClient(r.conn)
	const row = `{"key":"dee","input":1,"output":2,"cache_read":3,"cache_write":4}`
	r.says("usage_hours usage_accounts usage_gaps", must(client.GetUsage(ctx, &coordv1.GetUsageRequest{})), row, "it keeps no counts")
	withinItsHour := time.Date(2020, 1, 1, 10, 10, 0, 0, time.UTC).UnixMilli()
	r.says("usage_responses", must(client.GetUsage(ctx, &coordv1.GetUsageRequest{Since: withinItsHour})), row)
	r.says("usage_readers", must(client.ReportUsage(ctx, &coordv1.ReportUsageRequest{})), `"serial":7`)

	hold := r.db.rows(`SELECT agent_id, ended_at, task_id FROM task_holds WHERE task_id IN (SELECT task_id FROM task_work)`)[0]
	record := &coordv1.UsageRecord{Id: "late", AgentId: hold[0].(string), At: hold[1].(int64), Input: 1}
	must(client.ReportUsage(ctx, &coordv1.ReportUsageRequest{Records: []*coordv1.UsageRecord{record}}))
	r.says("task_holds", must(client.GetUsage(ctx, &coordv1.GetUsageRequest{By: "task"})), hold[2].(string))
}

func (r *reading) contexts(ctx context.Context) {
	history := history.New(r.ws)
	snap := must(history.Load(ctx, ".", "1"))
	r.says("context_snapshots context_rows", snapshot.New(snap.GetResources()), snap.GetWorkspaceHash(), "instruction_file:AGENTS.md")
	r.says("context_blobs", must(history.Content(ctx, snap, "AGENTS.md", "AGENTS.md")), "Use tabs.")
	root := must(filepath.EvalSymlinks(r.TempDir()))
	service := agentcontext.New(agentcontext.Options{Store: r.ws, Checkouts: func() []string { return []string{root} }})
	r.says("context_sources", must(service.ListSources(ctx, &coordv1.ListSourcesRequest{Checkout: root})), filepath.Join(root, "skills"))
	must(0, history.ForgetAllBut(ctx, nil)) // a file goes with the last snapshot that refers to it
	r.says("context_refs", must(history.MissingBlobs(ctx, []string{snapshot.HashContent([]byte("Use tabs.\n"))})), snapshot.HashContent([]byte("Use tabs.\n")))

	r.says("notes", must(coordv1.NewDRPCNoteServiceClient(r.conn).ListNotes(ctx, &coordv1.ListNotesRequest{})), "Tokens last a week")
	away := rpc.InProcess(slog.Make(), rpc.NewRouter(nil))
	defer away.Close()
	r.says("local_notes", must(must(notes.OpenMirror(ctx, r.ws, away, nil)).Rows(ctx, "", nil)), "note:auth")
}

func (r *reading) servers(ctx context.Context) {
	root := r.TempDir()
	must(0, os.WriteFile(filepath.Join(root, "serve.sh"), []byte(serveScript), 0o600))
	grants := trust.New(r.ws, func(string) string { return r.value(`SELECT repository FROM trust`) })
	seal := grants.Fingerprint(trust.Subject{Kind: "server", Name: "inner", Checkout: root, Entry: r.value(`SELECT entry FROM trust`), Argv: []string{"sh", "serve.sh"}})
	r.says("trust", grants.Check(ctx, seal), "<nil>")

	manager := servers.New(servers.Options{Store: r.ws})
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { _ = manager.Run(ctx) })
	r.says("server_calls", must(manager.ListServerCalls(ctx, &coordv1.ListServerCallsRequest{Server: "inner"})), `"tool":"list_agents"`)
}

func (r *reading) hub(ctx context.Context) {
	// It is offered no snapshots, so it does not dial.
	linked := must(link.Open(ctx, link.Options{Store: r.ws, Jobs: jobs.New(r.ws), Hold: func() func() { return func() {} }}))
	defer linked.Close()
	r.says("link", must(linked.GetLink(ctx, &coordv1.GetLinkRequest{})), `"workspace":"shop"`, `"person":"jo"`)

	var access coordv1.HubAccess
	must(0, proto.Unmarshal([]byte(r.value(`SELECT access FROM link`)), &access))
	door := auth.NewAuthenticator(auth.Tokens{Store: r.ws}, nil)
	must(0, door.Refresh(ctx))
	r.says("hub_people", door.IsPersonName("shop", "Jo"), "true")
	r.says("hub_tokens", must(door.Verify(ctx, access.GetToken())), "jo person")
	r.says("hub_checkouts", must(checkouts.New(r.ws).List(ctx)), snapshot.ShortHash(r.value(`SELECT workspace_hash FROM context_snapshots WHERE checkout = '.'`)))
}

func serveBus(t *testing.T, ws *store.Workspace) drpc.Conn {
	router := rpc.NewRouter(nil)
	must(bus.Open(t.Context(), ws, router, bus.Options{Name: "stored"}))
	conn := rpc.InProcess(slog.Make(), router)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}
