package check

import (
	"cmp"
	"slices"
	"time"
)

// checkOrdered checks that the store's order agrees with real time, and that every
// reader saw that order.
func (ck *checker) checkOrdered() {
	seqByID := ck.places()
	ck.checkSendOrder(seqByID)

	reads := map[string][]*Call{}
	for _, c := range ck.Calls {
		if c.fetchesMail() {
			reads[c.Agent] = append(reads[c.Agent], c)
		}
	}
	for _, calls := range reads {
		ck.checkReadOrder(calls, seqByID)
	}
}

// places returns the number of each message by its id. It leaves out those that were sent
// apart, which get their place only when the histories are joined.
func (ck *checker) places() map[string]int64 {
	sentApart := map[string]bool{}
	for _, c := range ck.Calls {
		if c.Op == Send && c.Apart {
			sentApart[c.Tag] = true
		}
	}
	seqByID := map[string]int64{}
	for _, m := range ck.store.Messages {
		if !sentApart[m.Text] {
			seqByID[m.ID] = m.Seq
		}
	}
	return seqByID
}

// checkSendOrder checks that a message comes after all that were acknowledged
// before it was first sent. A message that is not stored is left to [checker.checkDurable].
func (ck *checker) checkSendOrder(seqByID map[string]int64) {
	firstTry := map[string]time.Duration{}
	for _, c := range ck.Calls {
		if _, isRetry := firstTry[c.Tag]; c.Op == Send && !isRetry {
			firstTry[c.Tag] = c.Start
		}
	}

	sends := slices.Collect(ck.acknowledged(Send))
	sends = slices.DeleteFunc(sends, func(c *Call) bool { return seqByID[c.ID] == 0 })
	slices.SortFunc(sends, func(a, b *Call) int { return cmp.Compare(seqByID[a.ID], seqByID[b.ID]) })

	var latest *Call // Of the sends that are stored before c, this one began last.
	for _, c := range sends {
		if latest != nil && c.End < firstTry[latest.Tag] {
			ck.violate(Ordered, "%s is stored after %s, which began when it had ended", c, latest)
		}
		if latest == nil || firstTry[c.Tag] > firstTry[latest.Tag] {
			latest = c
		}
	}
}

// checkReadOrder checks one agent's reads. Each is in order, and mail that is not
// marked as redelivered follows all that earlier reads gave.
func (ck *checker) checkReadOrder(reads []*Call, seqByID map[string]int64) {
	// The read furthest gave the latest message so far, which has the number furthestSeq.
	var furthest *Call
	var furthestSeq int64
	for i, c := range reads {
		var previousSeq int64
		for _, m := range c.Mail {
			seq := seqByID[m.ID]
			wasPassedOver := seq < furthestSeq && !m.Redelivered && furthest.End < c.Start
			switch {
			case seq == 0:
				// The message was sent apart, or else it is not stored, which checkLeased reports.
			case seq <= previousSeq:
				ck.violate(Ordered, "%s gave message %s after a later one", c, m.ID)
			case wasPassedOver && !mayHaveWithheldMail(reads[:i], furthest) && !ck.mayHaveBeenArchived(seq, furthest):
				ck.violate(Ordered, "%s gave message %s, which %s had passed over", c, m.ID, furthest)
			}
			previousSeq = max(previousSeq, seq)
		}
		if previousSeq > furthestSeq {
			furthest = c
			furthestSeq = previousSeq
		}
	}
}

// mayHaveWithheldMail reports whether a read that went wrong may have held mail while
// another passed it. No client has seen that mail, so it comes back unmarked.
func mayHaveWithheldMail(reads []*Call, passing *Call) bool {
	return slices.ContainsFunc(reads, func(c *Call) bool {
		return c.wentWrong() && c.Start <= passing.End && passing.Start <= c.End+faultGrace
	})
}
