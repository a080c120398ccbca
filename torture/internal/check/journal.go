package check

import (
	"fmt"
	"iter"
	"slices"
	"time"
)

// Journal is a run as seen from outside coord. Its times count from the run's
// start, on a clock that no fault moves.
type Journal struct {
	Agents []string
	// Files are all the files that a reserved glob can match.
	Files []string
	// Calls holds each agent's in the order in which they began.
	Calls  []*Call
	Faults []Fault
}

// An Op is what a call asks for.
type Op string

// The operations.
const (
	Send     Op = "send"
	Read     Op = "read"
	Offer    Op = "send a task"
	Claim    Op = "claim"
	Finish   Op = "finish"
	GiveBack Op = "give back"
	Request  Op = "request approval"
	Decide   Op = "decide"
	Reserve  Op = "reserve"
	Release  Op = "release"
	Echo     Op = "call a server"
	// Hopeless is any call that nothing can come of, such as finishing a task that was never sent.
	Hopeless Op = "ask the impossible"
)

// An Outcome is what a client was told.
type Outcome string

// The outcomes. After the last two, a write may or may not have happened.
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
	// Tag is a text that the write stores. Only a retry has another call's.
	Tag string `json:",omitempty"`
	// To is the agent that a message is for. It is empty for a post to everyone.
	To       string   `json:",omitempty"`
	Decision string   `json:",omitempty"`
	Shared   bool     `json:",omitempty"`
	Paths    []string `json:",omitempty"` // those to reserve, or those that were released
	// ID is that of the message, task or approval that the call named or was told of.
	ID string `json:",omitempty"`

	// End is when the answer came, or else when the client gave up.
	Start, End time.Duration
	Outcome    Outcome
	Text       string `json:",omitempty"` // of an error, or of a server's answer
	Mail       []Mail `json:",omitempty"`
}

func (c *Call) String() string {
	return fmt.Sprintf("%s's %q at %s", c.Agent, c.Op, c.Start.Round(time.Microsecond))
}

func (c *Call) wentWrong() bool { return c.Outcome == Failed || c.Outcome == Unanswered }

// Mail is a message as a read handed it over.
type Mail struct {
	ID, Text    string
	Redelivered bool `json:",omitempty"`
}

// A Fault is something that the run did to coord.
type Fault struct {
	Kind       string
	Start, End time.Duration
}

// linger is how long after a fault, or a read that went wrong, its effects are
// excused. It is the life of a lease.
const linger = 30 * time.Second

// done yields the acknowledged calls of some operations.
func (j *Journal) done(ops ...Op) iter.Seq[*Call] {
	return func(yield func(*Call) bool) {
		for _, c := range j.Calls {
			if c.Outcome == Done && slices.Contains(ops, c.Op) && !yield(c) {
				return
			}
		}
	}
}
