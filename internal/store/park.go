package store

import (
	"errors"
	"slices"
	"time"
)

// Park is what an operation returns when what it waits for is not there yet.
// Its writes so far are kept, and it runs again when one of the topics is
// notified or at until (milliseconds since the epoch; 0 is never). It can also
// run for no reason, so it must check before it acts.
//
// A parked operation holds no transaction open, and its caller stays blocked in
// [Workspace.Write].
func Park(until int64, topics ...string) error {
	if until == 0 {
		return &parkError{topics: topics}
	}
	return &parkError{until: time.UnixMilli(until), topics: topics}
}

// IsPark reports whether err came from [Park].
func IsPark(err error) bool {
	_, ok := asPark(err)
	return ok
}

// parkError is an operation's result that asks the writer to park it.
type parkError struct {
	until  time.Time
	topics []string
	// lines has the topics for which the operation waits in line.
	lines []string
}

func (*parkError) Error() string { return "the operation is waiting" }

// waitsFor reports whether one of the notified topics ends the wait.
func (p *parkError) waitsFor(notified []string) bool {
	return slices.ContainsFunc(notified, func(topic string) bool {
		return topic == allTopics || slices.Contains(p.topics, topic) || slices.Contains(p.lines, topic)
	})
}

func asPark(err error) (*parkError, bool) { return errors.AsType[*parkError](err) }

// isFailure reports whether an operation's result calls for a rollback.
func isFailure(result error) bool { return result != nil && !IsPark(result) }

// parkLocked sets a request aside until one of its topics is notified or its time comes.
func (w *Workspace) parkLocked(req *request, park *parkError) {
	req.parkedOn = park
	w.parked.add(req, park.topics)
	w.joinLinesLocked(req, park.lines)
	if park.until.IsZero() {
		return
	}
	req.parkTimer = time.AfterFunc(time.Until(park.until), func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.unparkLocked(req) {
			w.enqueueLocked(req)
		}
	})
}

// unparkLocked reports whether the request was parked. If so, it no longer is, and
// the caller has to queue or answer it.
func (w *Workspace) unparkLocked(req *request) bool {
	if req.parkedOn == nil {
		return false
	}
	if req.parkTimer != nil {
		req.parkTimer.Stop()
	}
	w.parked.remove(req, req.parkedOn.topics)
	w.lines.leave(req, req.parkedOn.lines)
	req.parkedOn = nil
	req.parkTimer = nil
	return true
}

// unparkTopicsLocked unparks the requests that wait for one of the topics, and
// returns each of them once.
func (w *Workspace) unparkTopicsLocked(topics []string) []*request {
	found := w.parked.find(topics)
	unparked := found[:0]
	for _, req := range found {
		if w.unparkLocked(req) {
			unparked = append(unparked, req)
		}
	}
	return unparked
}
