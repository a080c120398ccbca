package check

import (
	"slices"
	"testing"
	"time"
)

// history is a small run that keeps every guarantee. Tests spoil it in one way.
type history struct {
	Journal
	Store

	call map[string]*Call
}

func (h *history) add(name string, c Call) {
	c.Start = time.Duration(len(h.Calls)) * time.Minute
	c.End = c.Start + time.Second
	if c.Outcome == "" {
		c.Outcome = Done
	}
	h.call[name] = &c
	h.Calls = append(h.Calls, &c)
}

func (h *history) event(actor, action, subject, detail string) {
	h.Events = append(h.Events, Event{int64(len(h.Events) + 1), actor, action, subject, detail})
}

func (h *history) forget(action string) {
	h.Events = slices.DeleteFunc(h.Events, func(e Event) bool { return e.Action == action })
}

func (h *history) readAgain(m Mail) { h.add("again", Call{Agent: "bo", Op: Read, Mail: []Mail{m}}) }

func (h *history) faultDuring(name string) {
	h.Faults = append(h.Faults, Fault{Start: h.call[name].Start, End: h.call[name].End})
}

// dropCommands leaves out the person's calls, which excuse a repeat.
func (h *history) dropCommands() {
	h.Calls = slices.DeleteFunc(h.Calls, func(c *Call) bool { return c.Census != nil })
}

// swapMail has bo get its second message in its first read.
func (h *history) swapMail() {
	first, second := h.call["read 1"], h.call["read 2"]
	first.Mail, second.Mail = second.Mail, first.Mail
}

// pruneFirst puts a prune before all other calls, which archives the messages up to a number.
func (h *history) pruneFirst(lastSeq int64) {
	h.Calls = slices.Insert(h.Calls, 0, &Call{Op: Prune, Outcome: Done, Census: &Census{LastArchived: lastSeq}})
}

func validHistory() *history {
	h := &history{call: map[string]*Call{}}
	h.Agents = []string{"al", "bo"}
	h.Files = []string{"a/1", "a/2", "b/1"}

	h.add("send 1", Call{Agent: "al", Op: Send, Tag: "one", To: "bo", ID: "m1"})
	h.add("send 2", Call{Agent: "al", Op: Send, Tag: "two", Outcome: Unanswered})
	h.add("retry", Call{Agent: "al", Op: Send, Tag: "two", ID: "m2"})
	h.add("send 3", Call{Agent: "al", Op: Send, Tag: "three", To: "bo", Outcome: Failed})
	h.add("empty read", Call{Agent: "bo", Op: Read})
	h.add("read 1", Call{Agent: "bo", Op: Read, Mail: []Mail{{ID: "m1", Text: "one"}}})
	h.add("read 2", Call{Agent: "bo", Op: Read, Mail: []Mail{{ID: "m2", Text: "two"}}})
	h.Messages = []Message{{1, "m1", "al", "bo", "one"}, {2, "m2", "al", "", "two"}}
	h.event("bo", "message.read", "", "2")

	h.add("offer", Call{Agent: "al", Op: SendTask, Tag: "work", ID: "t"})
	h.add("claim", Call{Agent: "al", Op: Claim, ID: "t"})
	h.add("second claim", Call{Agent: "bo", Op: Claim, ID: "t"})
	h.add("late finish", Call{Agent: "al", Op: Finish, ID: "t", Tag: "late", Outcome: Refused})
	h.add("finish", Call{Agent: "bo", Op: Finish, ID: "t", Tag: "done"})
	h.Tasks = []Task{{"t", "work", "completed", "bo"}}
	h.event("al", "task.claim", "t", "")
	h.event("coord", "task.return", "t", "al has gone")
	h.event("bo", "task.claim", "t", "")
	h.event("bo", "task.complete", "t", "done")

	h.add("request", Call{Agent: "al", Op: Request, Tag: "may I", ID: "r"})
	h.add("decide", Call{Agent: "bo", Op: Decide, Tag: "yes", ID: "r", Decision: "approved"})
	h.Approvals = []Approval{{"r", "may I", "approved", "al", "bo"}}
	h.event("bo", "approval.approve", "r", "yes")

	h.add("reserve", Call{Agent: "al", Op: Reserve, Tag: "mine", Paths: []string{"a/*"}})
	h.add("release", Call{Agent: "al", Op: Release, Paths: []string{"a/*"}})
	h.add("share", Call{Agent: "bo", Op: Reserve, Tag: "ours", Paths: []string{"*/1"}, Shared: true})
	h.add("share too", Call{Agent: "al", Op: Reserve, Tag: "ours too", Paths: []string{"b/1", "a/2"}, Shared: true})
	h.Reservations = []Reservation{{"bo", "*/1"}, {"al", "b/1"}, {"al", "a/2"}}
	h.event("al", "reservation.take", "a/*", "mine")
	h.event("al", "reservation.release", "a/*", "al")
	h.event("bo", "reservation.take", "*/1", "ours")
	h.event("al", "reservation.take", "b/1", "ours too")
	h.event("al", "reservation.take", "a/2", "ours too")

	h.add("import", Call{Op: Import, Carries: 2, Census: &Census{Imported: 2}})
	h.add("cut import", Call{Op: Import, Carries: 4, Outcome: Unanswered, Census: &Census{Imported: 2}})
	h.add("prune", Call{Op: Prune, Census: &Census{Imported: 2, Archived: 1, LastArchived: 1, Accounted: 1}})
	h.add("restore", Call{Op: Restore, Census: &Census{Imported: 2}})

	h.add("echo", Call{Agent: "al", Op: Echo, Tag: "hi", Text: "hi"})
	h.add("impossible", Call{Agent: "al", Op: Impossible, Outcome: Refused})
	return h
}

