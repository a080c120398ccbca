package tasks

// This file checks and bounds what a daemon reports about code. Long texts are cut and not
// refused, since masking can lengthen them and the report must not be lost for that.

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/bus/messaging"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// maxFiles and maxFilesBytes limit the paths that are stored of one task's work.
	maxFiles      = 1000
	maxFilesBytes = 256 << 10
	// maxReasonLen is the most characters of the reason of a check or a landing.
	maxReasonLen   = 2000
	maxOutputBytes = 8 << 10
	maxDetailBytes = 64 << 10
	// maxCommitLen is the length of a SHA-256 in hexadecimal.
	maxCommitLen = 64
)

// checkCode checks those of a task's work, check and landed commit that are given.
func checkCode(work *coordv1.Work, check *coordv1.Check, landed string) error {
	if work != nil && (work.GetCommit() == "" || work.GetMoreFiles() < 0) {
		return errcode.Invalid.Errorf("the work needs a commit, and a count of files that is not negative")
	}
	states := []string{checkRunning, checkPassed, checkFailed, checkNeedsPerson}
	if check != nil && !slices.Contains(states, check.GetState()) {
		return errcode.Invalid.Errorf(
			"the state %.40q of a check is not one of %s", check.GetState(), strings.Join(states, ", "))
	}
	return cmp.Or(checkCommit(work.GetBase()), checkCommit(work.GetCommit()), checkCommit(landed))
}

// checkCommit refuses what git could take for an option, a range or a path.
func checkCommit(id string) error {
	isOdd := func(r rune) bool { return r > unicode.MaxASCII || !unicode.In(r, unicode.L, unicode.N) }
	if len(id) > maxCommitLen || strings.ContainsFunc(id, isOdd) {
		return errcode.Invalid.Errorf("%.80q is not the id of a commit", id)
	}
	return nil
}

func checkLandingReport(req *coordv1.ReportLandingRequest) error {
	states := []string{landingQueued, landingChecking, landingWaiting, landingHeld, landingSentBack}
	state := req.GetLanding().GetState()
	if req.GetLanded() == "" && req.GetLanding() != nil && !slices.Contains(states, state) {
		return errcode.Invalid.Errorf("the state %.40q of a landing is not one of %s", state, strings.Join(states, ", "))
	}
	return checkCommit(req.GetLanded())
}

// storedWork returns a copy of some work that is within the limits, or nil for none.
func storedWork(work *coordv1.Work) *coordv1.Work {
	stored := proto.CloneOf(work)
	size := 0
	for i, path := range work.GetFiles() {
		size += len(path)
		if i == maxFiles || size > maxFilesBytes {
			stored.MoreFiles += int32(len(stored.Files) - i)
			stored.Files = stored.Files[:i]
			break
		}
	}
	return stored
}

// storedCheck returns a copy of a check that is within the limits, or nil for none.
func storedCheck(check *coordv1.Check) *coordv1.Check {
	if check == nil {
		return nil
	}
	output := check.GetOutput()
	return &coordv1.Check{
		State:    check.GetState(),
		Reason:   messaging.Excerpt(check.GetReason(), maxReasonLen),
		Output:   wholeCharacters(output[max(0, len(output)-maxOutputBytes):]),
		Failures: check.GetFailures(),
	}
}

// storedLanding returns a copy of a landing that is within the limits, or nil for none.
func storedLanding(landing *coordv1.Landing) *coordv1.Landing {
	if landing == nil {
		return nil
	}
	return &coordv1.Landing{
		State:  landing.GetState(),
		Onto:   landing.GetOnto(),
		Reason: messaging.Excerpt(landing.GetReason(), maxReasonLen),
	}
}

// storedDetail returns as much of a landing's detail as is passed on.
func storedDetail(detail string) string {
	if len(detail) > maxDetailBytes {
		detail = detail[:maxDetailBytes] + "\n(the rest is left out)"
	}
	return wholeCharacters(detail)
}

// wholeCharacters removes what is left of a character that was cut in two.
func wholeCharacters(text string) string { return strings.ToValidUTF8(text, "") }
