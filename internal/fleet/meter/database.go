package meter

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"time"

	_ "modernc.org/sqlite" // for the driver

	"github.com/agentcoord/coord/internal/editors"
)

// commitTime is how long after the time that a row gives for its change it may be committed.
const commitTime = 10 * time.Second

// readDatabases reads a conversation's responses from the databases that its hooks have named.
func (r *round) readDatabases(ctx context.Context, c *conversation, format editors.UsageFormat) error {
	// Other conversations change the file too, so only the hooks tell whether a query is worth its time.
	if !c.isActive && !c.mayHaveUnread() && c.progress.Gap == "" {
		return nil
	}
	for _, path := range c.seen.Transcripts {
		info, err := os.Stat(path)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if file := c.progress.Files[path]; file != nil && (file.Lost || c.mayHaveUnread()) {
				file.Trouble = missingReason
			}
		case err != nil || !info.Mode().IsRegular():
			c.progress.file(path).Trouble = unopenedReason
		default:
			if err := r.readRows(ctx, c, format, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// readRows reads the responses that have changed in one database.
func (r *round) readRows(ctx context.Context, c *conversation, format editors.UsageFormat, path string) error {
	file := c.progress.file(path)
	wasClockSetBack := file.Offset > time.Now().UnixMilli()
	if file.Lost || wasClockSetBack {
		file.startAgain()
	}
	changes, err := r.query(ctx, path, format.Query, c.seen.Conversation, file.Offset)
	if err != nil {
		file.Trouble = unreadableReason
		return ctx.Err()
	}
	if err := r.refreshStints(ctx, c); err != nil {
		return err
	}

	file.Trouble = ""
	for _, row := range changes {
		if row.err != nil {
			file.Unreadable = true
		} else if err := r.count(ctx, c, file, row.response, c.seen.stintAt(row.at)); err != nil {
			return err
		}
		// Another change with the same time may be on its way.
		if r.began.Sub(time.UnixMilli(row.at)) < commitTime {
			row.at--
		}
		file.Offset = max(file.Offset, row.at)
	}
	return nil
}

// A change is one row of [editors.UsageFormat.Query].
type change struct {
	at       int64
	response editors.Response
	// err says why the response cannot be read.
	err error
}

// query returns all its rows at once, so that no wait for the bus holds the editor's database.
func (r *round) query(ctx context.Context, path, query string, args ...any) ([]change, error) {
	if r.databases[path] == nil {
		dsn := url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: "mode=ro&_pragma=busy_timeout(1000)"}
		db, err := sql.Open("sqlite", dsn.String())
		if err != nil {
			return nil, err
		}
		r.databases[path] = db
	}
	rows, err := r.databases[path].QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()

	var changes []change
	for rows.Next() {
		var c change
		to := &c.response
		c.err = rows.Scan(&c.at, &to.ID, &to.Model, &to.At, &to.Input, &to.Output, &to.CacheRead, &to.CacheWrite, &to.CostUSD)
		changes = append(changes, c)
	}
	return changes, rows.Err()
}

func (r *round) closeDatabases() {
	for _, db := range r.databases {
		_ = db.Close() // Nothing was written.
	}
}
