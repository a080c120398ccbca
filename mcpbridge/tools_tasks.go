package mcpbridge

import (
	"cmp"
	"context"
	"encoding/json"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func taskTools() []tool {
	priority := text("priority", "").oneOf("low", "normal", "high")
	traceID := text("trace_id", "Ties it to other work in the audit trail").unlisted()

	return []tool{{
		name:   "send_task",
		doc:    "Hand work to an agent or role. You get a message when it ends.",
		sets:   Core | Mesh,
		effect: additive,
		params: []param{
			text("target", "Agent, role or anyone").expected(),
			object("task", "{title, description, ...any data}").required().orText(),
			text("title", "The task's, if that has none").unlisted(),
			priority,
			list("depends_on", "Task ids to finish first"),
			object("context", "Background").unlisted(),
			traceID,
			integer("max_attempts", "Holders that can die on it. Default 3").between(1, 1000).unlisted(),
			text("key", "Makes a retry safe: the same key stores one task").unlisted(),
		},
		run: sendTask,
	}, {
		name:   "notify",
		doc:    "Tell an agent or role something. fetch_status on the task_id says whether it was read.",
		sets:   Mesh,
		effect: additive,
		params: []param{
			text("target", "Agent or role").required(),
			text("message", "").required(),
			priority,
			traceID,
		},
		run: notify,
	}, {
		name:   "fetch_status",
		doc:    "Get a task or an approval. With timeoutMs, wait for its outcome.",
		sets:   Core | Mesh,
		effect: readOnly,
		actor:  noActor,
		params: []param{
			text("task_id", "Or an approval id").required(),
			timeoutParam(),
			text("field", "One that was cut: get its text").oneOf(longTaskFields()...).unlisted(),
			offsetParam(),
		},
		run: fetchStatus,
	}, {
		name:   "list_tasks",
		doc:    "List tasks, newest first.",
		sets:   Core | Mesh,
		effect: readOnly,
		actor:  noActor,
		params: []param{
			text("status", "A status, or open"),
			text("target", "Agent or role"),
			integer("limit", "Default 50").between(1, 1000).unlisted(),
			traceID,
			offsetParam(),
		},
		run: listTasks,
	}, {
		name:   "claim_task",
		doc:    "Take a task before you work on it. End it with update_task.",
		sets:   Core | Mesh,
		effect: additive,
		params: []param{
			text("task_id", "Default: the next ready for you").nonEmpty(),
			timeoutParam(),
		},
		run: claimTask,
	}, {
		name:   "update_task",
		doc:    "End a task you hold, note progress, give it back (pending), or cancel one you sent.",
		sets:   Core | Mesh,
		effect: additive,
		params: []param{
			text("task_id", "").required(),
			text("status", "").oneOf("in_progress", "blocked", "completed", "failed", "canceled", "pending"),
			object("result", "").orAnyValue(),
			text("note", ""),
			list("depends_on", "More task ids to wait for").unlisted(),
			list("remove_dependencies", "Task ids to wait for no longer").unlisted(),
			flag("retry", "Open a failed or canceled task again").unlisted(),
			flag("force", "Act on another's task. It is recorded, and the holder is told").unlisted(),
		},
		run: updateTask,
	}}
}

// timeoutParam is the argument of the tools that call [call.waitMs].
func timeoutParam() param { return integer("timeoutMs", "Wait up to 60000").between(0, maxInteger) }

// waitMs returns how long the call wants to wait, shortened to what editors allow.
func (c *call) waitMs() int64 { return min(c.integer("timeoutMs"), maxWaitMs) }

func sendTask(ctx context.Context, c *call) (fields, error) {
	caller := c.caller()
	caller.Key = c.text("key")
	description, payload := taskBody(c.object("task"), c.text("title"))
	// Plain words with no target are for anyone. A payload is for a receiver that knows its form.
	if c.text("target") == "" && payload != nil {
		return nil, errcode.Invalid.Errorf(`argument "target" is required: an agent, a role or "anyone"`)
	}
	resp, err := c.tasks.SendTask(ctx, &coordv1.SendTaskRequest{
		Caller:      caller,
		Target:      c.text("target"),
		Description: description,
		Payload:     payload,
		Context:     c.object("context"),
		Priority:    cmp.Or(c.text("priority"), priorityInPayload(c.object("task"))),
		DependsOn:   c.list("depends_on"),
		TraceId:     c.text("trace_id"),
		MaxAttempts: int32(c.integer("max_attempts")),
	})
	return sentTaskFields(resp.GetTask(), resp.GetWarning()), err
}

// taskBody returns the description or the payload of a task that was given as a string or as an
// object. Only a payload can hold a title.
func taskBody(task *coordv1.Json, title string) (description string, payload *coordv1.Json) {
	raw := json.RawMessage(task.GetText())
	isText := json.Unmarshal(raw, &description) == nil
	switch {
	case title == "" && isText:
		return description, nil
	case title == "":
		return "", task
	}

	members := fieldsOf(raw)
	if isText {
		members["description"] = description
	}
	if members["title"] == nil {
		members["title"] = title
	}
	return "", &coordv1.Json{Text: string(members.appendJSON(nil))}
}

// priorityInPayload returns the priority inside a task, where Agent Mesh's own example
// puts it. Any value is allowed there, so one that is no priority is ignored.
func priorityInPayload(task *coordv1.Json) string {
	var payload struct{ Priority string }
	err := json.Unmarshal([]byte(task.GetText()), &payload)
	if err == nil && (payload.Priority == "low" || payload.Priority == "high") {
		return payload.Priority
	}
	return ""
}

func notify(ctx context.Context, c *call) (fields, error) {
	resp, err := c.tasks.Notify(ctx, &coordv1.NotifyRequest{
		Caller:   c.caller(),
		Target:   c.text("target"),
		Message:  c.text("message"),
		Priority: c.text("priority"),
		TraceId:  c.text("trace_id"),
	})
	return sentTaskFields(resp.GetTask(), resp.GetWarning()), err
}

func fetchStatus(ctx context.Context, c *call) (fields, error) {
	ctx, cancel := c.waitContext(ctx)
	defer cancel()
	resp, err := c.tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: c.text("task_id"), WaitMs: c.waitMs()})
	if errcode.Of(err) == errcode.NotFound {
		approval, approvalErr := fetchApproval(ctx, c)
		if errcode.Of(approvalErr) != errcode.NotFound {
			return approval, approvalErr
		}
	}
	if err != nil {
		return nil, err
	}

	task := resp.GetTask()
	if name := c.text("field"); name != "" {
		f := fields{"ok": true, "id": task.GetId(), "field": name}
		addTextPage(f, "text", string(encodeTask(task)[name]), c.integer("offset"))
		return f, nil
	}
	f := taskFields(task)
	f["ok"] = true
	setNonZero(f, "timedOut", resp.GetTimedOut())
	return f, nil
}

