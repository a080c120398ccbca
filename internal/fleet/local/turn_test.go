package local

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/text/failure"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestHooksMoveATurnOn(t *testing.T) {
	const taskID = "0123456789"
	for name, c := range map[string]struct {
		turn     turn
		editor   string // the editor that the record names
		client   string // the editor that fires the hook
		kind     editors.Kind
		text     string
		hasMail  bool
		subagent bool
		want     step
	}{
		"a prompt shows the task":       {turn: turn{Step: stepTyped}, kind: editors.Prompt, want: stepWorking},
		"so does a tool call":           {turn: turn{Step: stepTyped}, kind: editors.AfterTool, want: stepWorking},
		"a stop ends the turn":          {turn: turn{Step: stepWorking}, kind: editors.Stop, want: stepEnded},
		"mail keeps it going":           {turn: turn{Step: stepWorking}, kind: editors.Stop, hasMail: true, want: stepWorking},
		"a subagent's stop does too":    {turn: turn{Step: stepWorking}, kind: editors.Stop, subagent: true, want: stepWorking},
		"a late stop of an old turn":    {turn: turn{Step: stepTyped}, editor: "claude", kind: editors.Stop, want: stepTyped},
		"a command with only a stop":    {turn: turn{Step: stepTyped}, kind: editors.Stop, want: stepEnded},
		"a person interrupts":           {turn: turn{Step: stepWorking}, kind: editors.Idle, want: stepInterrupted},
		"a stop while canceling":        {turn: turn{Step: stepCanceling}, kind: editors.Stop, want: stepInterrupted},
		"a tool call while canceling":   {turn: turn{Step: stepCanceling}, kind: editors.AfterTool, want: stepCanceling},
		"it starts after the text":      {turn: turn{Step: stepTyped, TypedEarly: true}, kind: editors.Start, want: stepQueued},
		"it always starts that late":    {turn: turn{Step: stepTyped, TypedEarly: true}, client: "codex", kind: editors.Start, want: stepTyped},
		"a lost text arrives":           {turn: turn{Step: stepQueued, Claimed: true}, kind: editors.Prompt, text: taskID, want: stepWorking},
		"a person's prompt comes first": {turn: turn{Step: stepQueued, Claimed: true}, kind: editors.Prompt, text: "hi", want: stepQueued},
		"mail comes before a reminder":  {turn: turn{Step: stepQueued, PromptKind: promptReminder}, kind: editors.Prompt, want: stepWorking},
		"a turn while the check runs":   {turn: turn{Step: stepChecking}, kind: editors.Stop, want: stepChecking},
		"there is no task":              {kind: editors.Stop, want: stepNone},
	} {
		r := record{Editor: c.editor, Turn: c.turn}
		r.Turn.TaskID = taskID
		r.applyHook(&coordv1.HookRequest{
			Caller: &coordv1.Caller{Origin: &coordv1.Origin{Client: c.client}},
			Event:  &coordv1.HookEvent{Kind: string(c.kind), Text: c.text, Subagent: c.subagent},
		}, c.hasMail)
		if r.Turn.Step != c.want || r.LastHookAt.IsZero() {
			t.Errorf("%s: got %q, want %q", name, r.Turn.Step, c.want)
		}
	}
}

func TestATaskWhoseLineArrivesAfterAnotherTurnStillGetsItsReminder(t *testing.T) {
	task := &coordv1.Task{Id: "0123456789"}
	for _, from := range []step{stepQueued, stepTyped} {
		for line, want := range map[promptKind]promptKind{promptTask: promptContinue, promptReminder: promptReminder} {
			text := prompt{agent: record{Turn: turn{PromptKind: line}}, task: task}.head()
			r := record{Turn: turn{Step: from, TaskID: task.GetId(), Claimed: true, PromptKind: promptReminder}}
			r.applyHook(&coordv1.HookRequest{Event: &coordv1.HookEvent{Kind: string(editors.Prompt), Text: text}}, false)
			if r.Turn.Step != stepWorking || r.Turn.PromptKind != want {
				t.Errorf("after %q in the step %q: got %+v", text, from, r.Turn)
			}
		}
	}
}

