package editors

import (
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/text/failure"
)

func TestAResetIsReadFromAnErrorsText(t *testing.T) {
	now := time.Date(2026, time.December, 30, 22, 10, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"limit · resets 11pm (UTC)":                  "2026-12-30 23:01:00",
		"limit · resets 1:17am (Asia/Tokyo)":         "2026-12-31 16:18:00",
		"limit · resets 3am (Nowhere/Land)":          "2026-12-31 03:01:00",
		"limit · resets Jan 2, 9am":                  "2027-01-02 09:01:00",
		"limit · resets Dec 31 at 9:30am":            "2026-12-31 09:31:00",
		"or try again at Jan 3rd, 2027 4:10 AM.":     "2027-01-03 04:11:00",
		"Access resets at 10:05 PM UTC.":             "2026-12-30 22:06:00",
		"Suggested retry after 3600s.":               "2026-12-30 23:10:00",
		"It will reset after 1h2m3s.":                "2026-12-30 23:12:03",
		"resets 27pm, or retry in 99999999999999h":   "",
		"Request rejected (429), so try again later": "",
	} {
		var wanted time.Time
		if want != "" {
			wanted, _ = time.Parse(time.DateTime, want)
		}
		if got := findReset(text, now); !got.Equal(wanted) {
			t.Errorf("%q: got %v, want %v", text, got.UTC(), wanted)
		}
	}
}

func TestAHookGivesTheCauseOfAFailure(t *testing.T) {
	for _, c := range []struct {
		editor *Editor
		fields string
		want   string
	}{
		{&claude, `"error":"rate_limit"`, failure.UsageLimit},
		{&claude, `"error":"server_error"`, failure.Overloaded},
		{&claude, `"error":"authentication_failed"`, failure.SignIn},
		{&claude, `"error":"unknown","last_assistant_message":"Your credit balance is too low"`, failure.Billing},
		{&claude, `"error":"invalid_request","last_assistant_message":"Prompt is too long"`, failure.Other},
		{&claude, `"error":{"a":"new shape"}`, failure.Other},
		{&opencode, `"error":"APIError","error_status":401`, failure.SignIn},
		{&opencode, `"error":"APIError","error_status":502`, failure.Overloaded},
		{&opencode, `"error_status":429,"error_details":"No quota. Check your billing."`, failure.Billing},
		{&opencode, `"error_details":"Quota exceeded, see your billing. Please retry in 20s."`, failure.UsageLimit},
	} {
		ev, err := c.editor.Parse([]byte(`{"hook_event_name":"StopFailure",` + c.fields + `}`))
		if err != nil || ev.Kind != Idle || ev.Text != "" || ev.Failure.GetCause() != c.want {
			t.Errorf("%s: got %+v, %v, want %s", c.fields, ev, err, c.want)
		}
	}
}

func TestAnEditorThatGoesOnByItselfSaysWhen(t *testing.T) {
	ev, _ := opencode.Parse([]byte(`{"hook_event_name":"RetryWait","error_details":"usage limit","retry_at":1234}`))
	if ev.Kind != Retrying || ev.Failure.GetResetsAt() != 1234 || ev.Failure.GetRetryAt() != 1234 {
		t.Errorf("got %+v", ev)
	}
	ev, _ = claude.Parse([]byte(`{"hook_event_name":"StopFailure","error":"rate_limit","last_assistant_message":"resets 3am"}`))
	if f := ev.Failure; f.GetResetsAt() == 0 || f.GetRetryAt() <= f.GetResetsAt() {
		t.Errorf("got %v", f)
	}
}

func TestAFailuresDetailIsOneShortLineWithNoKey(t *testing.T) {
	key := "sk-ant-api03-" + strings.Repeat("aB3x", 12)
	detail := newFailure("", 0, "bad key\n"+key+strings.Repeat(" é", 5000), time.Now()).GetDetail()
	if strings.Contains(detail, "aB3x") || strings.Contains(detail, "\n") || len(detail) > maxDetailBytes {
		t.Errorf("got %q", detail)
	}
}

func TestOnlyAFailureOfTheLastTurnCountsInATranscript(t *testing.T) {
	const (
		started = `{"payload":{"type":"task_started"}}` + "\n"
		worked  = `{"payload":{"type":"task_complete"}}` + "\n"
		windows = `{"payload":{"type":"token_count","rate_limits":{"primary":{"used_percent":100.0,"resets_at":7},` +
			`"secondary":{"used_percent":40,"resets_at":9}}}}` + "\n"
		apiError = `{"type":"error","content":"[API Error: API key not valid.]"}` + "\n"
		prompt   = `{"type":"user","content":[{"text":"hello"}]}` + "\n"
	)
	failed := func(info, message string) string {
		return `{"payload":{"type":"task_complete","error":{"message":"` + message + `","codex_error_info":` + info + "}}}\n"
	}
	limited := failed(`"usage_limit_exceeded"`, "no more")

	for _, c := range []struct {
		editor *Editor
		tail   string
		cause  string
		reset  int64
	}{
		{&codex, `cut":1}` + "\n" + started + windows + limited + `{"half`, failure.UsageLimit, 7000},
		{&codex, strings.ReplaceAll(started+limited, "\n", "\r\n"), failure.UsageLimit, 0},
		{&codex, windows + worked + started + limited, failure.UsageLimit, 0},
		{&codex, failed(`"usage_limit_exceeded"`, "Check your billing"), failure.Billing, 0},
		{&codex, failed(`{"http_connection_failed":{"http_status_code":401}}`, ""), failure.SignIn, 0},
		{&codex, failed(`null`, ""), failure.Other, 0},
		{&codex, limited + started, "", 0},
		{&codex, limited + started + worked, "", 0},
		{&codex, "", "", 0},
		{&gemini, prompt + apiError + `{"$set":{}}` + "\n" + `{"type":"info"}`, failure.SignIn, 0},
		{&gemini, apiError + prompt, "", 0},
		{&gemini, prompt + `{"type":"error","content":"A hook has failed."}`, "", 0},
	} {
		got := c.editor.Failures.InTranscript([]byte(c.tail))
		if got.GetCause() != c.cause || got.GetResetsAt() != c.reset {
			t.Errorf("%s: got %v, want %q and %d", c.tail, got, c.cause, c.reset)
		}
	}
}

func TestADialogIsClosedWithNoChangeOfModel(t *testing.T) {
	box := func(lines ...string) string {
		return "╭──╮\n│ " + strings.Join(lines, " │\n│ ") + " │\n╰──╯\n\n"
	}
	const limit = "Usage limit reached for a model."
	for screen, want := range map[string]byte{
		box(limit, "● 1. Keep trying", "2. Stop"):                     '1',
		box(limit, "● 1. Switch to another", "2. Upgrade", "3. Stop"): '3',
		box(limit, "● 1. Keep trying", "2. Stop") + "> Type here":     0,
		box("Run this?", limit, "● 1. Allow", "2. Stop"):              0,
		"": 0,
	} {
		var got FailureDialog
		if dialog := findGeminiDialog(strings.Split(screen, "\n"), time.Now()); dialog != nil {
			got = *dialog
		}
		if got.Key != want || got.Retries != (want == '1') {
			t.Errorf("got %+v, want the key %q for\n%s", got, want, screen)
		}
	}
}