func listTasks(ctx context.Context, c *call) (fields, error) {
	resp, err := c.tasks.ListTasks(ctx, &coordv1.ListTasksRequest{
		Status:  c.text("status"),
		Target:  c.text("target"),
		TraceId: c.text("trace_id"),
		Limit:   int32(c.integer("limit")),
	})
	f := fields{"ok": true}
	setNonZero(f, "older", resp.GetNextPage() != "")
	addPage(f, "tasks", resp.GetTasks(), c.integer("offset"), listedTaskFields)
	return f, err
}

func claimTask(ctx context.Context, c *call) (fields, error) {
	resp, err := c.takeTask(ctx, &coordv1.ClaimTaskRequest{
		Id:      c.text("task_id"),
		WaitMs:  c.waitMs(),
		Environ: c.packedEnviron(),
	})
	if err != nil {
		return nil, err
	}
	if resp.GetTask() == nil {
		f := fields{"ok": false, "error": "no task is ready for you or your role"}
		setNonZero(f, "timedOut", resp.GetTimedOut())
		return f, nil
	}
	return fields{"ok": true, "task": taskFields(resp.GetTask())}, nil
}

// checkWaitMs is how long update_task waits for the check. Editors give up on a call that takes a minute.
const checkWaitMs = 20_000

func updateTask(ctx context.Context, c *call) (fields, error) {
	resp, err := c.tasks.UpdateTask(ctx, &coordv1.UpdateTaskRequest{
		Caller:             c.caller(),
		Id:                 c.text("task_id"),
		Status:             c.text("status"),
		Result:             c.object("result"),
		Note:               c.text("note"),
		AddDependencies:    c.list("depends_on"),
		RemoveDependencies: c.list("remove_dependencies"),
		Retry:              c.flag("retry", false),
		Force:              c.flag("force", false),
		Environ:            c.packedEnviron(),
		CheckWaitMs:        checkWaitMs,
		ShowsCheck:         true,
	})
	if err != nil {
		return nil, err
	}

	task := resp.GetTask()
	f := fields{"ok": true, "task": taskFields(task)}
	if c.text("status") != "completed" || task.GetStatus() == "completed" {
		return f, nil
	}
	switch task.GetCheck().GetState() {
	case "running":
		f["hint"] = "not completed yet: the check is running, and its outcome will come as a message; you can end your turn"
	case "failed":
		f["ok"] = false
		f["error"] = "not completed: the check has failed; mend the work, then complete the task again"
	case "needs_person":
		f["ok"] = false
		f["error"] = "not completed: the check needs the person, who has been told; leave the task as it is"
	default:
		f["ok"] = false
		f["error"] = "not completed: the task is now " + task.GetStatus()
	}
	return f, nil
}
