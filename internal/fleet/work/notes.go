package work

// This file has the words of a code note. A note can be typed into an editor, so it never has
// the text of a task, and it quotes the names that agents choose.

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxListed is how many paths, tasks or commits a sentence names.
const maxListed = 20

// addNote adds a sentence to the task's code note.
func (rec *record) addNote(format string, args ...any) {
	rec.Note = joinSentences(rec.Note, fmt.Sprintf(format, args...))
}

func joinSentences(sentences ...string) string {
	return strings.Join(slices.DeleteFunc(sentences, func(s string) bool { return s == "" }), " ")
}

// list joins the first few items, and counts the rest.
func list(items []string) string {
	if len(items) <= maxListed {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:maxListed], ", "), len(items)-maxListed)
}

func listPaths(paths []string) string {
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = strconv.Quote(path)
	}
	return list(quoted)
}

// listTaskIDs returns "task A" or "tasks A, B".
func listTaskIDs(ids []string) string {
	if len(ids) == 1 {
		return "task " + ids[0]
	}
	return "tasks " + list(ids)
}

func shortID(task *coordv1.Task) string { return fmt.Sprintf("%.8s", task.GetId()) }

// noteMissing says where the work of a task is, which this repository does not have.
func (h *holder) noteMissing(rec *record, task *coordv1.Task) {
	work := task.GetWork()
	if work.GetHost() != h.machine().GetHost() {
		rec.addNote("The code of task %s is on another machine, %.100q, as commit %.64q; "+
			"it has to be fetched from there, or landed and pulled.", shortID(task), work.GetHost(), work.GetCommit())
		return
	}
	rec.addNote("The code of task %s is not in this repository: it was commit %.64q in %.300q.",
		shortID(task), work.GetCommit(), work.GetRepository())
}

// noteClashes hands over the conflicts of a merge. Between says whose changes they are.
func (rec *record) noteClashes(between string, paths []string) {
	rec.Clashes = append(rec.Clashes, paths...)
	if len(paths) == 0 {
		rec.addNote("There is a clash between %s over folders that were renamed; check where the files are.", between)
		return
	}
	rec.addNote("There is a clash between %s in %s. Resolve it by editing the files: remove the conflict markers, "+
		"or decide on a file that one side has deleted or that is binary. No git command is needed.",
		between, listPaths(paths))
}

// noteMerge hands over the conflicts of a merge, if it has any. Git labels their markers with
// the ids of commits that the agent has never seen, so the note says whose each side is.
func (rec *record) noteMerge(merge git.Merge, ours, theirs string) {
	if merge.Clean {
		return
	}
	rec.noteClashes(ours+" and "+theirs, merge.Conflicts)
	if len(merge.Conflicts) > 0 {
		rec.addNote("Between the markers, the upper side is %s, and the lower side is %s.", ours, theirs)
	}
}
