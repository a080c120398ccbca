package mcpbridge

import (
	"context"

	"github.com/agentcoord/coord/internal/text/userjson"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func diffTools() []tool {
	return []tool{{
		name:   "show_diff",
		doc:    "Show a task's own change, or all that a fleet agent has and its target lacks. Give one of the two.",
		sets:   Fleet,
		effect: readOnly,
		params: []param{
			text("task_id", ""),
			text("agent_name", "Its uncommitted and new files count"),
			flag("stat", "List the files in place of the patch"),
			list("paths", "Only these files and folders"),
			offsetParam(),
		},
		run: showDiff,
	}}
}

func showDiff(ctx context.Context, c *call) (fields, error) {
	stat := c.flag("stat", false)
	resp, err := c.work.DiffWork(ctx, &coordv1.DiffWorkRequest{
		Caller:  c.caller(),
		Environ: c.packedEnviron(),
		TaskId:  c.text("task_id"),
		Agent:   c.text("agent_name"),
		Stat:    stat,
		Paths:   c.list("paths"),
	})
	if err != nil {
		return nil, err
	}

	f := fields{
		"ok":            true,
		"base":          resp.GetBase(),
		"commit":        resp.GetCommit(),
		"files_changed": len(resp.GetFiles()) + int(resp.GetMoreFiles()),
	}
	setNonZero(f, "truncated", resp.GetTruncated())
	if stat {
		addPage(f, "files", resp.GetFiles(), c.integer("offset"), func(file *coordv1.ChangedFile) any {
			return userjson.Snake(file)
		})
	} else {
		addTextPage(f, "patch", resp.GetPatch(), c.integer("offset"))
	}
	return f, nil
}
