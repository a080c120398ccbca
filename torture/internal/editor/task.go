package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/torture/internal/job"
)

// maxPause is the longest time between two tries at a task.
const maxPause = time.Second

// A task is what `coord task show` prints.
type task struct {
	ID          string
	Status      string
	Description string
	Follows     string
	Holder      string `json:"assigned_agent"`
	CodeNote    string `json:"code_note"`
	Check       struct {
		State    string
		Failures int
	}
}

func showTask(ctx context.Context, id string) (t task, _ error) {
	out, err := output(ctx, "coord", "task", "show", id, "--json")
	if err != nil {
		return t, err
	}
	err = json.Unmarshal(out, &t)
	return t, err
}

// workOn tries a task until it has completed, or there is nothing that its holder can do.
func (e *editor) workOn(ctx context.Context, id string, isReminder bool) {
	_ = retry.Until(ctx, maxPause, func() error { // It fails only if ctx ends.
		err := e.try(ctx, id, isReminder)
		if err != nil {
			log.Print(err)
		}
		return err
	})
}

func (e *editor) try(ctx context.Context, id string, isReminder bool) error {
	t, err := showTask(ctx, id)
	if err != nil || t.Status != "in_progress" || t.Holder != e.agent || t.Check.State == "needs_person" {
		return err
	}
	j, err := jobOf(ctx, t)
	if err != nil {
		return err
	}
	if err := edit(ctx, t, j); err != nil {
		return err
	}
	if j.Forgets && !isReminder {
		return nil
	}

	if _, err := output(ctx, "coord", "task", "done", id); err != nil {
		return err
	}
	_, err = fmt.Fprintln(e.journal, id)
	return err
}

// jobOf returns the job that the first task of a chain describes.
func jobOf(ctx context.Context, t task) (j job.Job, err error) {
	for t.Follows != "" {
		t, err = showTask(ctx, t.Follows)
		if err != nil {
			return j, err
		}
	}
	err = json.Unmarshal([]byte(t.Description), &j)
	return j, err
}

// edit makes the merges that coord has left to the holder, and then does the job.
func edit(ctx context.Context, t task, j job.Job) error {
	if strings.Contains(t.CodeNote, "could not be made ready") {
		log.Printf("note on %s: %s", t.ID, t.CodeNote)
	}
	merges := regexp.MustCompile(`git merge ([0-9a-f]{40})|merge the branch "(\w+)"`)
	for _, match := range merges.FindAllStringSubmatch(t.CodeNote, -1) {
		if err := merge(ctx, match[1]+match[2]); err != nil {
			return err
		}
	}

	top, err := os.Getwd()
	if err != nil {
		return err
	}
	hasFailed := t.Check.Failures > 0 || t.Follows != ""
	if err := j.Do(top, t.ID, hasFailed); err != nil || j.Kind != job.Intrude {
		return err
	}
	_, err = output(ctx, "git", "add", "--force", j.Path) // Git may ignore it.
	return err
}

// merge merges a commit unless the worktree has it, and resolves what conflicts.
func merge(ctx context.Context, commit string) error {
	if _, err := output(ctx, "git", "merge-base", "--is-ancestor", commit, "HEAD"); err == nil {
		return nil
	}
	if err := commitAll(ctx); err != nil { // An earlier try may have left edits, or half a merge.
		return err
	}
	if _, err := output(ctx, "git", "merge", "--no-edit", commit); err != nil {
		return err // The next try concludes a merge that has conflicts.
	}
	return nil
}

func commitAll(ctx context.Context) error {
	if err := job.Mend("."); err != nil {
		return err
	}
	if _, err := output(ctx, "git", "add", "--all"); err != nil {
		return err
	}
	_, err := output(ctx, "git", "commit", "--allow-empty", "--message", "Save the work so far")
	return err
}
