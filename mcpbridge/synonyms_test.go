package mcpbridge

import (
	"strings"
	"testing"
)

func TestATaskCanBeSentInPlainWords(t *testing.T) {
	ann, bob := twoAgents(t)
	for arguments, want := range map[string]string{
		`{"target":"bob","task":"fix the test"}`:                           `"description":"fix the test"`,
		`{"task":"fix the test"}`:                                          `"description":"fix the test"`,
		`{"to":"bob","description":"fix it","priority":"Urgent"}`:          `"priority":"high"`,
		`{"assignee":"bob","title":"Paging","description":"Add it"}`:       `"payload":{"description":"Add it","title":"Paging"}`,
		`{"target":"bob","title":"Sum","task":{"n":12345678901234567890}}`: `"payload":{"n":12345678901234567890,"title":"Sum"}`,
	} {
		id := field[string](t, ann.call("send_task", arguments), "task_id")
		bob.call("claim_task", `{"taskId":"`+id+`"}`, want)
		bob.call("update_task", `{"id":"`+id+`","status":"done","summary":"fixed"}`, `"status":"completed"`, `"result":"fixed"`)
	}
	ann.fails("send_task", `{"target":"bob","task":" "}`, "the task is empty")
	ann.fails("send_task", `{"task":{"type":"review"}}`, "is required")
}

func TestASynonymDoesNotLoseADependencyOrARecipient(t *testing.T) {
	ann, bob := twoAgents(t)
	ann.call("send_message", `{"recipient":"bob","message":"for you alone"}`, `"ok":true`)
	bob.call("read_messages", `{}`, `"to":"bob"`)

	first := field[string](t, ann.call("send_task", `{"target":"bob","task":"first"}`), "task_id")
	second := field[string](t, ann.call("send_task", `{"target":"bob","task":"second","dependencies":"`+first+`"}`), "task_id")
	bob.call("fetch_status", `{"id":"`+second+`"}`, `"depends_on":["`+first+`"]`)
}

func TestAResultNamesTheArgumentsThatHadNoEffect(t *testing.T) {
	ann, _ := twoAgents(t)
	ann.call("list_tasks", `{"mine":true,"agentId":"ann","wait_for_previous":true}`, `"ignored_arguments":["mine"]`)
	ann.call("read_messages", `{"agent_id":"bob"}`, `"ignored_arguments":["agent_id"]`)
	if got := ann.call("list_tasks", `{"params":{"status":"open"},"target":null}`); strings.Contains(got, "ignored") {
		t.Errorf("got %s", got)
	}
}
