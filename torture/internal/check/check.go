// Package check judges a run by coord's guarantees. It compares the journal
// of what each client asked and was told with what the store holds at the end.
//
// It imports nothing of coord, so that no fault can hide in code that both share.
package check

import (
	"fmt"
	"slices"
)

// A Guarantee is one of the things that coord promises, by its number. The first five are
// those of docs/architecture.md.
type Guarantee int

// These are the guarantees. [Guarantee.String] says what each promises.
const (
	Durable Guarantee = iota + 1
	Leased
	Ordered
	Exclusive
	Truthful
	Whole
)

func (g Guarantee) String() string {
	promises := map[Guarantee]string{
		Durable:   "an acknowledged write is stored, once",
		Leased:    "mail arrives, and repeats only marked",
		Ordered:   "one order for every reader",
		Exclusive: "one holder, one decision",
		Truthful:  "no success when nothing happened",
		Whole:     "an import, a prune or a restore is all or nothing",
	}
	return fmt.Sprintf("guarantee %d (%s)", int(g), promises[g])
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
	// Delivered counts messages handed to a client.
	Delivered int
	// Redelivered counts those of them that were marked as redelivered.
	Redelivered int
	// Repeated counts the marked ones that the client had in fact got before.
	Repeated int
	// ByHooks counts the messages that hooks handed over.
	ByHooks int
	// Pruned is the most messages that the archive held at once.
	Pruned int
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
	ck := &checker{Journal: j, store: s}
	for _, c := range j.Calls {
		if c.Census != nil {
			ck.commands = append(ck.commands, c)
		}
	}
	ck.checkDurable()
	ck.checkLeased()
	ck.checkOrdered()
	ck.checkExclusive()
	ck.checkTruthful()
	ck.checkWhole()
	return &ck.Verdict
}

// A checker holds the input and the findings of one call of [Judge].
type checker struct {
	*Journal
	Verdict

	store *Store
	// commands are the person's calls, in their order.
	commands []*Call
}

// violate records a violation of a guarantee.
func (ck *checker) violate(g Guarantee, format string, args ...any) {
	ck.Violations = append(ck.Violations, Violation{Guarantee: g, What: fmt.Sprintf(format, args...)})
}