func TestJudge(t *testing.T) {
	marked := Mail{ID: "m2", Text: "two", Redelivered: true}
	for name, test := range map[string]struct {
		change        func(*history)
		want          Guarantee
		lost, doubled int
	}{
		"nothing is wrong":       {change: func(*history) {}},
		"a repeat after a fault": {change: func(h *history) { h.dropCommands(); h.readAgain(marked); h.faultDuring("read 2") }},
		"marked mail comes late": {change: func(h *history) {
			h.swapMail()
			h.call["empty read"].Outcome = Unanswered
			h.call["read 2"].Mail[0].Redelivered = true
		}},
		"overlapping reads": {change: func(h *history) { h.swapMail(); h.call["read 1"].End = h.call["read 2"].End }},
		"a lost read held mail": {change: func(h *history) {
			h.swapMail()
			h.call["empty read"].Outcome = Unanswered
			h.call["empty read"].End = h.call["read 1"].Start
		}},

		"a hook cuts a text": {change: func(h *history) {
			h.call["read 1"].Op = Hook
			h.call["read 1"].Mail[0] = Mail{ID: "m1", Text: "o", Cut: true}
		}},
		"a killed hook's mail comes again": {change: func(h *history) {
			h.call["read 2"].Op = Hook
			h.call["read 2"].Text = "killed"
			h.dropCommands()
			h.readAgain(marked)
		}},
		"mail that was sent apart comes late": {change: func(h *history) { h.swapMail(); h.call["send 1"].Apart = true }},
		"archived mail comes late":            {change: func(h *history) { h.swapMail(); h.pruneFirst(1) }},
		"a link drops a notice": {change: func(h *history) {
			h.readAgain(Mail{ID: "m9", From: "coord"})
			h.call["again"].Apart = true
			h.event("bo", "message.read", "", "1")
		}},
		"a killed import finishes by itself": {change: func(h *history) {
			for _, name := range []string{"cut import", "prune", "restore"} {
				h.call[name].Census.Imported = 4
			}
		}},

		"a link drops a peer's message": {func(h *history) {
			h.readAgain(Mail{ID: "m9", From: "al"})
			h.call["again"].Apart = true
		}, Leased, 0, 0},
		"a text is cut in silence": {func(h *history) { h.call["read 1"].Mail[0].Text = "o" }, Leased, 0, 0},
		"a hook repeats unmarked": {func(h *history) {
			h.readAgain(Mail{ID: "m2", Text: "two"})
			h.call["again"].Op = Hook
		}, Leased, 0, 1},
		"mail that no prune took comes late": {func(h *history) { h.swapMail(); h.pruneFirst(0) }, Ordered, 0, 0},
		"an import stores half":              {func(h *history) { h.call["cut import"].Census.Imported = 3 }, Whole, 0, 0},
		"an import stores nothing":           {func(h *history) { h.call["cut import"].Outcome = Done }, Whole, 0, 0},
		"a prune is not accounted for":       {func(h *history) { h.call["prune"].Census.Accounted = 2 }, Whole, 0, 0},
		"a restore leaves mail behind":       {func(h *history) { h.call["restore"].Census = h.call["prune"].Census }, Whole, 0, 0},

		"a send is lost":            {func(h *history) { h.call["send 3"].Outcome = Done }, Durable, 1, 0},
		"a send went to another":    {func(h *history) { h.call["send 1"].To = "cy" }, Durable, 1, 0},
		"a request is lost":         {func(h *history) { h.Approvals = nil }, Durable, 1, 0},
		"a task is doubled":         {func(h *history) { h.Tasks = append(h.Tasks, Task{"u", "work", "pending", ""}) }, Durable, 0, 1},
		"a refusal is stored":       {func(h *history) { h.call["reserve"].Outcome = Refused }, Durable, 0, 0},
		"a refused finish happened": {func(h *history) { h.call["finish"].Outcome = Refused }, Durable, 0, 0},
		"a reservation is half there": {func(h *history) {
			h.call["reserve"].Outcome = Failed
			h.call["reserve"].Paths = []string{"a/*", "b/*"}
		}, Durable, 0, 0},

		"mail never arrives":       {func(h *history) { h.call["read 2"].Mail = nil }, Leased, 1, 0},
		"a mark has no cause":      {func(h *history) { h.call["read 2"].Mail[0].Redelivered = true }, Leased, 0, 0},
		"mail is altered":          {func(h *history) { h.call["read 2"].Mail[0].Text = "too" }, Leased, 0, 0},
		"mail is made up":          {func(h *history) { h.readAgain(Mail{ID: "m9"}) }, Leased, 0, 0},
		"a repeat is unmarked":     {func(h *history) { h.readAgain(Mail{ID: "m2", Text: "two"}); h.faultDuring("read 2") }, Leased, 0, 1},
		"a repeat has no cause":    {func(h *history) { h.dropCommands(); h.readAgain(marked); h.faultDuring("send 1") }, Leased, 0, 0},
		"confirmed mail came back": {func(h *history) { h.event("bo", "message.read", "", "1") }, Leased, 0, 0},

		"a read passes over mail": {(*history).swapMail, Ordered, 0, 0},
		"a read is out of order": {func(h *history) {
			first, second := h.call["read 1"], h.call["read 2"]
			first.Mail = slices.Concat(second.Mail, first.Mail)
			second.Mail = nil
		}, Ordered, 0, 0},
		"the store's order defies time": {func(h *history) { h.swapMail(); h.Messages[0].Seq = 3 }, Ordered, 0, 0},

		"a task has two holders":    {func(h *history) { h.forget("task.return") }, Exclusive, 0, 0},
		"a task is finished twice":  {func(h *history) { h.event("bo", "task.complete", "t", "again") }, Exclusive, 0, 0},
		"a task changed in silence": {func(h *history) { h.Tasks[0].Holder = "al" }, Exclusive, 0, 0},
		"two decisions":             {func(h *history) { h.event("cy", "approval.reject", "r", "no") }, Exclusive, 0, 0},
		"a decision changed":        {func(h *history) { h.Approvals[0].Status = "rejected" }, Exclusive, 0, 0},
		"a requester decides":       {func(h *history) { h.Approvals[0].Requester = "bo" }, Exclusive, 0, 0},
		"a path has two holders":    {func(h *history) { h.call["share"].Shared = false }, Exclusive, 0, 0},
		"a reservation vanishes":    {func(h *history) { h.Reservations = h.Reservations[1:] }, Exclusive, 0, 0},

		"a claim did not happen":   {func(h *history) { h.add("", Call{Agent: "bo", Op: Claim, ID: "t"}) }, Truthful, 0, 0},
		"a finish did not happen":  {func(h *history) { h.call["late finish"].Outcome = Done }, Truthful, 0, 0},
		"the other decision":       {func(h *history) { h.call["decide"].Decision = "rejected" }, Truthful, 0, 0},
		"a release did not happen": {func(h *history) { h.call["release"].Paths = []string{"b/1"} }, Truthful, 0, 0},
		"another call's answer":    {func(h *history) { h.call["echo"].Text = "ho" }, Truthful, 0, 0},
		"the impossible succeeds":  {func(h *history) { h.call["impossible"].Outcome = Done }, Truthful, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			h := validHistory()
			test.change(h)
			v := Judge(&h.Journal, &h.Store)
			var want []Guarantee
			if test.want != 0 {
				want = append(want, test.want)
			}
			if !slices.Equal(v.Broken(), want) || v.Lost != test.lost || v.Doubled != test.doubled {
				t.Errorf("got %+v, want %v with %d lost and %d doubled", v, want, test.lost, test.doubled)
			}
		})
	}
}

func TestCounts(t *testing.T) {
	h := validHistory()
	h.call["read 1"].Mail[0].Redelivered = true
	h.readAgain(Mail{ID: "m2", Text: "two", Redelivered: true})
	h.faultDuring("read 2")
	if v := Judge(&h.Journal, &h.Store); v.Delivered != 3 || v.Redelivered != 2 || v.Repeated != 1 {
		t.Errorf("got %+v, want 3 delivered, 2 redelivered and 1 repeated", v)
	}
}
