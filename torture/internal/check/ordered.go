package check

import (
	"cmp"
	"slices"
	"time"
)

// ordered checks that the store's order agrees with real time, and that every
// reader saw that order.
func (t *trial) ordered() {
	place := map[string]int64{}
	for _, m := range t.store.Messages {
		place[m.ID] = m.Seq
	}
	t.sentInOrder(place)
	reads := map[string][]*Call{}
	for _, c := range t.Calls {
		if c.Op == Read {
			reads[c.Agent] = append(reads[c.Agent], c)
		}
	}
	for _, calls := range reads {
		t.readInOrder(calls, place)
	}
}

// sentInOrder checks that a message comes after all that were acknowledged
// before it was first sent.
func (t *trial) sentInOrder(place map[string]int64) {
	began := map[string]time.Duration{}
	for _, c := range t.Calls {
		if _, retry := began[c.Tag]; c.Op == Send && !retry {
			began[c.Tag] = c.Start
		}
	}
	sends := slices.DeleteFunc(slices.Collect(t.done(Send)), func(c *Call) bool { return place[c.ID] == 0 })
	slices.SortFunc(sends, func(a, b *Call) int { return cmp.Compare(place[a.ID], place[b.ID]) })
	var latest *Call // of those placed so far, the last to begin
	for _, c := range sends {
		if latest != nil && c.End < began[latest.Tag] {
			t.breach(Ordered, "%s is stored after %s, which began when it had ended", c, latest)
		}
		if latest == nil || began[c.Tag] > began[latest.Tag] {
			latest = c
		}
	}
}

// readInOrder checks one agent's reads. Each is in order, and mail that is not
// marked follows all that earlier reads gave.
func (t *trial) readInOrder(reads []*Call, place map[string]int64) {
	var furthest *Call // the read that gave the latest message so far
	var reached int64
	for i, c := range reads {
		var previous int64
		for _, m := range c.Mail {
			switch at := place[m.ID]; {
			case at == 0: // another guarantee's matter
			case at <= previous:
				t.breach(Ordered, "%s gave message %s after a later one", c, m.ID)
			case at < reached && !m.Redelivered && furthest.End < c.Start && !withheld(reads[:i], furthest):
				t.breach(Ordered, "%s gave message %s, which %s had passed over", c, m.ID, furthest)
			}
			previous = max(previous, place[m.ID])
		}
		if previous > reached {
			furthest, reached = c, previous
		}
	}
}

// withheld reports whether a read that went wrong may have held mail while
// another passed it. No client has seen that mail, so it comes back unmarked.
func withheld(reads []*Call, passing *Call) bool {
	return slices.ContainsFunc(reads, func(c *Call) bool {
		return c.wentWrong() && c.Start <= passing.End && passing.Start <= c.End+linger
	})
}
