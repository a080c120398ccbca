package mcpbridge

// This file shows what a task has to do with code, in a bounded part of a result.

import (
	"slices"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// These are the most bytes of JSON that each part takes.
const (
	codeNoteBytes    = 1500
	workFilesBytes   = 800
	stateReasonBytes = 700
	checkOutputBytes = 2500
)

// codeView collects the fields about a task's code, and the names of those that it has shortened.
type codeView struct{ cut []string }

// addCodeFields adds a task's work, check and landing, and returns the names of those that are not whole.
func addCodeFields(f fields, t *coordv1.Task) (cut []string) {
	v := &codeView{}
	f["follows"] = t.GetFollows()
	f["follow_up"] = t.GetFollowUp()
	f["landed"] = t.GetLanded()
	f["code_note"] = v.start("code_note", t.GetCodeNote(), codeNoteBytes)
	if t.GetWork() != nil {
		f["work"] = v.work(t.GetWork())
	}
	if t.GetCheck() != nil {
		f["check"] = v.check(t.GetCheck())
	}
	if landing := t.GetLanding(); landing != nil {
		f["landing"] = fields{
			"state":  landing.GetState(),
			"onto":   landing.GetOnto(),
			"reason": v.start("landing", landing.GetReason(), stateReasonBytes),
		}
	}
	return slices.Compact(v.cut)
}

func (v *codeView) work(work *coordv1.Work) fields {
	files := encodeFitting(work.GetFiles(), workFilesBytes, asIs)
	leftOut := len(work.GetFiles()) - len(files)
	if leftOut > 0 {
		v.cut = append(v.cut, "work")
	}
	f := fields{
		"branch": work.GetBranch(),
		"base":   work.GetBase(),
		"commit": work.GetCommit(),
		"files":  append([]string{}, work.GetFiles()[:len(files)]...),
		"target": work.GetTarget(),
		"host":   work.GetHost(),
	}
	setNonZero(f, "more_files", leftOut+int(work.GetMoreFiles()))
	return f
}

func (v *codeView) check(check *coordv1.Check) fields {
	f := fields{"state": check.GetState(), "reason": v.start("check", check.GetReason(), stateReasonBytes)}
	setNonZero(f, "failures", check.GetFailures())
	if check.GetState() != "passed" {
		f["output"] = v.end("check", check.GetOutput(), checkOutputBytes)
	}
	return f
}

// start returns as much of the start of a field's text as has room.
func (v *codeView) start(name, text string, room int) string {
	shown := truncate(text, room)
	if shown != text {
		v.cut = append(v.cut, name)
	}
	return shown
}

// end returns as much of the end of a field's text as has room, since a failure is printed last.
func (v *codeView) end(name, text string, room int) string {
	backwards := []rune(text)
	slices.Reverse(backwards)
	fitting := fittingPrefix(string(backwards), room)
	if len(fitting) == len(text) {
		return text
	}
	v.cut = append(v.cut, name)
	return "…" + text[len(text)-len(fitting):]
}
