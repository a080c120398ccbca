package mcpbridge

// The tests in this file run the tools against a real bus in this process. That has
// none of a machine's services, so the bridge sees it as it would a hub.

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/store/storetest"
)

func startBus(t *testing.T) drpc.Conn {
	t.Helper()
	return bustest.Start(t, storetest.SQLite(t)).Conn
}

// twoAgents returns ann and bob, who have joined one bus with all tools.
func twoAgents(t *testing.T) (ann, bob *client) {
	t.Helper()
	conn := startBus(t)
	ann = connect(t, conn, Options{Sets: All, Bound: "ann"})
	bob = connect(t, conn, Options{Sets: All, Bound: "bob"})
	ann.call("join", `{"role":"lead"}`)
	bob.call("join", `{"role":"coder"}`)
	return ann, bob
}

// field returns one top-level field of a result.
func field[T any](t *testing.T, result, name string) (value T) {
	t.Helper()
	var members map[string]json.RawMessage
	if err := json.Unmarshal([]byte(result), &members); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal(members[name], &value); err != nil {
		t.Fatalf("no field %s in %.500s", name, result)
	}
	return value
}

func TestARoomsPostsReachOnlyItsMembers(t *testing.T) {
	ann, bob := twoAgents(t)
	ann.call("join_room", `{"room":"api"}`)
	ann.call("set_room_topic", `{"room":"api","topic":"v2"}`, `"topic":"v2"`)
	ann.call("set_room_motd", `{"room":"api"}`, `"motd":""`)
	bob.call("join_room", `{"room":"api"}`, `"topic":"v2"`, `"members":["ann","bob"]`, `"memberCount":2`)

	ann.call("send_message", `{"room":"api","text":"first @bob"}`)
	bob.call("read_messages", `{}`, `"text":"first @bob"`, `"mentions":["bob"]`)
	bob.call("leave_room", `{"room":"api"}`, `"ok":true`)
	ann.call("send_message", `{"room":"api","text":"second"}`)
	bob.call("wait_for_message", `{"timeoutMs":1}`, `{"ok":false,"timedOut":true}`)

	bob.call("list_rooms", `{}`, `"room":"api"`, `"members":["ann"]`, `"createdBy":"ann"`)
	bob.call("leave_room", `{"room":"general"}`, `"ok":false`)
}

func TestAMessageByItsIDSaysWhoHasIt(t *testing.T) {
	ann, bob := twoAgents(t)
	id := field[string](t, ann.call("send_message", `{"to":"bob","text":"hello"}`), "id")
	bob.call("read_messages", `{"peek":true}`, `"text":"hello"`)
	bob.call("status", `{}`, `"inboxUnread":1`, `"oldestUnreadAt"`)
	ann.call("read_messages", `{"id":"`+id+`"}`, `"text":"hello"`, `"agent":"bob"`, `"state":"queued"`)
}

func TestAStatusHasItsOwnKeys(t *testing.T) {
	ann, bob := twoAgents(t)
	ann.call("post_status", `{"status":"testing","detail":"the parser"}`)
	bob.call("read_messages", `{"source":"status"}`, `"agentId":"ann"`, `"status":"testing"`, `"detail":"the parser"`)
}

func TestADryRunOfPruneSaysWhatItWouldRemove(t *testing.T) {
	ann, _ := twoAgents(t)
	ann.call("prune", `{"dryRun":true,"olderThanDays":0.5}`, `"wouldRemove"`, `"olderThanDays":0.5`)
	ann.call("prune", `{}`, `"removed"`, `"olderThanDays":7`)
}

func TestABoundSessionFollowsItsRename(t *testing.T) {
	ann, bob := twoAgents(t)
	bob.call("rename_agent", `{"newAgentId":"rob"}`, `"from":"bob"`, `"to":"rob"`)
	bob.call("send_message", `{"to":"ann","text":"it is me"}`)
	ann.call("read_messages", `{"source":"inbox"}`, `"from":"rob"`)
}

