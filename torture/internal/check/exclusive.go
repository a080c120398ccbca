package check

import (
	"path"
	"slices"
)

// exclusive replays the audit trail, and holds the tables against where that
// ends. That the trail has all that clients were told is the matter of truthful.
func (t *trial) exclusive() {
	t.oneHolder()
	t.oneDecision()
	t.onePathHolder()
}

func (t *trial) oneHolder() {
	holder, ended := map[string]string{}, map[string]bool{}
	for _, e := range t.store.Events {
		switch id := e.Subject; e.Action {
		case "task.claim":
			if holder[id] != "" || ended[id] {
				t.breach(Exclusive, "%s claimed task %s, which was %s's", e.Actor, id, holder[id])
			}
			holder[id] = e.Actor
		case "task.complete", "task.release":
			if holder[id] != e.Actor || ended[id] {
				t.breach(Exclusive, "%s did %s on task %s without holding it", e.Actor, e.Action, id)
			}
			if ended[id] = e.Action == "task.complete"; !ended[id] {
				holder[id] = ""
			}
		case "task.return":
			holder[id] = ""
		case "task.fail":
			ended[id] = true
		}
	}
	for _, task := range t.store.Tasks {
		if over := task.Status == "completed" || task.Status == "failed"; task.Holder != holder[task.ID] || over != ended[task.ID] {
			t.breach(Exclusive, "task %s is %s with holder %q, and its trail ends otherwise", task.ID, task.Status, task.Holder)
		}
	}
}

func (t *trial) oneDecision() {
	statuses := map[string]string{"approval.approve": "approved", "approval.reject": "rejected", "approval.expire": "expired"}
	decisions := map[string][]Event{}
	for _, e := range t.store.Events {
		if statuses[e.Action] != "" {
			decisions[e.Subject] = append(decisions[e.Subject], e)
		}
	}
	for _, a := range t.store.Approvals {
		made := decisions[a.ID]
		switch {
		case len(made) > 1:
			t.breach(Exclusive, "approval %s was decided %d times", a.ID, len(made))
		case len(made) == 0 && a.Status != "pending", len(made) == 1 && a.Status != statuses[made[0].Action]:
			t.breach(Exclusive, "approval %s is %s, and its trail ends otherwise", a.ID, a.Status)
		case a.DecidedBy == a.Requester, len(made) == 1 && made[0].Actor == a.Requester:
			t.breach(Exclusive, "%s decided its own request %s", a.Requester, a.ID)
		}
	}
}

func (t *trial) onePathHolder() {
	shared := map[string]bool{} // by tag
	for _, c := range t.Calls {
		if c.Shared {
			shared[c.Tag] = true
		}
	}
	held := map[Reservation]bool{} // true if it is shared
	for _, e := range t.store.Events {
		switch e.Action {
		case "reservation.take":
			for other, otherShared := range held {
				if other.Holder != e.Actor && (!otherShared || !shared[e.Detail]) && t.overlap(other.Path, e.Subject) {
					t.breach(Exclusive, "%s reserved %s while %s held %s", e.Actor, e.Subject, other.Holder, other.Path)
				}
			}
			held[Reservation{e.Actor, e.Subject}] = shared[e.Detail]
		case "reservation.release", "reservation.expire":
			delete(held, Reservation{e.Detail, e.Subject})
		}
	}
	for _, r := range t.store.Reservations {
		if _, ok := held[r]; !ok {
			t.breach(Exclusive, "%s holds %s, and the trail ends otherwise", r.Holder, r.Path)
		}
		delete(held, r)
	}
	for r := range held {
		t.breach(Exclusive, "%s no longer holds %s, and the trail does not say why", r.Holder, r.Path)
	}
}

// overlap tries every file, where coord reasons about the globs.
func (t *trial) overlap(a, b string) bool {
	return slices.ContainsFunc(t.Files, func(file string) bool { return matches(a, file) && matches(b, file) })
}

func matches(glob, file string) bool {
	ok, _ := path.Match(glob, file) // coord has accepted the glob
	return ok
}
