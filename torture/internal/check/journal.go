package check

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// Journal is a run as seen from outside coord. Its times count from the run's
// start, on a clock that no fault moves.
type Journal struct {
	Agents []string
	// Files are all the files that a reserved glob can match.
	Files []string
	// Calls holds the calls of each agent in the order in which they began.
	Calls  []*Call
	Faults []Fault
}

// An Op is what a call asks for.
type Op string

// These are the operations. Their values label the rows of the report.
const (
	Send     Op = "send"
	Read     Op = "read"
	Hook     Op = "hook"
	SendTask Op = "send a task"
	Claim    Op = "claim"
	Finish   Op = "finish"
	GiveBack Op = "give back"
	Request  Op = "request approval"
	Decide   Op = "decide"
	Reserve  Op = "reserve"
	Release  Op = "release"
	Echo     Op = "call a server"
	// Impossible is any call that nothing can come of, such as finishing a task that was never sent.
	Impossible Op = "ask the impossible"
)

// These operations are commands of the person.
const (
	Export  Op = "export"
	Import  Op = "import"
	Prune   Op = "prune"
	Restore Op = "restore"
	Unlink  Op = "unlink"
	Link    Op = "link"
)

// An Outcome is what a client was told.
type Outcome string

// These are the outcomes. After the last two, a write may or may not have happened.
const (
	Done       Outcome = "acknowledged"
	Refused    Outcome = "refused"
	Failed     Outcome = "failed"
	Unanswered Outcome = "unanswered"
)

// A Call is one request and its answer.
type Call struct {
	Agent string
	Op    Op
	// Tag is a text that the write stores. It is unique, except that a retry repeats it.
	Tag string `json:",omitempty"`
	// To is the agent that a message is for. It is empty for a post to everyone.
	To       string `json:",omitempty"`
	Decision string `json:",omitempty"`
	Shared   bool   `json:",omitempty"`
	// Paths are the globs to reserve, or those that were released.
	Paths []string `json:",omitempty"`
	// ID is that of the message, task or approval that the call named or was told of.
	ID string `json:",omitempty"`
	// Carries is how many messages of the [Visitor] an import brings.
	Carries int `json:",omitempty"`
	// Apart is set if another store may have answered, whose history was joined to the workspace's later.
	Apart bool `json:",omitempty"`

	// End is when the answer came, or else when the client gave up.
	Start, End time.Duration
	Outcome    Outcome
	// Text is the message of an error, or the answer of a shared server. A hook can
	// have an error although it has handed mail over.
	Text string `json:",omitempty"`
	Mail []Mail `json:",omitempty"`
	// Census is taken after each command of the person.
	Census *Census `json:",omitempty"`
}

func (c *Call) String() string {
	return fmt.Sprintf("%s's %q at %s", c.Agent, c.Op, c.Start.Round(time.Microsecond))
}

// wentWrong reports whether the client was left not knowing if the call took effect.
func (c *Call) wentWrong() bool { return c.Outcome == Failed || c.Outcome == Unanswered }

// fetchesMail reports whether the call can hand mail over. The checks call each such call a read.
func (c *Call) fetchesMail() bool { return c.Op == Read || c.Op == Hook }

// Mail is a message as a read handed it over.
type Mail struct {
	ID, From, Text string
	Redelivered    bool `json:",omitempty"`
	// Cut is set if a hook said that it gave only the start of the text.
	Cut bool `json:",omitempty"`
}

// isNotice reports whether the message is coord's own.
func (m Mail) isNotice() bool { return m.From == "coord" }

// says reports whether the message was handed over with this text.
func (m Mail) says(text string) bool {
	return m.Text == text || (m.Cut && strings.HasPrefix(text, m.Text))
}

// A Fault is something that the run did to coord.
type Fault struct {
	Kind       string
	Start, End time.Duration
}

// faultGrace is how long after a fault, or a read that went wrong, its effects are
// excused. It is the time for which coord leases mail to a reader.
const faultGrace = 30 * time.Second

// acknowledged yields the calls of some operations that succeeded.
func (j *Journal) acknowledged(ops ...Op) iter.Seq[*Call] {
	return func(yield func(*Call) bool) {
		for _, c := range j.Calls {
			if c.Outcome == Done && slices.Contains(ops, c.Op) && !yield(c) {
				return
			}
		}
	}
}
