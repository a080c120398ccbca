package meter

import (
	"bufio"
	"cmp"
	"context"
	"database/sql"
	"time"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// placeWithin is how long a quiet conversation waits to learn its agent, before it is counted for none.
const placeWithin = time.Hour

// An outcome is what came of a round.
type outcome struct {
	began time.Time
	// lastActive is the time of the latest hook of any active conversation, or zero if there is none.
	lastActive time.Time
	// unplaced says that a conversation was left unread, since its agent is not known.
	unplaced bool
	err      error
}

// A round reads what is new in the transcripts of some conversations.
type round struct {
	began  time.Time
	meter  *Meter
	report *reporter

	// These are made when they are first needed, and shared among the transcripts.
	buffer    *bufio.Reader
	databases map[string]*sql.DB
}

// readAll runs one round.
func (m *Meter) readAll(ctx context.Context, s scope) outcome {
	result := outcome{began: time.Now()}
	if result.err = m.record(ctx); result.err != nil {
		return result
	}
	if isAny, err := hasConversations(ctx, m.opts.Store); !isAny {
		result.err = err
		return result
	}
	report, err := m.newReporter(ctx)
	if err != nil {
		result.err = err
		return result
	}
	conversations, err := loadConversations(ctx, m.opts.Store, s)
	if err != nil {
		result.err = err
		return result
	}

	r := &round{
		began:     result.began,
		meter:     m,
		report:    report,
		databases: map[string]*sql.DB{},
	}
	defer r.closeDatabases()
	for _, c := range conversations {
		lastSeen := time.UnixMilli(c.lastSeen)
		if c.isActive && lastSeen.After(result.lastActive) {
			result.lastActive = lastSeen
		}
		if c.mayLearnAgent() {
			result.unplaced = result.unplaced || c.seen.WorkedAt != 0
		} else if result.err == nil {
			result.err = r.read(ctx, c)
		}
	}
	if result.err == nil {
		result.err = r.report.send(ctx)
	}
	result.err = cmp.Or(r.report.wait(), result.err)
	return result
}

// mayLearnAgent reports whether the conversation has no agent yet, and another hook may bring one.
func (c *conversation) mayLearnAgent() bool {
	isRecent := time.Since(time.UnixMilli(c.lastSeen)) < placeWithin
	return c.seen.present().AgentID == "" && !c.seen.Ended && isRecent && c.seen.Process.isAlive()
}

// read reports what is new in one conversation. Trouble with a transcript is a gap, and no error.
func (r *round) read(ctx context.Context, c *conversation) error {
	var format editors.UsageFormat
	if editor, err := editors.ByName(c.seen.Editor); err == nil {
		format = editor.Usage
	}
	var err error
	switch {
	case format.ReadLine != nil:
		err = r.readFiles(ctx, c, format)
	case format.Query != "":
		err = r.readDatabases(ctx, c, format)
	}
	if err != nil {
		return err
	}

	r.reportGap(ctx, c, format)
	if c.isReported {
		r.report.addNames(c.seen.Names)
	}
	point, isNews, err := c.checkpoint(r.began)
	if err != nil || !isNews {
		return err
	}
	return r.report.addCheckpoint(ctx, point)
}

// reportGap reports a gap that has opened or closed. It repeats an open one after each turn,
// so that it shows beside the usage of that time.
func (r *round) reportGap(ctx context.Context, c *conversation, format editors.UsageFormat) {
	before := c.progress
	c.noteRead(r.began)
	reason := c.gap(format.IsKnown())
	c.progress.Gap = reason

	isNew := reason != before.Gap
	if isNew && reason != "" {
		r.meter.opts.Log.Info(ctx, "usage is not counted in full", slog.F("reason", reason), slog.F("transcripts", c.seen.Transcripts))
	}
	if isNew || c.isLost || reason != "" && c.progress.Complete != before.Complete {
		c.isReported = true
		r.report.addGap(&coordv1.UsageGap{Id: c.id, AgentId: c.seen.present().AgentID, Editor: c.seen.Editor, Reason: reason})
	}
}

// refreshStints takes in the turns that have begun during the round. A reader calls it once it
// has settled how far to read, so that each response's turn is known.
func (r *round) refreshStints(ctx context.Context, c *conversation) error {
	if err := r.meter.record(ctx); err != nil {
		return err
	}
	return r.meter.opts.Store.Read(ctx, func(q store.Querier) error {
		latest, err := loadSeen(q, c.id)
		if err == nil {
			c.seen.Stints = latest.Stints
		}
		return err
	})
}

// count reports a response that was written to one of a conversation's transcripts in that stint.
func (r *round) count(ctx context.Context, c *conversation, file *fileProgress, response editors.Response, written stint) error {
	if response.ID == "" {
		file.Unreadable = true
		return nil
	}
	if response.IsInterrupt {
		c.progress.noteCounted(written.Turn)
		return nil
	}
	if response.At <= 0 && c.mayHaveUnread() {
		response.At = written.AnsweredAt
	}
	if response.At <= 0 {
		response.At = time.Now().UnixMilli()
	}
	record := newRecord(c.seen.Editor, c.seen.stintAt(response.At), response)
	if tokens(record) == 0 { // It is still under way, or it was given up.
		return nil
	}
	file.HasResponses = true
	c.isReported = true
	c.progress.noteResponse(record, written)
	return r.report.addRecord(ctx, record)
}