func TestAReportedTransportShowsUntilItIsCleared(t *testing.T) {
	for tool, want := range map[string]string{
		"clear_transport": `"removed":true`,
		"detach_agent":    `"hadMarker":true`,
	} {
		t.Run(tool, func(t *testing.T) {
			ann, bob := twoAgents(t)
			bob.call("report_transport", `{"transport":"pager","since":5}`, `"transport":"pager"`, `"since":5`)
			bob.call("heartbeat", `{}`, `"ok":true`)
			bob.call("status", `{}`, `"attached":true`)
			ann.call("list_agents", `{}`, `"capabilities":["pager"]`)

			bob.call(tool, `{}`, want)
			bob.call("status", `{}`, `"attached":false`)
		})
	}
}

func TestJoinSucceedsEvenIfItsPaneCannotBeAttached(t *testing.T) {
	bob := connect(t, startBus(t), Options{})
	bob.call("join", `{"agentId":"bob","attach":true,"readInbox":false}`,
		`{"ok":true,"attach":{"ok":false`, `"attached":false`, `"inbox":null`)
}

func TestUnregisterTakesAnAgentOffTheRoster(t *testing.T) {
	_, bob := twoAgents(t)
	bob.call("unregister", `{}`, `"removed":true`)
	bob.call("status", `{}`, `"registered":false`)
	bob.call("register", `{"project":"web"}`, `"project":"web"`)
}

func TestAReservationRefusesAnotherAgentUntilItIsReleased(t *testing.T) {
	ann, bob := twoAgents(t)
	ann.call("reserve_files", `{"paths":["src/*.go"]}`, `"reserved":["src/*.go"]`, `"holder":"ann"`, `"exclusive":true`)
	bob.call("reserve_files", `{"paths":["src/a.go"]}`, `"ok":false`, `"conflicts":[{`)
	ann.call("release_files", `{}`, `"count":1`)
	bob.call("reserve_files", `{"paths":["src/a.go"],"exclusive":false}`, `"holder":"bob"`, `"exclusive":false`)
}

func TestANoteIsReplacedByItsNameAndRemoved(t *testing.T) {
	ann, _ := twoAgents(t)
	ann.call("share_context", `{"name":"api","text":"v1"}`, `"author":"ann"`)
	ann.call("share_context", `{"name":"api","text":"v2"}`, `"replaced":"`)
	ann.call("share_context", `{"name":"api","remove":true}`, `"removed":"api"`)
	ann.call("share_context", `{"name":"api","remove":true}`, `"ok":false`)
}

func TestATaskGoesFromItsSenderToARoleAndBack(t *testing.T) {
	ann, bob := twoAgents(t)
	sent := ann.call("send_task", `{"target":"coder","task":{"description":"fix it"}}`, `"status":"pending"`)
	task := fmt.Sprintf(`"task_id":%q`, field[string](t, sent, "task_id"))

	ann.call("claim_task", `{}`, `"ok":false`, "no task is ready")
	bob.call("claim_task", `{}`, `"description":"fix it"`, `"assigned_agent":"bob"`)
	ann.call("fetch_status", `{`+task+`,"timeoutMs":1}`, `"timedOut":true`)
	bob.call("update_task", `{`+task+`,"status":"completed","result":[1,2]}`, `"status":"completed"`)
	ann.call("fetch_status", `{`+task+`}`, `"result":[1,2]`, `"completed_at"`)

	if listed := ann.call("list_tasks", `{}`, `"status":"completed"`); strings.Contains(listed, "priority") {
		t.Errorf("the normal priority is listed: %s", listed)
	}
	ann.call("fetch_status", `{"task_id":"none"}`, `"ok":false`)
}

func TestAPriorityInsideATaskCountsIfItIsOne(t *testing.T) {
	ann, _ := twoAgents(t)
	for arguments, want := range map[string]string{
		`"task":{"description":"a","priority":"high"}`:                  "high",
		`"task":{"description":"a","priority":"high"},"priority":"low"`: "low",
		`"task":{"description":"a","priority":"urgent"}`:                "normal",
		`"task":{"description":"a","priority":1}`:                       "normal",
	} {
		ann.call("send_task", `{"target":"bob",`+arguments+`}`, `"priority":"`+want+`"`)
	}
}

