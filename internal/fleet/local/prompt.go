package local

import (
	"fmt"
	"strings"

	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// taskPrompt returns the one line that hands an agent a task. The line starts with words of
// coord's, so no editor takes the text for one of its own commands.
//
// To fit in maxBytes, it first replaces the task's text by how to fetch it, and then leaves
// out the introduction.
func taskPrompt(r record, task *coordv1.Task, introduce bool, maxBytes int) string {
	var intro string
	if introduce {
		intro = fmt.Sprintf("You are the agent %s, in the role %s, on the branch %s. %s",
			r.Name, modeltext.QuoteName(r.Role), r.Tree.Branch, modeltext.OneLine(r.Prompt))
		intro = strings.TrimSpace(intro) + " "
	}
	head := fmt.Sprintf("Task %s from %s is yours. It completes when your turn ends; "+
		"if you cannot do it, first set it blocked or failed with update_task.",
		task.GetId(), modeltext.QuoteName(task.GetSource()))
	fetch := fmt.Sprintf(" Read it with fetch_status (shell: coord task show %.8s).", task.GetId())
	body := " The task: " + modeltext.OneLine(task.GetDescription())
	if r.Turn.Resumed {
		body = " You were restarted while working on it, so see what is already done." + fetch
	}

	var line string
	for _, text := range []string{intro + head + body, intro + head + fetch, head + fetch} {
		line = strings.ReplaceAll(modeltext.Notice(text), "\n", " ")
		if len(line) <= maxBytes {
			break
		}
	}
	return line
}
