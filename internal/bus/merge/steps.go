package merge

import (
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/bus/tasks"
	"github.com/agentcoord/coord/internal/bus/usage"
	"github.com/agentcoord/coord/internal/context/history"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/jobs"
	"github.com/agentcoord/coord/internal/store/rows"
)

// Steps returns an example of each kind of step that a merge adds. A step is stored
// until it has run, so its kind and the names of its fields never change.
func Steps() []jobs.Step {
	return []jobs.Step{
		rows.Changes{},
		membershipsStep{},
		settleTasksStep{},
		newMessagesStep{},
		sharedMessagesStep{},
		contextHistoryStep{},
		usage.Responses{},
		notifyAllStep(true),
	}
}

// membershipsStep stores who is a member of which stream.
type membershipsStep []messaging.Membership

func (membershipsStep) Kind() string { return "merge.seats" }

func (s membershipsStep) Apply(tx *store.Tx) error {
	for _, m := range s {
		if err := m.Set(tx); err != nil {
			return err
		}
	}
	return nil
}

// settleTasksStep works out again what the tasks with these ids are waiting for.
type settleTasksStep []string

func (settleTasksStep) Kind() string { return "merge.tasks" }

func (s settleTasksStep) Apply(tx *store.Tx) error {
	for _, id := range s {
		if err := tasks.RepairDependencies(tx, id); err != nil {
			return err
		}
	}
	return nil
}

// newMessagesStep stores messages of one stream that we lack. All its seqs are ours.
type newMessagesStep struct {
	Stream string
	// Posts lists the messages in order, and Rows inserts them.
	Posts []messaging.MessageRef
	Rows  rows.Changes
	// Read and Handouts say what agents have done with them. The rest is unread.
	Read     messaging.RangesByAgent
	Handouts handouts
	// Archived holds the seqs of those that go on to the archive.
	Archived []int64
}

func (newMessagesStep) Kind() string { return "merge.new" }

func (s newMessagesStep) Apply(tx *store.Tx) error {
	insertion := messaging.Insertion{
		Stream:          s.Stream,
		Messages:        s.Posts,
		Read:            s.Read,
		UnreadByDefault: true,
	}
	if err := insertion.Apply(tx, func() error { return s.Rows.Apply(tx) }); err != nil {
		return err
	}
	if err := s.Handouts.apply(tx, s.Stream); err != nil {
		return err
	}
	if err := messaging.RewindIndex(tx, s.Posts[0].Seq-1); err != nil {
		return err
	}
	return archive(tx, s.Stream, s.Archived)
}

// sharedMessagesStep applies what they have done with messages of one stream that we
// have too, in the order of its fields. All its seqs are ours.
type sharedMessagesStep struct {
	Stream string
	// Return holds the seqs of those to restore from the archive.
	Return   []int64
	Read     messaging.RangesByAgent
	Handouts handouts
	// Archive holds the seqs of those to move into the archive.
	Archive []int64
}

func (sharedMessagesStep) Kind() string { return "merge.known" }

func (s sharedMessagesStep) Apply(tx *store.Tx) error {
	if len(s.Return) > 0 {
		restore := messaging.RestoreStep{Stream: s.Stream, Seqs: s.Return}
		if err := restore.Apply(tx); err != nil {
			return err
		}
	}
	for agentID, ranges := range s.Read {
		for _, r := range ranges {
			if err := messaging.MarkRead(tx, agentID, s.Stream, r); err != nil {
				return err
			}
		}
	}
	if err := s.Handouts.apply(tx, s.Stream); err != nil {
		return err
	}
	return archive(tx, s.Stream, s.Archive)
}

func (s sharedMessagesStep) isEmpty() bool {
	return len(s.Return) == 0 && len(s.Read) == 0 && len(s.Handouts) == 0 && len(s.Archive) == 0
}

// archive moves some messages into the archive, if there are any.
func archive(tx *store.Tx, stream string, seqs []int64) error {
	if len(seqs) == 0 {
		return nil
	}
	return messaging.ArchiveStep{Stream: stream, Seqs: seqs}.Apply(tx)
}

// contextHistoryStep stores all snapshots of one checkout, unless that has got one here
// since the step was planned.
type contextHistoryStep struct {
	Checkout string
	Rows     rows.Changes
}

func (contextHistoryStep) Kind() string { return "merge.context" }

func (s contextHistoryStep) Apply(tx *store.Tx) error {
	exists, err := history.Exists(tx, s.Checkout)
	if err != nil || exists {
		return err
	}
	return s.Rows.Apply(tx)
}

// notifyAllStep is the last step. It has every waiting call and sweep look again, since
// rows have been stored without a notification. It is a bool only because
// [encoding/gob] cannot store an empty struct.
type notifyAllStep bool

func (notifyAllStep) Kind() string { return "merge.wake" }

func (notifyAllStep) Apply(tx *store.Tx) error {
	tx.NotifyAll()
	return nil
}
