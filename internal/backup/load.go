package backup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/reservations"
	"github.com/agentcoord/coord/internal/search"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Options say how [Load] treats what the workspace holds already.
type Options struct {
	Scope Scope
	// Replace empties the scope's tables first, and keeps each row's seq.
	Replace bool
	// RefuseClashes fails if both sides have registered different agents under
	// one name, or hold the same files. Otherwise they become one agent, and both hold them.
	RefuseClashes bool
}

// flushEvery bounds the statements that an engine holds back.
const flushEvery = 500

// Load adds a backup's rows to tx's workspace. A row that is there already stays
// as it is, and new history goes after the workspace's own. Load holds the
// workspace's writer, so r should be a file or memory. On an error, fail tx.
func Load(tx *store.Tx, r io.Reader, opts Options) (*coordv1.ImportResponse, error) {
	l := &loader{tx: tx, opts: opts, reader: newReader(r), result: &coordv1.ImportResponse{}}
	if err := tx.Roomy(l.run); err != nil {
		return nil, err
	}
	return l.result, nil
}

func (l *loader) run() error {
	err := l.begin()
	for err == nil {
		var next line[json.RawMessage]
		if next, err = l.next(); err == nil {
			err = l.load(next)
		} else if errors.Is(err, io.EOF) {
			return l.finish()
		}
	}
	return err
}

type loader struct {
	reader
	merge

	tx     *store.Tx
	opts   Options
	result *coordv1.ImportResponse
	tables map[string]*table
	rank   int
	// The backup's places, from 1 to last, come to follow offset.
	offset, last int64
	inserts      map[string]string // statements by table and columns
}

func (l *loader) begin() error {
	known, err := appliedMigrations(l.tx)
	if err != nil {
		return err
	}
	h, err := l.header()
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(h.Migrations, func(m string) bool { return !slices.Contains(known, m) }); i >= 0 {
		return errcode.Refused.Errorf("the backup is from a newer coord (it has migration %.80q); upgrade coord", h.Migrations[i])
	}
	tables, err := readSchema(l.tx)
	l.tables, l.inserts, l.offset, l.last = map[string]*table{}, map[string]string{}, l.tx.Last(), h.Seq
	for _, t := range tables {
		if l.tables[t.name] = t; l.opts.Replace && l.opts.Scope.loads(t.name) {
			err = errors.Join(err, l.tx.Exec(`DELETE FROM "`+t.name+`" WHERE ws = $1`))
		}
	}
	if l.opts.Replace {
		l.offset, err = 0, errors.Join(err, search.Reset(l.tx))
	}
	return errors.Join(err, l.beginMerge())
}

func (l *loader) load(next line[json.RawMessage]) error {
	t := l.tables[next.Table]
	switch {
	case t == nil || len(next.Row) == 0:
		return l.errorf("it is not a row of a known table (%.80q)", next.Table)
	case rank(t.name) < l.rank:
		return l.errorf("the table %s is out of order", t.name)
	case !l.opts.Scope.loads(t.name):
		if !slices.Contains(l.result.GetLeftOut(), t.name) {
			l.result.LeftOut = append(l.result.LeftOut, t.name)
		}
		return nil
	}
	l.rank = rank(t.name)
	r, err := l.parse(t, next.Row)
	if err != nil {
		return err
	}
	added, err := l.add(t, r)
	if added {
		l.result.Added++
	} else {
		l.result.Known++
	}
	return err
}

// parse checks a row, and moves it to this workspace's order and agents. A column
// that an older backup lacks is left to its default.
func (l *loader) parse(t *table, raw map[string]json.RawMessage) (row, error) {
	r := make(row, len(raw))
	for _, c := range t.columns {
		text, present := raw[c.name]
		if !present && !c.key {
			continue
		}
		v, ok := c.parse(text)
		if seq, isNumber := v.(int64); isNumber && c.ordered() {
			v, ok = l.shift(c, seq), ok && (!c.key || 0 <= seq && seq <= l.last)
		}
		if !ok {
			return nil, l.errorf("%s.%s is missing, or not a valid %s", t.name, c.name, c.kind)
		}
		r[c.name] = l.rename(c, v)
	}
	for name := range raw {
		if _, ok := r[name]; !ok {
			return nil, l.errorf("the table %s has no column %.80q", t.name, name)
		}
	}
	return r, nil
}

// shift leaves alone the values that stand for "none" and "never".
func (l *loader) shift(c column, seq int64) int64 {
	if seq == 0 && c.name != "after_seq" || seq < 0 || seq > l.last {
		return seq
	}
	return l.offset + seq
}

// insert reports whether the row's key was free.
func (l *loader) insert(t *table, r row) (added bool, err error) {
	args, shape := make([]any, 0, len(r)), []byte(t.name)
	for i, c := range t.columns {
		if v, present := r[c.name]; present {
			args, shape = append(args, v), append(shape, ' ', byte(i))
		}
	}
	query := l.inserts[string(shape)]
	if query == "" {
		query = insertInto(t, r)
		l.inserts[string(shape)] = query
	}
	n := int64(1)
	if t.inOrder() && l.rows%flushEvery != 0 { // its place is new, so there is no need to wait and ask
		err = l.tx.Exec(query, args...)
	} else {
		n, err = l.tx.Update(query, args...)
	}
	if err != nil {
		return false, fmt.Errorf("the backup's rows up to line %d cannot be stored, so none was: %w", l.lines.Number(), err)
	}
	return n > 0, nil
}

func insertInto(t *table, r row) string {
	columns := t.pick(func(c column) bool { _, present := r[c.name]; return present })
	var query strings.Builder
	fmt.Fprintf(&query, `INSERT INTO "%s" (ws, %s) VALUES ($1`, t.name, quoted(columns))
	for i := range columns {
		fmt.Fprintf(&query, ", $%d", i+2)
	}
	if t.inOrder() { // two rows in one place are damage
		return query.String() + ")"
	}
	return query.String() + ") ON CONFLICT DO NOTHING"
}

func (l *loader) finish() error {
	if l.result.GetAdded() == 0 && !l.opts.Replace {
		return nil
	}
	l.tx.Skip(max(0, l.offset+l.last-l.tx.Last()))
	l.tx.Notify("*") // every waiter and sweeper has to look again
	if l.opts.RefuseClashes {
		if err := reservations.CheckAdded(l.tx, l.offset); err != nil {
			return err
		}
	}
	return l.finishMerge()
}
