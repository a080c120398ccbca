package check

import (
	"slices"
	"strconv"
	"time"
)

// A deliveryKey names one message for one of its readers.
type deliveryKey struct{ reader, id string }

// A delivery is one time that a read handed a message to a client.
type delivery struct {
	read *Call
	Mail
}

// checkLeased checks that each agent got all of its mail and no other, and that
// whatever came again was marked as redelivered and had a cause.
func (ck *checker) checkLeased() {
	deliveries := map[deliveryKey][]delivery{}
	for c := range ck.acknowledged(Read, Hook) {
		for _, m := range c.Mail {
			key := deliveryKey{reader: c.Agent, id: m.ID}
			deliveries[key] = append(deliveries[key], delivery{read: c, Mail: m})
		}
	}

	due := map[string]int{} // This counts the messages for each agent.
	for _, m := range ck.store.Messages {
		for _, reader := range ck.readers(m) {
			key := deliveryKey{reader: reader, id: m.ID}
			ck.checkDeliveries(key, m.Text, deliveries[key])
			delete(deliveries, key)
			due[reader]++
		}
	}

	for key, got := range deliveries {
		// An unlinked machine takes the others' agents for gone, and a link drops its notices of that.
		if first := got[0]; !first.read.Apart || !first.isNotice() {
			ck.violate(Leased, "%s got message %s, which the store does not hold for it", key.reader, key.id)
		}
	}
	ck.checkConfirmedOnce(due)
}

// readers returns the agents that should get a message: its recipient or, if it
// has none, all but its sender.
func (ck *checker) readers(m Message) []string {
	return slices.DeleteFunc(slices.Clone(ck.Agents), func(agent string) bool {
		if m.To == "" {
			return agent == m.From
		}
		return agent != m.To
	})
}

// checkDeliveries checks every delivery of one stored message to one reader.
func (ck *checker) checkDeliveries(key deliveryKey, text string, deliveries []delivery) {
	if len(deliveries) == 0 {
		ck.Lost++
		ck.violate(Leased, "%s never got message %s", key.reader, key.id)
		return
	}
	for i, d := range deliveries {
		ck.Delivered++
		if d.read.Op == Hook {
			ck.ByHooks++
		}
		if !d.says(text) {
			ck.violate(Leased, "%s got message %s as %.40q, not %.40q", key.reader, key.id, d.Text, text)
		}
		if d.Redelivered {
			ck.Redelivered++
		}
		if i > 0 {
			ck.checkRedelivery(key, deliveries[:i], d)
		} else if d.Redelivered && !ck.hadFailureBefore(key.reader, d.read.End) {
			ck.violate(Leased, "%s got message %s marked, though nothing had gone wrong", key.reader, key.id)
		}
	}
}

// hadFailureBefore reports whether any fault, or a read by the agent that went
// wrong, had begun by the given time.
func (ck *checker) hadFailureBefore(agent string, before time.Duration) bool {
	if slices.ContainsFunc(ck.Faults, func(f Fault) bool { return f.Start <= before }) {
		return true
	}
	return slices.ContainsFunc(ck.Calls, func(c *Call) bool {
		return c.Agent == agent && c.fetchesMail() && c.wentWrong() && c.Start <= before
	})
}

// checkRedelivery checks that a repeated delivery is marked, and that a fault can
// have kept the one before it from being confirmed.
func (ck *checker) checkRedelivery(key deliveryKey, earlier []delivery, d delivery) {
	// Of two reads that overlap, the one that began last may have been served first.
	// So d may be unmarked if every other delivery is marked and overlaps it.
	provesRepeat := func(e delivery) bool { return !e.Redelivered || e.read.End < d.read.Start }
	if !d.Redelivered && slices.ContainsFunc(earlier, provesRepeat) {
		ck.Doubled++
		ck.violate(Leased, "%s got message %s again, unmarked", key.reader, key.id)
		return
	}

	ck.Repeated++
	last := earlier[len(earlier)-1].read
	if !ck.mayBeUnconfirmed(last, max(d.read.End, last.End)) {
		ck.violate(Leased, "%s got message %s again, though no fault kept it from being confirmed", key.reader, key.id)
	}
}

// mayBeUnconfirmed reports whether something that began by the given time can have kept a
// read from being confirmed: a fault, a command that moved its mail, or a hook's own failure.
func (ck *checker) mayBeUnconfirmed(read *Call, by time.Duration) bool {
	isNear := func(start, end time.Duration) bool { return start <= by && read.Start <= end+faultGrace }
	return read.Text != "" ||
		slices.ContainsFunc(ck.Faults, func(f Fault) bool { return isNear(f.Start, f.End) }) ||
		slices.ContainsFunc(ck.commands, func(c *Call) bool { return isNear(c.Start, c.End) })
}

// checkConfirmedOnce finds mail that came back after it was confirmed, since that
// is then confirmed a second time. An agent that has worked apart may have more
// confirmations: of notices that were dropped, and of one lease in both stores.
func (ck *checker) checkConfirmedOnce(due map[string]int) {
	confirmed := map[string]int{}
	for _, e := range ck.store.Events {
		if n, err := strconv.Atoi(e.Detail); err == nil && (e.Action == "message.read" || e.Action == "message.deliver") {
			confirmed[e.Actor] += n
		}
	}
	for _, c := range ck.Calls {
		if c.Apart {
			confirmed[c.Agent] = min(confirmed[c.Agent], due[c.Agent])
		}
	}
	for _, agent := range ck.Agents {
		if confirmed[agent] != due[agent] {
			ck.violate(Leased, "%s has %d messages, and the store counts %d as confirmed",
				agent, due[agent], confirmed[agent])
		}
	}
}
