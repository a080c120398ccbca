package mcpbridge

// This file shows a task in a result: briefly once it is sent, as a row of a list,
// or in as much detail as has room.

import (
	"encoding/json"

	"github.com/agentcoord/coord/internal/text/userjson"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// previewBytes is how much is shown of a task's field that has no room.
	previewBytes = 200
	// maxFailedDependencies is how many of a task's failed dependencies are shown.
	maxFailedDependencies = 10
)

func sentTaskFields(t *coordv1.Task, warning string) fields {
	return fields{
		"ok":       true,
		"task_id":  t.GetId(),
		"status":   t.GetStatus(),
		"target":   t.GetTarget(),
		"priority": t.GetPriority(),
		"trace_id": t.GetTraceId(),
		"warning":  warning,
	}
}

func listedTaskFields(t *coordv1.Task) any {
	f := fields{
		"id":             t.GetId(),
		"status":         t.GetStatus(),
		"task_type":      t.GetTaskType(),
		"title":          t.GetTitle(),
		"source":         t.GetSource(),
		"target":         t.GetTarget(),
		"assigned_agent": t.GetAssignedAgent(),
		"unclaimable":    t.GetUnclaimable(),
	}
	if t.GetPriority() != "normal" {
		f["priority"] = t.GetPriority()
	}
	setNonZero(f, "stalled", t.GetStalled())
	f["check"] = t.GetCheck().GetState()
	f["landing"] = t.GetLanding().GetState()
	f["landed"] = t.GetLanded()
	f["follow_up"] = t.GetFollowUp()
	setNonZero(f, "changed_files", len(t.GetWork().GetFiles())+int(t.GetWork().GetMoreFiles()))
	return f
}

// taskFields shows a task in about [resultBudget] bytes.
func taskFields(t *coordv1.Task) fields {
	f := fields{
		"id":                t.GetId(),
		"status":            t.GetStatus(),
		"task_type":         t.GetTaskType(),
		"priority":          t.GetPriority(),
		"source":            t.GetSource(),
		"target":            t.GetTarget(),
		"assigned_agent":    t.GetAssignedAgent(),
		"unclaimable":       t.GetUnclaimable(),
		"receipt":           t.GetReceipt(),
		"trace_id":          t.GetTraceId(),
		"context_hash":      t.GetContextHash(),
		"done_context_hash": t.GetDoneContextHash(),
		"created_at":        t.GetCreatedAt(),
		"updated_at":        t.GetUpdatedAt(),
		"payload":           fields{},
		"context":           fields{},
	}
	setNonZero(f, "completed_at", t.GetCompletedAt())
	setNonZero(f, "attempts", t.GetAttempts())
	setNonZero(f, "stalled", t.GetStalled())
	setNonZero(f, "context_changed", t.GetContextChanged())
	if failed := t.GetFailedDependencies(); len(failed) > 0 {
		f["failed_dependencies"] = failed[:min(len(failed), maxFailedDependencies)]
	}
	cut := addCodeFields(f, t)
	cut = append(cut, addLongTaskFields(f, t)...)
	if len(cut) > 0 {
		f["cut"] = cut
		f["more"] = "call fetch_status with field set to one of cut"
	}
	return f
}

// longTaskFields names the fields of a task that may have no room in a result.
func longTaskFields() []string {
	return append(wholeOrPreviewFields(), "code_note", "work", "check", "landing")
}

// wholeOrPreviewFields names those that [addLongTaskFields] adds, the most needed first.
func wholeOrPreviewFields() []string {
	return []string{"result", "description", "payload", "note", "context", "approvals", "depends_on"}
}

// addLongTaskFields adds each long field whole while there is room. One that does not
// fit becomes the start of its JSON. It returns the names of those.
func addLongTaskFields(f fields, t *coordv1.Task) (cut []string) {
	names := wholeOrPreviewFields()
	keptForPreviews := previewBytes * len(names) / 2
	room := resultBudget - f.size() - keptForPreviews

	encoded := encodeTask(t)
	for _, name := range names {
		value := encoded[name]
		switch {
		case value == nil:
		case len(value) <= max(room, previewBytes):
			f[name] = value
			room -= len(value)
		case name == "description" && t.GetFollows() != "":
			// A follow-up says first what to do, and then quotes output, so its start is of use.
			share := max(room*3/4, previewBytes)
			f[name] = truncate(t.GetDescription(), share)
			room -= share
			cut = append(cut, name)
		default:
			f[name] = truncate(string(value), previewBytes)
			cut = append(cut, name)
		}
	}
	return cut
}

// encodeTask returns the JSON of each field that a task has, by its name.
func encodeTask(t *coordv1.Task) map[string]json.RawMessage {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(userjson.Terse(t), &members) // It is always an object.
	return members
}
