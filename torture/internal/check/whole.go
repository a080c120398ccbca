package check

import (
	"context"
	"database/sql"
)

// Visitor is the agent whose mail reaches the workspace only by imports.
const Visitor = "visitor"

// A Census is what the store held at a moment when no long work was half done.
type Census struct {
	// Imported counts the messages of the [Visitor].
	Imported int
	// Archived counts the messages in the archive, and LastArchived is the number of the latest.
	Archived     int
	LastArchived int64
	// Accounted is how many messages the audit trail says were pruned, less those that it says were restored.
	Accounted int
}

const isBusySQL = `EXISTS (SELECT 1 FROM job_steps s JOIN jobs j ON j.ws = s.ws AND j.id = s.job)`

// IsBusy reports whether a store is half way through an import, a prune, a restore, a link or an unlink.
func IsBusy(ctx context.Context, db *sql.DB) (busy bool, _ error) {
	err := db.QueryRowContext(ctx, `SELECT `+isBusySQL).Scan(&busy)
	return busy, err
}

// TakeCensus counts in one query. It fails with [sql.ErrNoRows] while the store [IsBusy].
func TakeCensus(ctx context.Context, db *sql.DB) (*Census, error) {
	sumOf := func(action string) string {
		return `(SELECT COALESCE(SUM(CAST(detail AS INTEGER)), 0) FROM events WHERE action = '` + action + `')`
	}
	row := db.QueryRowContext(ctx, `SELECT
		(SELECT COUNT(DISTINCT id) FROM `+allMessagesSQL+` m WHERE sender = '`+Visitor+`'),
		(SELECT COUNT(*) FROM archived_messages),
		(SELECT COALESCE(MAX(seq), 0) FROM archived_messages),
		`+sumOf("message.prune")+` - `+sumOf("message.restore")+`
		WHERE NOT `+isBusySQL)

	c := new(Census)
	if err := row.Scan(&c.Imported, &c.Archived, &c.LastArchived, &c.Accounted); err != nil {
		return nil, err
	}
	return c, nil
}

// checkWhole checks the census after each of the person's commands, however that ended.
func (ck *checker) checkWhole() {
	var imported int // This is how many of the visitor's messages have arrived.
	for _, c := range ck.commands {
		after := c.Census
		ck.Pruned = max(ck.Pruned, after.Archived)

		all := max(imported, c.Carries)
		isNone := after.Imported == imported && c.Outcome != Done
		if after.Imported != all && !isNone {
			ck.violate(Whole, "after %s the store holds %d imported messages, not %d", c, after.Imported, all)
		}
		imported = after.Imported

		if after.Archived != after.Accounted {
			ck.violate(Whole, "after %s the archive holds %d messages, and the trail accounts for %d",
				c, after.Archived, after.Accounted)
		}
		if c.Op == Restore && !c.wentWrong() && after.Archived > 0 {
			ck.violate(Whole, "%s left %d messages in the archive", c, after.Archived)
		}
	}
}

// mayHaveBeenArchived reports whether a message may have been in the archive during a read.
func (ck *checker) mayHaveBeenArchived(seq int64, read *Call) bool {
	var archived bool
	for _, c := range ck.commands {
		switch {
		case c.Start > read.End:
			return archived
		case seq <= c.Census.LastArchived:
			archived = true
		case c.Op == Restore && !c.wentWrong() && c.End < read.Start:
			archived = false
		}
	}
	return archived
}
