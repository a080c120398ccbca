package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/host/tmux/typist"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A record is what is stored of an agent, as JSON in the table fleet_agents.
type record struct {
	Name      string `json:"name"`
	ID        string `json:"id"` // its id on the bus
	Role      string `json:"role"`
	Project   string `json:"project"`
	Prompt    string `json:"prompt,omitempty"` // the prompt of its role
	CreatedAt int64  `json:"created_at"`
	Stage     stage  `json:"stage,omitempty"`
	// Tools are the tool sets of its role. None mean core alone.
	Tools []string `json:"tools,omitempty"`
	// CreatorID is the id on the bus of whoever created it.
	CreatorID string `json:"creator_id,omitempty"`
	// Port is the first of the ten ports that are its own.
	Port int `json:"port,omitempty"`
	// Subfolder is where its command starts, relative to the top of its worktree.
	Subfolder string `json:"subfolder,omitempty"`

	Tree worktree.Tree `json:"tree"`
	Pane *coordv1.Pane `json:"pane,omitempty"`
	// Editor is empty for a command that coord does not know.
	Editor string `json:"editor,omitempty"`
	// CustomCommand says that the caller gave the command, in place of the role's.
	CustomCommand bool `json:"own_command,omitempty"`
	// StallAfter is how long it may be quiet while it has a task.
	StallAfter time.Duration `json:"stall_after"`

	// SpecID is its first task, which was sent at SpecAt by the bus's clock.
	SpecID string `json:"spec_id"`
	SpecAt int64  `json:"spec_at"`
	// LastTask is the title of its latest task.
	LastTask string `json:"last_task"`
	Turn     turn   `json:"turn,omitzero"`
	// SetAside are the tasks that it holds, and that wait for someone else. The slice is
	// replaced and never changed, since copies of the record share it.
	SetAside []asideTask `json:"set_aside,omitempty"`
	// StoppedAt is when it was last stopped on purpose.
	StoppedAt time.Time `json:"stopped_at,omitzero"`

	// LastHookCaller is the caller of its editor's latest hook, which came at LastHookAt.
	LastHookCaller *coordv1.Caller `json:"hook,omitempty"`
	LastHookAt     time.Time       `json:"heard_at,omitzero"`
	// MidTurn says that those hooks have shown a turn that has not ended, with or without a task.
	MidTurn bool `json:"mid_turn,omitempty"`
	// IntroducedAt is when a task was last typed for it. The first one in each run of the
	// editor also tells it its name and role.
	IntroducedAt time.Time `json:"briefed_at,omitzero"`
	Stalled      bool      `json:"stalled,omitempty"`

	// Limit is set from an error of its model's API until a turn has worked again.
	Limit limit `json:"limit,omitzero"`
	// Conversation is what a new run of its editor goes on with.
	Conversation conversation `json:"conversation,omitzero"`
	// Restarts is what is kept from one run of its command to the next.
	Restarts restarts `json:"restarts,omitzero"`
	// Handover is set once another editor has taken its work over.
	Handover handover `json:"handover,omitzero"`
	// PaneWait says why its pane needs a person, if it does.
	PaneWait string `json:"pane_wait,omitempty"`
}

// runsEditor reports whether the agent's command is an editor that coord knows, and so fires hooks.
func (r record) runsEditor() bool { return r.Editor != "" }

// newCaller returns the caller for one request that the fleet makes in the agent's name.
func (r record) newCaller() *coordv1.Caller { return &coordv1.Caller{AgentId: r.ID, Key: rand.Text()} }

// unkeyedCaller is [record.newCaller] for a request whose repeat does no harm, so that the bus need not keep its key.
func (r record) unkeyedCaller() *coordv1.Caller { return &coordv1.Caller{AgentId: r.ID} }

// tmuxSession returns the name of the agent's tmux session.
func (r record) tmuxSession() string { return "agent-" + agentKey(r.Name) }

// target returns the pane that the agent's command runs in, for keys that no later run is to get.
func (r record) target(process supervisor.State) typist.Target {
	return typist.Target{
		Server:     tmux.At(r.Pane),
		Pane:       tmux.FirstPane(r.tmuxSession()),
		FullScreen: r.runsEditor(),
		Process:    cmp.Or(process.Command, &coordv1.Process{}), // There is none if it has ended at once.
	}
}

