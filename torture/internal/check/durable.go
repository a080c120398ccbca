package check

import "slices"

// A record is what a write with some tag left in the store.
type record struct {
	op Op
	// key is the id of a message, task or approval, or a reserved glob.
	key string
	// party is a message's recipient.
	party string
}

// durable holds each write that creates something against what it left.
func (t *trial) durable() {
	stored := t.records()
	tries := map[string][]*Call{}
	for _, c := range t.Calls {
		if slices.Contains([]Op{Send, Offer, Request, Reserve}, c.Op) {
			tries[c.Tag] = append(tries[c.Tag], c)
		}
	}
	for tag, calls := range tries {
		t.storedOnce(calls, stored[tag])
	}
}

func (t *trial) records() map[string][]record {
	stored := map[string][]record{}
	add := func(tag string, r record) { stored[tag] = append(stored[tag], r) }
	for _, m := range t.store.Messages {
		add(m.Text, record{Send, m.ID, m.To})
	}
	for _, task := range t.store.Tasks {
		add(task.Tag, record{op: Offer, key: task.ID})
	}
	for _, a := range t.store.Approvals {
		add(a.Tag, record{op: Request, key: a.ID})
	}
	for _, e := range t.store.Events {
		if e.Action == "reservation.take" {
			add(e.Detail, record{op: Reserve, key: e.Subject})
		}
	}
	return stored
}

// storedOnce checks the tries of one write.
func (t *trial) storedOnce(tries []*Call, stored []record) {
	first := tries[0]
	if len(stored) > max(1, len(first.Paths)) {
		t.Doubled++
		t.breach(Durable, "%s is stored %d times", first, len(stored))
	}
	if len(stored) > 0 && len(stored) < len(first.Paths) {
		t.breach(Durable, "%s is stored in part", first)
	}
	if len(stored) > 0 && !slices.ContainsFunc(tries, func(c *Call) bool { return c.Outcome != Refused }) {
		t.breach(Durable, "%s was refused, and yet is stored", first)
	}
	for _, c := range tries {
		if c.Outcome == Done && !holdsAll(stored, c) {
			t.Lost++
			t.breach(Durable, "%s was acknowledged, and is not stored as it was", c)
			return
		}
	}
}

func holdsAll(stored []record, c *Call) bool {
	keys := c.Paths
	if c.Op != Reserve {
		keys = []string{c.ID}
	}
	return !slices.ContainsFunc(keys, func(key string) bool { return !slices.Contains(stored, record{c.Op, key, c.To}) })
}
