package model_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/e2e/editors/model"
)

// ask sends the model a prompt with one tool on offer, or none, and returns its answer.
func ask(t *testing.T, m *model.Model, path, prompt, tool string) string {
	t.Helper()
	tools := "[]"
	if tool != "" {
		tools = fmt.Sprintf(`[{"name":%q}]`, tool)
	}
	body := fmt.Sprintf(`{"stream":true,"input":%q,"tools":%s}`, prompt, tools)
	resp, err := http.Post(m.URL+path, "application/json", strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(answer)
}

func TestEveryAPIFollowsTheScript(t *testing.T) {
	m := model.Start(t)
	for path, shellTool := range map[string]string{
		"/v1/messages":                       "Bash",
		"/v1/responses":                      "exec_command",
		"/v1/chat/completions":               "bash",
		"/v1/models/m:streamGenerateContent": "run_shell_command",
	} {
		chat := m.Script(model.Shell("true"), model.Write("/a/file", "x"), model.Call("join", nil), model.Say("finished"))
		ask(t, m, path, chat.Prompt, "") // A request without tools takes no step.
		for _, want := range []string{`"` + shellTool + `"`, "/a/file", `"coord_join"`, `"finished"`, `"done"`} {
			if got := ask(t, m, path, chat.Prompt, "coord_join"); !strings.Contains(got, want) {
				t.Errorf("%s: want %s in\n%s", path, want, got)
			}
		}
		if first := chat.Await(chat.Prompt); len(chat.Requests()) != 5 || !first.Offers("join") {
			t.Errorf("%s: the requests were %+v", path, chat.Requests())
		}
	}
}

func TestTheFirstPromptInARequestPicksTheChat(t *testing.T) {
	m := model.Start(t)
	worker := m.Script(model.Say("the worker"))
	lead := m.Script(model.Say("the lead"))
	if got := ask(t, m, "/v1/messages", lead.Prompt+" and hand on "+worker.Prompt, "Bash"); !strings.Contains(got, "the lead") {
		t.Errorf("got\n%s", got)
	}
}

func TestAToolThatIsOnlyOfferedInCodeIsCalledFromCode(t *testing.T) {
	m := model.Start(t)
	chat := m.Script(model.Call("join", nil))
	if got := ask(t, m, "/v1/responses", chat.Prompt, "exec"); !strings.Contains(got, "await tools.mcp__coord__join({})") {
		t.Errorf("got\n%s", got)
	}
}

func TestAStepWaitsForItsCue(t *testing.T) {
	m := model.Start(t)
	chat := m.Script(model.Say("mended").When("it is broken"))
	if got := ask(t, m, "/v1/messages", chat.Prompt, "Bash"); !strings.Contains(got, `"done"`) {
		t.Errorf("before the cue, got\n%s", got)
	}
	if got := ask(t, m, "/v1/messages", chat.Prompt+"\nit is broken", "Bash"); !strings.Contains(got, `"mended"`) {
		t.Errorf("after the cue, got\n%s", got)
	}
	if got := chat.Transcript(); got != "request 0:\nrequest 1:\n\tit is broken\n" {
		t.Errorf("the transcript is %q", got)
	}
}

func TestTheLastTaskInARequestPicksTheChat(t *testing.T) {
	m := model.Start(t)
	first := m.ScriptTask(model.Say("the first"))
	second := m.ScriptTask(model.Say("the second"))
	lead := m.Script(model.Say("the lead"))
	for prompt, want := range map[string]string{
		second.Prompt + first.Prompt: "the first",
		first.Prompt + second.Prompt: "the second",
		lead.Prompt + first.Prompt:   "the lead",
	} {
		if got := ask(t, m, "/v1/messages", prompt, "Bash"); !strings.Contains(got, want) {
			t.Errorf("want %s in\n%s", want, got)
		}
	}
}

func TestAReflexComesAheadOfTheScript(t *testing.T) {
	m := model.Start(t)
	chat := m.Script(model.Say("as planned"))
	m.Whenever(func(req model.Request) bool { return req.Has("news") }, model.Say("noted"))
	for _, c := range []struct{ text, want string }{{" news", "noted"}, {" news", "noted"}, {"", "as planned"}} {
		if got := ask(t, m, "/v1/messages", chat.Prompt+c.text, "Bash"); !strings.Contains(got, c.want) {
			t.Errorf("want %s in\n%s", c.want, got)
		}
	}
}

func TestUsageIsTheSumOfWhatWasReported(t *testing.T) {
	m := model.Start(t)
	chat := m.Script()
	if got := ask(t, m, "/v1/responses", chat.Prompt, "Bash"); !strings.Contains(got, `"input_tokens":1315`) {
		t.Errorf("the input does not include the cache:\n%s", got)
	}
	ask(t, m, "/v1/models/m:streamGenerateContent", chat.Prompt, "")

	if got, want := m.Usage(), (model.Tokens{Input: 209, Output: 69, CacheRead: 2015, CacheWrite: 207}); got != want {
		t.Errorf("the usage is %+v, want %+v", got, want)
	}
	side := m.UsageOf(func(c model.Charge) bool { return c.Side && c.Editor == "gemini" && c.Chat == chat })
	if want := (model.Tokens{Input: 106, Output: 36, CacheRead: 1010}); side != want {
		t.Errorf("the side requests used %+v, want %+v", side, want)
	}
}

func TestAUsageLimitLastsUntilItsReset(t *testing.T) {
	m := model.Start(t)
	for path, want := range map[string]string{
		"/v1/messages":                       "rate_limit_error",
		"/v1/responses":                      "usage_limit_reached",
		"/v1/chat/completions":               "usage_limit_reached",
		"/v1/models/m:streamGenerateContent": "QUOTA_EXHAUSTED",
	} {
		past := model.UsageLimit(time.Now().Add(-time.Hour))
		chat := m.Script(past, model.Overloaded(), model.UsageLimit(time.Now().Add(time.Hour)))
		for _, want := range []string{"overloaded", want, want} {
			if got := ask(t, m, path, chat.Prompt, "Bash"); !strings.Contains(got, want) {
				t.Errorf("%s: want %s in\n%s", path, want, got)
			}
		}
	}
	if got := m.Usage(); got != (model.Tokens{}) {
		t.Errorf("failures used %+v", got)
	}
}