// A stage is a change to the agent as a whole that has not finished.
type stage string

const (
	stageNone       stage = ""
	stageCreating   stage = "creating"
	stageRestarting stage = "restarting"
	stageDeleting   stage = "deleting"
	stageAborted    stage = "interrupted" // a create or a delete was cut short
)

// isLaunching reports whether the agent's command is about to start.
func (s stage) isLaunching() bool { return s == stageCreating || s == stageRestarting }

// A turn is the progress of the task that the worker is following, if any.
type turn struct {
	Step step `json:"step"`
	// Since is when the step began or, while canceling, when Escape was last pressed.
	Since  time.Time `json:"since"`
	TaskID string    `json:"task_id,omitempty"`
	// Claimed says that the fleet claimed the task for the agent.
	Claimed bool `json:"claimed,omitempty"`
	// FromPool says that the fleet has picked the task from the pool, and has not typed it yet.
	FromPool bool `json:"from_pool,omitempty"`
	// PromptKind is what is typed for the task.
	PromptKind promptKind `json:"prompt_kind,omitempty"`
	// Responses counts the decisions, outcomes and failed checks that the agent had had when it was reminded.
	Responses int `json:"responses,omitempty"`
	// CodeNote is what was added to the task's code note while it was set aside.
	CodeNote string `json:"code_note,omitempty"`
	// Resumed says that an earlier run of the editor had the task's text.
	Resumed bool `json:"resumed,omitempty"`
	// Crashes counts the runs of the editor that have ended in this turn.
	Crashes int `json:"crashes,omitempty"`
	// TypedEarly says that a command read the text before it had fired any hook.
	TypedEarly bool `json:"early,omitempty"`
	// SeenInInput says that the pane has shown the text in its input.
	SeenInInput bool `json:"seen,omitempty"`
	// Submitted says that the pane has shown the text as submitted.
	Submitted bool `json:"taken,omitempty"`
	// Retries counts the times that the text was typed again, or given another Enter.
	Retries int `json:"tries,omitempty"`
	// Reply is the editor's last reply. It is not stored, as its secrets have not been masked.
	Reply string `json:"-"`
	// Escapes counts the presses of Escape that were to interrupt the editor.
	Escapes int `json:"presses,omitempty"`
}

// A promptKind is the kind of line that starts a turn.
type promptKind string

const (
	promptTask     promptKind = ""       // it hands the task over
	promptContinue promptKind = "go_on"  // the agent has the task already, and nothing is in its way
	promptReminder promptKind = "remind" // the agent has ended a turn, and not the task
)

// A step is how far a turn has got.
type step string

const (
	stepNone        step = ""
	stepQueued      step = "queued"    // the task waits for the editor to be ready
	stepTyped       step = "typed"     // it went into the pane, and no hook has shown it yet
	stepWorking     step = "working"   // a hook has shown it
	stepEnded       step = "ended"     // the turn is over, and the bus is yet to be told
	stepChecking    step = "checking"  // the turn is over, and the check runs on the task's work
	stepCanceling   step = "canceling" // the editor is being interrupted
	stepInterrupted step = "broken"    // the editor was interrupted, and the bus is yet to be told
)

// begin starts a step at the current time.
func (t *turn) begin(next step) {
	t.Step = next
	t.Since = time.Now()
}

func loadRecords(ctx context.Context, ws *store.Workspace) (records []record, err error) {
	err = ws.Read(ctx, func(q store.Querier) error {
		records, err = store.Collect(q.Query(`SELECT record FROM fleet_agents WHERE ws = $1`), store.JSONValue[record])
		return err
	})
	return records, err
}

func saveRecord(ctx context.Context, ws *store.Workspace, r record) error {
	text, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return ws.Write(ctx, func(tx *store.Tx) error {
		return tx.Exec(`INSERT INTO fleet_agents (ws, name, record) VALUES ($1, $2, $3)
			ON CONFLICT (ws, name) DO UPDATE SET record = excluded.record`, agentKey(r.Name), string(text))
	})
}

func deleteRecord(ctx context.Context, ws *store.Workspace, name string) error {
	return ws.Write(ctx, func(tx *store.Tx) error {
		return tx.Exec(`DELETE FROM fleet_agents WHERE ws = $1 AND name = $2`, agentKey(name))
	})
}
