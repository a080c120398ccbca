package cli

// This file shows what a task has to do with code: its work, its check and its landing.

import (
	"fmt"
	"strings"

	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxFilesShown is how many of its paths "coord task show" prints of a task's work.
const maxFilesShown = 20

func (a *app) printTaskWork(t *coordv1.Task) {
	a.printField("follows", t.GetFollows())
	a.printField("code", t.GetCodeNote())
	if work := t.GetWork(); work != nil {
		a.printField("work", workSummary(work))
		a.printField("files", workFiles(work))
	}
	if check := t.GetCheck(); check != nil {
		a.printField("check", stateWithReason(check.GetState(), check.GetReason()))
		if check.GetState() != "passed" {
			a.printField("output", check.GetOutput())
		}
	}
	if landing := t.GetLanding(); landing != nil {
		a.printField("landing", stateWithReason(landing.GetState(), landing.GetReason()))
		a.printField("onto", landing.GetOnto())
	}
	a.printField("next", followUpNote(t))
	a.printField("landed", t.GetLanded())
}

// workSummary says which commits some work is, and where they are.
func workSummary(work *coordv1.Work) string {
	summary := fmt.Sprintf("%.12s..%.12s", work.GetBase(), work.GetCommit())
	if work.GetBranch() != "" {
		summary += " on " + work.GetBranch()
	}
	if work.GetTarget() != "" && work.GetTarget() != work.GetBranch() {
		summary += ", for " + work.GetTarget()
	}
	if work.GetRepository() != "" {
		summary += "\nin " + work.GetHost() + ":" + work.GetRepository()
	}
	return summary
}

// workFiles returns the first paths of some work, one on a line, and counts the rest.
func workFiles(work *coordv1.Work) string {
	var lines []string
	for _, path := range work.GetFiles()[:min(len(work.GetFiles()), maxFilesShown)] {
		lines = append(lines, terminal.CleanLine(path))
	}
	total := changedFileCount(work)
	if total == 0 {
		return "none changed"
	}
	if total > len(lines) {
		lines = append(lines, fmt.Sprintf("and %d more", total-len(lines)))
	}
	return strings.Join(lines, "\n")
}

func changedFileCount(work *coordv1.Work) int { return len(work.GetFiles()) + int(work.GetMoreFiles()) }

func followUpNote(t *coordv1.Task) string {
	if t.GetFollowUp() == "" {
		return ""
	}
	return "its follow-up is " + t.GetFollowUp()
}

// workState says in a word or two how a task's code stands, or nothing if it has none.
func workState(t *coordv1.Task) string {
	check := t.GetCheck().GetState()
	switch {
	case t.GetLanded() != "":
		return "landed"
	case t.GetLanding() != nil:
		return stateInWords(t.GetLanding().GetState())
	case check != "" && check != "passed":
		return "check " + stateInWords(check)
	case changedFileCount(t.GetWork()) > 0:
		return "not landed"
	default:
		return ""
	}
}

func stateWithReason(state, reason string) string {
	if reason == "" {
		return stateInWords(state)
	}
	return stateInWords(state) + ": " + reason
}

// stateInWords turns a state such as "sent_back" into words.
func stateInWords(state string) string { return strings.ReplaceAll(state, "_", " ") }