func TestAFieldThatWasCutFromATaskCanBeReadInPages(t *testing.T) {
	ann, _ := twoAgents(t)
	background := `{"log":"` + strings.Repeat("é", 2*resultBudget) + `"}`
	sent := ann.call("send_task", `{"target":"bob","task":{"description":"read"},"context":`+background+`}`)
	task := fmt.Sprintf(`"task_id":%q`, field[string](t, sent, "task_id"))
	ann.call("fetch_status", `{`+task+`}`, `"cut":["context"]`, `"description":"read"`)

	var whole strings.Builder
	for offset := 0; ; {
		page := ann.call("fetch_status", fmt.Sprintf(`{%s,"field":"context","offset":%d}`, task, offset))
		whole.WriteString(field[string](t, page, "text"))
		if !strings.Contains(page, "nextOffset") {
			break
		}
		offset = field[int](t, page, "nextOffset")
	}
	if whole.String() != background {
		t.Errorf("got %d bytes, want %d", whole.Len(), len(background))
	}
}

func TestANotificationArrivesAsMail(t *testing.T) {
	ann, bob := twoAgents(t)
	ann.call("notify", `{"target":"bob","message":"main is red"}`, `"task_id"`)
	bob.call("read_messages", `{}`, "main is red")
}

func TestAnApprovalOutlastsTheWaitForIt(t *testing.T) {
	ann, bob := twoAgents(t)
	asked := bob.call("request_approval", `{"reason":"push","approver_role":"lead","timeoutMs":1}`, `"timedOut":true`)
	id := field[string](t, asked, "approval_id")

	decision := `{"approval_id":"` + id + `","decision":"approved"}`
	bob.call("decide_approval", decision, `"ok":false`)
	ann.call("decide_approval", decision, `"status":"approved"`, `"decided_by":"ann"`)
	bob.call("fetch_status", `{"task_id":"`+id+`"}`, `{"ok":true`, `"task_type":"approval_request"`, `"status":"approved"`)
}

func TestAMeshAgentTakesItsRoleAsItsNameIfThatIsFree(t *testing.T) {
	conn := startBus(t)
	ann := connect(t, conn, Options{Bound: "ann"})
	opts := Options{Sets: Mesh, Getenv: func(name string) string { return map[string]string{"ROLE": "tester"}[name] }}
	for range 2 {
		connect(t, conn, opts).call("list_tasks", `{}`)
	}

	roster := ann.call("list_agents", `{}`, `"agentId":"tester"`)
	if got := strings.Count(roster, `"role":"tester"`); got != 2 {
		t.Errorf("%d agents have the role, want 2: %s", got, roster)
	}
}

func TestAHubHasNoResourcesAndNoSharedTools(t *testing.T) {
	ann, _ := twoAgents(t)
	mustContain(t, string(ann.request("resources/list", nil).Result), `"resources":[]`)
	mustContain(t, string(ann.request("tools/list", nil).Result), "send_message")
	ann.fails("files__read", `{}`, "has no call")
}

func TestAListWithoutToolsIsEmptyAndNotNull(t *testing.T) {
	c := connect(t, startBus(t), Options{Sets: Servers})
	mustContain(t, string(c.request("tools/list", nil).Result), `"tools":[]`)
}

func TestTheInstructionsNameOnlyToolsThatAreThere(t *testing.T) {
	conn := startBus(t)
	for _, sets := range []Sets{Core, AgentCoord, Mesh, Fleet, Servers} {
		listed := string(connect(t, conn, Options{Sets: sets}).request("tools/list", nil).Result)
		for _, name := range []string{"join", "read_messages"} {
			isNamed := strings.Contains(instructions(sets, false), name)
			isListed := strings.Contains(listed, `"name":"`+name+`"`)
			if isNamed != isListed {
				t.Errorf("set %d: %s is named: %t, and listed: %t", sets, name, isNamed, isListed)
			}
		}
	}
}
