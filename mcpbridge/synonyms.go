package mcpbridge

// This file has the other words that a model may use for an argument or a choice. They cost no
// room in a schema, and each saves a call that would fail or, worse, go without the argument.

import (
	"slices"
	"strings"
)

// synonymsOf returns the other names of an argument, the likeliest first. One that a tool has
// as an argument of its own is no synonym in that tool.
func synonymsOf(name string) []string {
	return map[string][]string{
		"agentId":          {"name", "agent", "agent_name"},
		"agent_name":       {"name", "agent", "agent_id"},
		"approval_id":      {"id", "request_id"},
		"approver_role":    {"approver", "to"},
		"comments":         {"comment", "reason", "note"},
		"decision":         {"status"},
		"depends_on":       {"dependencies", "after", "blocked_by"},
		"id":               {"message_id", "resource_id"},
		"message":          {"text", "content"},
		"name":             {"agent_name", "title"},
		"names":            {"name", "task_ids", "task_id", "tasks", "ids", "id", "agents", "agent", "agent_name"},
		"note":             {"message", "comment", "reason", "question", "notes"},
		"paths":            {"path", "files", "file", "globs", "patterns"},
		"reason":           {"description", "message", "question"},
		"result":           {"summary", "output"},
		"room":             {"channel"},
		"spec":             {"task_description", "description", "prompt"},
		"target":           {"to", "assignee", "agent", "agent_name", "role"},
		"task":             {"description", "task_description", "text", "prompt", "spec"},
		"task_description": {"task", "description", "text", "prompt", "spec"},
		"task_id":          {"id", "task", "approval_id"},
		"text":             {"message", "content", "body"},
		"to":               {"recipient", "target", "agent", "agent_name"},
	}[name]
}

// looseForm makes taskId, task_id and TASK-ID one word.
func looseForm(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(word))
}

// indexLoosely returns the place of word among words, whatever its spelling, or -1.
func indexLoosely(words []string, word string) int {
	word = looseForm(word)
	return slices.IndexFunc(words, func(other string) bool { return looseForm(other) == word })
}

// findChoice returns the choice that a word stands for.
func findChoice(choices []string, word string) (choice string, found bool) {
	if slices.Contains(choices, word) {
		return word, true
	}
	usual := map[string]string{
		"approve":   "approved",
		"cancelled": "canceled",
		"complete":  "completed",
		"denied":    "rejected",
		"done":      "completed",
		"medium":    "normal",
		"reject":    "rejected",
		"urgent":    "high",
	}[looseForm(word)]
	for _, candidate := range []string{word, usual, strings.TrimSuffix(looseForm(word), "s")} {
		if i := indexLoosely(choices, candidate); i >= 0 {
			return choices[i], true
		}
	}
	return "", false
}
