package meter

import (
	"maps"
	"slices"
	"time"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// These are the reasons for a gap. They go to a hub, so they hold no path.
const (
	unsupportedReason  = "coord cannot read this editor's usage"
	unnamedReason      = "its hooks name no transcript; run `coord init`, and restart the editor"
	missingReason      = "its transcript was never written, or was deleted or moved before it was read to the end"
	unopenedReason     = "its transcript cannot be opened as a regular file"
	unreadableReason   = "a part of its transcript is damaged, or in a format that coord does not know"
	cutShortReason     = "its transcript ends in the middle of a line"
	rewrittenReason    = "its transcript was cut short or rewritten before it was read to the end"
	withoutCountReason = "a turn has left no counts of tokens that coord can find in its transcript"
)

// progress is what the bus has been told of one conversation.
type progress struct {
	// Files has the transcripts that have been opened, by the path at which they were first found.
	Files map[string]*fileProgress `json:"files,omitempty"`
	// Complete is the [seen.WorkedAt] of the last turn that was read once it had ended.
	Complete int64 `json:"complete,omitempty"`
	// LastID is the id of the last response that was found.
	LastID string `json:"last_id,omitempty"`
	// Counted has the [stint.Turn] of each remembered turn that has left a response, or rightly none.
	Counted []int64 `json:"counted,omitempty"`
	// Uncounted is that of the first turn that was answered and left none.
	Uncounted *int64 `json:"uncounted,omitempty"`
	// Gap is the reason that the bus has.
	Gap string `json:"gap,omitempty"`
}

// fileProgress is how far one transcript has been read.
type fileProgress struct {
	// Offset is where the next line begins. For a database it is the time of the last change that was read.
	Offset int64 `json:"offset"`
	// Fingerprint stands for the bytes before Offset.
	Fingerprint uint32 `json:"fingerprint,omitempty"`
	// Size and Modified are those of the file when it was read.
	Size     int64 `json:"size,omitempty"`
	Modified int64 `json:"modified,omitempty"`

	// HasResponses says that it had any. Some editors delete a transcript that has none.
	HasResponses bool `json:"has_responses,omitempty"`
	// Unreadable says that something before Offset could not be read.
	Unreadable bool `json:"unreadable,omitempty"`
	// Rewritten says that the file was changed while it may have had unread responses.
	Rewritten bool `json:"rewritten,omitempty"`
	// Foreign says that it is a subagent's, and none of its lines is a prompt or a response.
	Foreign bool `json:"foreign,omitempty"`
	// Lost says that the bus may lack what was read, so that the next read starts again.
	Lost bool `json:"lost,omitempty"`
	// Trouble is the reason for a gap that the last read met, which the next may not.
	Trouble string `json:"trouble,omitempty"`
}

// file returns the progress in a transcript, which is none at first.
func (p *progress) file(path string) *fileProgress {
	if p.Files[path] == nil {
		p.Files[path] = &fileProgress{}
	}
	return p.Files[path]
}

// startAgain has the next read begin at the file's start.
func (f *fileProgress) startAgain() {
	f.Offset = 0
	f.Unreadable = false
	f.Lost = false
}

// mayHaveUnread reports whether the model may have responded since the conversation was last read.
func (c *conversation) mayHaveUnread() bool { return c.progress.Complete < c.seen.WorkedAt }

// noteResponse notes that the turn of a response has left counts, and so has the turn in which
// it was written. The two differ for one that is written late, or has a wrong time.
func (p *progress) noteResponse(record *coordv1.UsageRecord, written stint) {
	if record.GetId() == p.LastID && !record.GetReplaces() {
		return
	}
	p.LastID = record.GetId()
	p.noteCounted(record.GetTurnStartedAt())
	p.noteCounted(written.Turn)
}

func (p *progress) noteCounted(turn int64) {
	if !slices.Contains(p.Counted, turn) {
		p.Counted = append(p.Counted, turn)
	}
}

// noteRead notes that all transcripts have been read, beginning at that time. It compares them
// with the hooks, which shows a turn that was cut out, or is in a format that coord does not know.
func (c *conversation) noteRead(began time.Time) {
	p := &c.progress
	flushed := began.Add(-flushTime).UnixMilli()
	if !c.seen.InTurn && c.seen.WorkedAt <= flushed {
		p.Complete = c.seen.WorkedAt
	}

	oldest := c.seen.Stints[0].Turn
	p.Counted = slices.DeleteFunc(p.Counted, func(turn int64) bool { return turn < oldest })
	if p.Uncounted != nil && *p.Uncounted < oldest {
		return // No response can be traced to that turn any more.
	}
	p.Uncounted = nil
	for _, s := range c.seen.Stints {
		if s.AnsweredAt != 0 && s.AnsweredAt <= flushed && !slices.Contains(p.Counted, s.Turn) {
			p.Uncounted = &s.Turn
			return
		}
	}
}

// gap returns why the conversation's total may be too low, or "".
func (c *conversation) gap(isKnownFormat bool) string {
	for _, path := range slices.Sorted(maps.Keys(c.progress.Files)) {
		if reason := c.progress.Files[path].gap(); reason != "" {
			return reason
		}
	}
	switch {
	case c.progress.Uncounted == nil:
		return ""
	case !isKnownFormat:
		return unsupportedReason
	case len(c.seen.Transcripts) == 0:
		return unnamedReason
	case len(c.progress.Files) == 0:
		return missingReason
	}
	return withoutCountReason
}

func (f *fileProgress) gap() string {
	switch {
	case f.Unreadable || f.Foreign && f.Offset > 0:
		return unreadableReason
	case f.Rewritten:
		return rewrittenReason
	}
	return f.Trouble
}
