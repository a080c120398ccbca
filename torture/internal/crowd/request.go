package crowd

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/agentcoord/coord/torture/internal/check"
)

type object = map[string]any

// A request is a call of a tool, and its entry in the journal.
type request struct {
	*check.Call

	params string
	// patience, if set, is how soon the call is cancelled.
	patience time.Duration
}

func (a *agent) request(entry check.Call, tool string, arguments object) *request {
	params, err := json.Marshal(object{"name": tool, "arguments": arguments})
	if err != nil {
		panic(err) // the arguments are strings, numbers and lists of those
	}
	entry.Agent = a.name
	return &request{Call: &entry, params: string(params)}
}

// A response is JSON-RPC's to a call of a tool.
type response struct {
	ID     int
	Error  *struct{ Message string }
	Result struct {
		IsError bool
		Content [1]struct{ Text string }
	}
}

// answer is what the journal takes from the results of coord's own tools.
type answer struct {
	OK         bool
	ID         string
	TaskID     string `json:"task_id"`
	ApprovalID string `json:"approval_id"`
	Task       struct{ ID string }
	Messages   []check.Mail
	Released   []string
}

// note enters the response in the journal.
func (r *request) note(resp *response) error {
	text := resp.Result.Content[0].Text
	switch {
	case resp.Error != nil:
		r.Outcome, r.Text = check.Failed, resp.Error.Message
	case resp.Result.IsError:
		r.Outcome, r.Text = check.Failed, text
	case r.Op == check.Echo:
		r.Outcome, r.Text = check.Done, text
	default:
		var a answer
		if err := json.Unmarshal([]byte(text), &a); err != nil {
			return fmt.Errorf("%s: %w in the result %.200s", r.Call, err, text)
		}
		r.noteAnswer(&a)
	}
	return nil
}

func (r *request) noteAnswer(a *answer) {
	if !a.OK {
		r.Outcome = check.Refused
		return
	}
	r.Outcome, r.Mail = check.Done, a.Messages
	r.ID = cmp.Or(a.ID, a.ApprovalID, a.TaskID, a.Task.ID)
	if r.Op == check.Release {
		r.Paths = a.Released
	}
}