func TestStatusComesFromTheRecordTheProcessAndTheRoster(t *testing.T) {
	started := time.Now().Add(-time.Hour)
	before := started.Add(-time.Minute)
	after := started.Add(time.Minute)
	const running = supervisor.Running

	for name, c := range map[string]struct {
		rec    record
		phase  supervisor.Phase
		roster string
		want   string
	}{
		"being created":          {record{Stage: stageCreating}, running, "", fleet.Pending},
		"deleted while it runs":  {record{Stage: stageDeleting}, running, "", fleet.Stopping},
		"deleted after that":     {record{Stage: stageDeleting}, supervisor.Exited, "", fleet.Deleting},
		"cut short":              {record{Stage: stageAborted}, running, "", fleet.Canceled},
		"crashed too often":      {record{}, supervisor.GaveUp, "working", fleet.Failed},
		"exited":                 {record{}, supervisor.Exited, "working", fleet.Stopped},
		"between two runs":       {record{}, supervisor.BackingOff, "working", fleet.Starting},
		"no hook yet":            {record{Editor: "claude"}, running, "", fleet.Starting},
		"hooks of an old run":    {record{Editor: "claude", LastHookAt: before}, running, "working", fleet.Starting},
		"an editor that is late": {record{Editor: "codex"}, running, "", fleet.Idle},
		"woken by mail":          {record{LastHookAt: after}, running, "working", fleet.Busy},
		"at a dialog":            {record{LastHookAt: after}, running, "waiting", fleet.Busy},
		"its spec is queued":     {record{LastHookAt: after, Turn: turn{Step: stepQueued, Since: before}}, running, "idle", fleet.Starting},
		"a later task is queued": {record{LastHookAt: after, Turn: turn{Step: stepQueued, Since: after}}, running, "idle", fleet.Busy},
		"no hook for its task":   {record{Turn: turn{Step: stepTyped, Since: after}}, running, "", fleet.Idle},
		"its check runs":         {record{LastHookAt: after, Turn: turn{Step: stepChecking, Since: before}}, running, "idle", fleet.Busy},
		"its task is set aside":  {record{LastHookAt: after, SetAside: []asideTask{{ID: "1"}}}, running, "idle", fleet.Idle},
		"being interrupted":      {record{LastHookAt: after, Turn: turn{Step: stepCanceling}}, running, "working", fleet.Canceling},
	} {
		if got, _ := statusOf(c.rec, supervisor.State{Phase: c.phase, StartedAt: started}, c.roster); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestAStoredRecordKeepsItsKeysAndNeverTheReply(t *testing.T) {
	const stored = `{"name":"Ada","id":"1","role":"qa","project":"shop","prompt":"p","created_at":1,"stage":"interrupted",` +
		`"tree":{"repository":"/r","path":"/w","branch":"fleet/ada","base":"b"},"pane":{"socket":"/s"},"editor":"claude",` +
		`"own_command":true,"stall_after":5,"spec_id":"2","spec_at":3,"last_task":"t",` +
		`"turn":{"step":"broken","since":"2025-01-01T00:00:00Z","task_id":"4","claimed":true,"resumed":true,` +
		`"early":true,"seen":true,"taken":true,"tries":1,"presses":2},` +
		`"hook":{"name":"Ada"},"heard_at":"2025-01-02T00:00:00Z","briefed_at":"2025-01-03T00:00:00Z","stalled":true}`
	var r record
	if err := json.Unmarshal([]byte(stored), &r); err != nil || r.Stage != stageAborted || r.Turn.Step != stepInterrupted {
		t.Fatalf("got %+v, %v", r, err)
	}
	r.Turn.Reply = "a secret"
	if again, err := json.Marshal(r); string(again) != stored || err != nil {
		t.Errorf("got %s, %v", again, err)
	}
}

func TestAPromptThatIsTooLongDropsTheTaskAndThenTheIntroduction(t *testing.T) {
	r := record{Name: "ada", Prompt: strings.Repeat("role ", 200)}
	task := &coordv1.Task{Id: "1", Parties: fromPerson(), Description: strings.Repeat("task ", 400)}
	for maxBytes, want := range map[int][2]bool{4000: {true, true}, 2000: {true, false}, 500: {false, false}} {
		line := prompt{agent: r, task: task, introduce: true}.line(maxBytes)
		hasText := strings.Contains(line, "task task")
		got := [2]bool{strings.Contains(line, "You are the agent ada"), hasText}
		if got != want || len(line) > maxBytes || strings.Contains(line, "fetch_status") == hasText {
			t.Errorf("in %d bytes: %q", maxBytes, line)
		}
	}
}

func TestOnlyAUsageLimitThatMayLastCallsForAFallback(t *testing.T) {
	const since = 1000
	for f, want := range map[*coordv1.Failure]bool{
		{Cause: failure.UsageLimit, Since: since}:                                               true,
		{Cause: failure.UsageLimit, Since: since, ResetsAt: since + time.Hour.Milliseconds()}:   true,
		{Cause: failure.UsageLimit, Since: since, ResetsAt: since + time.Minute.Milliseconds()}: false,
		{Cause: failure.Overloaded, Since: since}:                                               false,
	} {
		if got := callsForFallback(f); got != want {
			t.Errorf("%v: got %t", f, got)
		}
	}
}
