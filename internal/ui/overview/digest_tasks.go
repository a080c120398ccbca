package overview

// This file has the part of a digest that is about tasks.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// tasksOf returns by id the tasks that events are about, less those that have been deleted.
func (s Source) tasksOf(ctx context.Context, events []*coordv1.AuditEvent) (map[string]*coordv1.Task, error) {
	wanted := map[string]bool{}
	for _, e := range events {
		wanted[e.GetSubject()] = true
	}

	found := map[string]*coordv1.Task{}
	req := &coordv1.ListTasksRequest{Limit: MaxTasks}
	for len(found) < len(wanted) {
		resp, err := coordv1.NewDRPCTaskServiceClient(s.Conn).ListTasks(ctx, req)
		if err != nil {
			return nil, err
		}
		for _, task := range resp.GetTasks() {
			if wanted[task.GetId()] {
				found[task.GetId()] = task
			}
		}
		req.Page = resp.GetNextPage()
		if req.GetPage() == "" {
			break
		}
	}
	return found, nil
}

// addOutcomes adds what became of tasks. An outcome that has since been undone is left out.
func (s Source) addOutcomes(ctx context.Context, d *coordv1.Digest) error {
	events, err := s.eventsSince(ctx, "task", d.GetSince())
	if err != nil {
		return err
	}
	outcomes := []string{"task.complete", "task.land", "task.send_back", "task.fail", "task.cancel"}
	events = slices.DeleteFunc(events, func(e *coordv1.AuditEvent) bool { return !slices.Contains(outcomes, e.GetAction()) })
	tasks, err := s.tasksOf(ctx, events)
	if err != nil {
		return err
	}

	var finished, landed, sentBack, failed entrySet
	for _, e := range events {
		task := tasks[e.GetSubject()]
		if task == nil {
			continue
		}
		// A task and its follow-ups are one piece of work, which counts under the first.
		isFirst := task.GetFollows() == ""
		switch action := e.GetAction(); {
		case action == "task.complete" && isFirst:
			finished.add(task.GetId(), finishedEntry(e, task))
		case action == "task.land" && isFirst && task.GetLanded() == e.GetDetail():
			commit := fmt.Sprintf("%.12s", task.GetLanded())
			landed.add(task.GetId(), taskEntry(e, task, commit, "git show "+commit))
		case action == "task.send_back":
			sentBack.add(task.GetId(), sentBackEntry(e, task))
		case (action == "task.fail" || action == "task.cancel") && hasFailed(task):
			failed.add(task.GetId(), failedEntry(e, task))
		}
	}
	d.Finished = finished.entries()
	d.Landed = landed.entries()
	d.SentBack = sentBack.entries()
	d.Failed = failed.entries()
	return nil
}

func hasFailed(task *coordv1.Task) bool {
	return task.GetStatus() == failed || task.GetStatus() == "canceled"
}

func hasCode(task *coordv1.Task) bool {
	return len(task.GetWork().GetFiles()) > 0 || task.GetWork().GetMoreFiles() > 0
}

func taskEntry(e *coordv1.AuditEvent, task *coordv1.Task, text, command string) *coordv1.DigestEntry {
	return &coordv1.DigestEntry{
		Agent:   task.GetAssignedAgent(),
		TaskId:  task.GetId(),
		Title:   task.GetTitle(),
		Text:    text,
		At:      e.GetTs(),
		Command: command,
		HasCode: hasCode(task),
	}
}

func finishedEntry(e *coordv1.AuditEvent, task *coordv1.Task) *coordv1.DigestEntry {
	if hasCode(task) && task.GetLanded() == "" && task.GetLanding() == nil {
		return taskEntry(e, task, e.GetDetail(), fmt.Sprintf("coord land %.8s", task.GetId()))
	}
	return taskEntry(e, task, e.GetDetail(), showTask(task.GetId()))
}

func sentBackEntry(e *coordv1.AuditEvent, task *coordv1.Task) *coordv1.DigestEntry {
	// The detail names the follow-up, and then gives the reason.
	_, reason, _ := strings.Cut(e.GetDetail(), ": ")
	if task.GetLanded() != "" {
		reason = "(has landed since) " + reason
	}
	return taskEntry(e, task, reason, showTask(cmp.Or(task.GetFollowUp(), task.GetId())))
}

func failedEntry(e *coordv1.AuditEvent, task *coordv1.Task) *coordv1.DigestEntry {
	return taskEntry(e, task, cmp.Or(e.GetDetail(), task.GetStatus()), showTask(task.GetId()))
}
