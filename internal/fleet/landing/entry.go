package landing

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// These are the values of LandItem.state.
const (
	stateReady         = "ready"
	stateNeedsApproval = "needs_approval"
	stateQueued        = "queued"
	stateChecking      = "checking"
	stateWaiting       = "waiting"
	stateHeld          = "held"
	stateSentBack      = "sent_back"
	stateLanded        = "landed"
	stateNoChange      = "no_change"
	stateRefused       = "refused"
	stateCanceled      = "canceled"
)

// A status is how far an entry has got.
type status struct {
	state  string
	reason string
	detail string
	// landed is the commit on the target.
	landed   string
	followUp string
	// reportOn is the task that the bus keeps this status on. It is empty if the bus is not to be told.
	reportOn string
}

// waiting returns the status of work that needs the person.
func waiting(format string, args ...any) status {
	return status{state: stateWaiting, reason: strings.ToValidUTF8(fmt.Sprintf(format, args...), "\uFFFD")}
}

// An entry is one piece of work in the queue. The lock of the [Service] guards it.
type entry struct {
	record

	// env is that of whoever asked. It is empty after a restart.
	env    proc.Env
	status status
	// since is when it got its state.
	since time.Time
	// due is the time of its next attempt. It is zero if only an event can bring one.
	due time.Time
	// askedAgain says that it was asked for after its latest attempt began.
	askedAgain bool
	// woken says that an event came after its latest attempt began.
	woken bool
	// cached is the outcome of its latest attempt, if that is not worth repeating.
	cached cachedOutcome

	// stop ends the attempt that is under way, if one is.
	stop context.CancelFunc
	// moving says that the target may be moving to its candidate, so a cancel has to wait.
	moving bool

	// reported is the latest status that the bus has. Reporting says that a goroutine is
	// passing on a later one, and reportErr why that has not worked yet.
	reported  status
	reporting bool
	reportErr error
}

// restore returns the entry for a record that an earlier daemon stored.
func restore(r record) *entry {
	e := &entry{record: r, due: time.Now().Add(reconnectGrace)}
	e.setStatus(status{state: stateQueued})
	switch {
	case r.Canceled != "":
		e.setStatus(status{state: stateCanceled, reason: r.Canceled, reportOn: r.taskID()})
	case r.ApprovalID != "":
		e.setStatus(needsApproval(r.ApprovalID))
	case r.GivenUp != "":
		e.setStatus(waiting("%s", r.GivenUp))
		e.due = time.Time{}
	case r.Candidate != nil:
		e.moving = true
		e.due = time.Now()
	}
	return e
}

func (e *entry) setStatus(next status) {
	if next.state != e.status.state {
		e.since = time.Now()
	}
	e.status = next
}

func (e *entry) running() bool { return e.stop != nil }

// ended reports whether the entry has no attempt to come. It leaves the queue once the bus knows.
func (e *entry) ended() bool {
	switch e.status.state {
	case stateLanded, stateNoChange, stateRefused, stateCanceled:
		return true
	}
	return e.status.state == stateSentBack && e.Rest != nil // No follow-up carries such work.
}

// underWay reports whether the entry is queued or being checked, as opposed to ended or needing someone.
func (e *entry) underWay() bool {
	return e.status.state == stateQueued || e.status.state == stateChecking
}

// unreported reports whether the bus has yet to be told of the entry's status.
func (e *entry) unreported() bool {
	if e.Rest != nil {
		concernsAuthor := e.status.state == stateHeld || e.status.state == stateSentBack
		return concernsAuthor && e.status != e.reported
	}
	return e.status.reportOn != "" && e.status != e.reported
}

// pollPause returns how long an entry that waits for the person leaves before it looks again.
// Git gives no event for most of what they can do about it.
func (e *entry) pollPause() time.Duration {
	const shortest, longest = 500 * time.Millisecond, 30 * time.Second
	return min(max(time.Since(e.since)/4, shortest), longest)
}

func (e *entry) item() *coordv1.LandItem {
	return &coordv1.LandItem{
		TaskId:     e.taskID(),
		Title:      e.Title,
		Agent:      e.Author,
		Onto:       e.Onto,
		State:      e.status.state,
		Reason:     e.status.reason,
		Detail:     e.status.detail,
		Landed:     e.status.landed,
		FollowUp:   e.status.followUp,
		ApprovalId: e.ApprovalID,
		InQueue:    !e.ended(),
	}
}

// nameFiles lists the first few of some paths in a sentence.
func nameFiles(paths []string) string {
	const most = 5
	var shown []string
	for _, path := range paths[:min(len(paths), most)] {
		if !utf8.ValidString(path) || strings.ContainsFunc(path, unicode.IsControl) {
			path = strconv.Quote(path)
		}
		shown = append(shown, path)
	}
	names := strings.Join(shown, ", ")
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", names, len(paths)-most)
	}
	return names
}

// asDetail cuts a text to what the bus takes.
func asDetail(text string) string {
	const limit = 60 << 10
	if len(text) > limit {
		text = text[:limit] + "\n[the rest is left out]"
	}
	return strings.ToValidUTF8(text, "")
}
