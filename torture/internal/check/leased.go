package check

import (
	"slices"
	"strconv"
	"time"
)

// A letter is one message for one of its readers.
type letter struct{ reader, id string }

// A delivery is one time that a client got a letter.
type delivery struct {
	read *Call
	Mail
}

// leased checks that each agent got all of its mail and no other, and that
// whatever came again was marked and had a cause.
func (t *trial) leased() {
	got := map[letter][]delivery{}
	for c := range t.done(Read) {
		for _, m := range c.Mail {
			l := letter{c.Agent, m.ID}
			got[l] = append(got[l], delivery{c, m})
		}
	}
	due := map[string]int{}
	for _, m := range t.store.Messages {
		for _, reader := range t.readers(m) {
			l := letter{reader, m.ID}
			t.arrived(l, m.Text, got[l])
			delete(got, l)
			due[reader]++
		}
	}
	for l := range got {
		t.breach(Leased, "%s got message %s, which the store does not hold for it", l.reader, l.id)
	}
	t.confirmedOnce(due)
}

func (t *trial) readers(m Message) []string {
	return slices.DeleteFunc(slices.Clone(t.Agents), func(agent string) bool {
		if m.To == "" {
			return agent == m.From
		}
		return agent != m.To
	})
}

func (t *trial) arrived(l letter, text string, deliveries []delivery) {
	if len(deliveries) == 0 {
		t.Lost++
		t.breach(Leased, "%s never got message %s", l.reader, l.id)
		return
	}
	for i, d := range deliveries {
		t.Delivered++
		if d.Text != text {
			t.breach(Leased, "%s got message %s as %.40q, not %.40q", l.reader, l.id, d.Text, text)
		}
		if d.Redelivered {
			t.Redelivered++
		}
		if i > 0 {
			t.cameAgain(l, deliveries[:i], d)
		} else if d.Redelivered && !t.troubled(l.reader, d.read.End) {
			t.breach(Leased, "%s got message %s marked, though nothing had gone wrong", l.reader, l.id)
		}
	}
}

// troubled reports whether a fault, or a read of the agent's that went wrong, began before some time.
func (t *trial) troubled(agent string, before time.Duration) bool {
	return slices.ContainsFunc(t.Faults, func(f Fault) bool { return f.Start <= before }) ||
		slices.ContainsFunc(t.Calls, func(c *Call) bool { return c.Agent == agent && c.Op == Read && c.wentWrong() && c.Start <= before })
}

func (t *trial) cameAgain(l letter, earlier []delivery, d delivery) {
	// Of two reads that overlap, the one that began last may have been served first.
	if !d.Redelivered && slices.ContainsFunc(earlier, func(e delivery) bool { return !e.Redelivered || e.read.End < d.read.Start }) {
		t.Doubled++
		t.breach(Leased, "%s got message %s again, unmarked", l.reader, l.id)
		return
	}
	t.Repeated++
	last := earlier[len(earlier)-1].read
	if !slices.ContainsFunc(t.Faults, func(f Fault) bool { return f.Start <= max(d.read.End, last.End) && last.Start <= f.End+linger }) {
		t.breach(Leased, "%s got message %s again, though no fault kept it from being confirmed", l.reader, l.id)
	}
}

// confirmedOnce finds mail that came back after it was confirmed, since that
// is then confirmed a second time.
func (t *trial) confirmedOnce(due map[string]int) {
	confirmed := map[string]int{}
	for _, e := range t.store.Events {
		if n, err := strconv.Atoi(e.Detail); err == nil && e.Action == "message.read" {
			confirmed[e.Actor] += n
		}
	}
	for _, agent := range t.Agents {
		if confirmed[agent] != due[agent] {
			t.breach(Leased, "%s has %d messages, and the store counts %d as confirmed", agent, due[agent], confirmed[agent])
		}
	}
}
