// Package check judges a run by coord's five guarantees. It compares the journal
// of what each client asked and was told with what the store holds at the end.
//
// It imports nothing of coord, so that no fault can hide in code that both share.
package check

import (
	"fmt"
	"slices"
)

// A Guarantee is one of coord's, by its number.
type Guarantee int

// The guarantees.
const (
	Durable Guarantee = iota + 1
	Leased
	Ordered
	Exclusive
	Truthful
)

func (g Guarantee) String() string {
	return fmt.Sprintf("guarantee %d (%s)", int(g), map[Guarantee]string{
		Durable:   "an acknowledged write is stored, once",
		Leased:    "mail arrives, and repeats only marked",
		Ordered:   "one order for every reader",
		Exclusive: "one holder, one decision",
		Truthful:  "no success when nothing happened",
	}[g])
}

// A Violation is one breach of a guarantee.
type Violation struct {
	Guarantee Guarantee
	What      string
}

// Verdict is what the checker found.
type Verdict struct {
	Violations []Violation
	// Lost counts acknowledged writes that are not stored, and stored messages that never arrived.
	Lost int
	// Doubled counts writes that are stored twice, and messages that came again unmarked.
	Doubled int
	// Delivered counts messages handed to a client, and Redelivered those of them that were marked.
	Delivered, Redelivered int
	// Repeated counts the marked ones that the client had in fact got before.
	Repeated int
}

// Broken lists the guarantees that were breached.
func (v *Verdict) Broken() (broken []Guarantee) {
	for _, violation := range v.Violations {
		broken = append(broken, violation.Guarantee)
	}
	slices.Sort(broken)
	return slices.Compact(broken)
}

// Judge checks a run that ended with every agent reading all of its mail.
func Judge(j *Journal, s *Store) *Verdict {
	t := &trial{Journal: j, store: s}
	t.durable()
	t.leased()
	t.ordered()
	t.exclusive()
	t.truthful()
	return &t.Verdict
}

// A trial is one call of Judge.
type trial struct {
	*Journal
	Verdict

	store *Store
}

func (t *trial) breach(g Guarantee, format string, args ...any) {
	t.Violations = append(t.Violations, Violation{g, fmt.Sprintf(format, args...)})
}
