package local

// This file carries the text that must not be typed, since a model takes typed text for its user's words.

import (
	"slices"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// quotations go with the line that was last typed for a task. The hook of that prompt shows them to the model.
type quotations struct {
	taskID string
	texts  []string
}

// offerQuotations has the hook of the coming prompt for a task show the texts that are not empty.
func (a *agent) offerQuotations(taskID string, texts []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.quotations = quotations{taskID: taskID, texts: slices.DeleteFunc(texts, func(text string) bool { return text == "" })}
}

// take returns the texts once, if the event is their prompt.
func (q *quotations) take(event *coordv1.HookEvent) []string {
	if q.taskID == "" || !isPromptFor(event, q.taskID) {
		return nil
	}
	texts := q.texts
	*q = quotations{}
	return texts
}
