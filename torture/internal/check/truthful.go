package check

// truthful finds, for each change of state that was acknowledged, an event of
// its own. It also checks the calls whose answer is known beforehand.
func (t *trial) truthful() {
	unclaimed := map[Event]int{}
	for _, e := range t.store.Events {
		e.Seq = 0
		unclaimed[e]++
	}
	for _, c := range t.Calls {
		for _, e := range eventsOf(c) {
			switch {
			case c.Outcome == Refused && c.Tag != "" && unclaimed[e] > 0:
				t.breach(Durable, "%s was refused, and yet it happened", c) // a retry took itself for a second call
			case c.Outcome != Done:
			case unclaimed[e] == 0:
				t.breach(Truthful, "%s was acknowledged, and the trail has no %s for it", c, e.Action)
			default:
				unclaimed[e]--
			}
		}
	}
	for c := range t.done(Hopeless) {
		t.breach(Truthful, "%s reported success", c)
	}
	for c := range t.done(Echo) {
		if c.Text != c.Tag {
			t.breach(Truthful, "%s was answered with %.80q", c, c.Text)
		}
	}
}

// eventsOf returns what the trail gains if a call does what it says.
func eventsOf(c *Call) (events []Event) {
	action := map[Op]string{Claim: "task.claim", Finish: "task.complete", GiveBack: "task.release"}[c.Op]
	switch c.Op {
	case Decide:
		action = map[string]string{"approved": "approval.approve", "rejected": "approval.reject"}[c.Decision]
	case Release:
		for _, path := range c.Paths {
			events = append(events, Event{Actor: c.Agent, Action: "reservation.release", Subject: path, Detail: c.Agent})
		}
	}
	if action != "" {
		events = append(events, Event{Actor: c.Agent, Action: action, Subject: c.ID, Detail: c.Tag})
	}
	return events
}
