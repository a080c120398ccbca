package meter_test

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/meter"
)

// An opencode is that editor's database, with the columns that coord reads.
type opencode struct {
	f    *fixture
	db   *sql.DB
	path string
}

func (f *fixture) opencode() *opencode {
	path := filepath.Join(f.dir, "open code?.db")
	db := bustest.Must(sql.Open("sqlite", "file:"+filepath.Join(f.dir, "open%20code%3F.db")))
	f.t.Cleanup(func() { f.must(db.Close()) })
	o := &opencode{f: f, db: db, path: path}
	o.exec(`PRAGMA journal_mode = WAL;
		CREATE TABLE session (id TEXT PRIMARY KEY, parent_id TEXT, time_created INTEGER);
		CREATE TABLE message (id TEXT PRIMARY KEY, session_id TEXT, time_created INTEGER, time_updated INTEGER, data TEXT)`)
	return o
}

func (o *opencode) exec(query string, args ...any) {
	bustest.Must(o.db.ExecContext(o.f.t.Context(), query, args...))
}

func (o *opencode) addSession(id, parent string) {
	o.exec(`INSERT INTO session VALUES (?, nullif(?, ''), ?)`, id, parent, time.Now().UnixMilli())
}

// open starts the conversation of a new agent, and its first turn.
func (o *opencode) open(agent string) *chat {
	o.addSession(agent, "")
	c := &chat{f: o.f, editor: "opencode", id: agent, path: o.path, agentID: o.f.join(agent)}
	c.hook(editors.Prompt)
	return c
}

// save writes a response, or changes it.
func (o *opencode) save(session, id, fields string) {
	o.exec(`INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4) ON CONFLICT DO UPDATE SET time_updated = ?3, data = ?4`,
		id, session, time.Now().UnixMilli(), `{"role":"assistant","modelID":"m",`+fields+`}`)
}

func input(n int) string { return fmt.Sprintf(`"cost":0,"tokens":{"input":%d,"output":0}`, n) }

func TestOpencodesCountsAndCost(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		o := f.opencode()
		ann := o.open("ann")
		o.exec(`INSERT INTO message VALUES ('u', 'ann', ?1, ?1, '{"role":"user"}')`, time.Now().UnixMilli())
		o.save("ann", "a", input(0))
		f.check("")

		// It changes in the millisecond in which it was read.
		o.save("ann", "a", `"cost":0.25,"tokens":{"input":1,"output":20,"reasoning":2,"cache":{"read":3,"write":4}}`)
		ann.hook(editors.Stop)
		f.check("ann 1/22/3/4 $0.25")

		f.pass(time.Minute)
		f.line.take()
		f.check("ann 1/22/3/4 $0.25")
		bustest.Equal(t, len(f.line.take()), 0)
	})
}

func TestOpencodesSubagentsCountAndItsForksDoNot(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		o := f.opencode()
		ann := o.open("ann")
		o.addSession("child", "ann")
		o.addSession("grandchild", "child")
		o.addSession("unseen", "")
		o.save("ann", "a", input(100))
		o.save("grandchild", "b", input(10))
		o.save("unseen", "c", input(5000))
		ann.hook(editors.Stop)

		bob := o.open("bob")
		o.exec(`INSERT INTO message SELECT 'copy', 'bob', time_created, ?, data FROM message WHERE id = 'a'`, time.Now().UnixMilli())
		o.save("bob", "d", input(1))
		bob.hook(editors.Stop)
		f.check("ann 110; bob 1")
	})
}

func TestADatabaseThatCannotBeRead(t *testing.T) {
	for _, test := range []struct {
		name   string
		change func(*opencode)
		want   string
	}{
		{"another schema", func(o *opencode) { o.exec(`ALTER TABLE message RENAME TO entry`) }, meter.UnreadableReason},
		{"counts under other names", func(o *opencode) { o.save("ann", "b", `"usage":{"in":1}`) }, meter.UnreadableReason},
		{"responses in another table", func(*opencode) {}, meter.WithoutCountReason},
		{"deleted", func(o *opencode) { o.f.must(os.Remove(o.path)) }, meter.MissingReason},
		{"a folder", func(o *opencode) {
			o.f.must(os.Remove(o.path))
			o.f.must(os.Mkdir(o.path, 0o700))
		}, meter.UnopenedReason},
	} {
		t.Run(test.name, func(t *testing.T) {
			simulate(t, func(_ *testing.T, f *fixture) {
				o := f.opencode()
				ann := o.open("ann")
				o.save("ann", "a", input(1))
				ann.hook(editors.Stop)
				f.check("ann 1")

				ann.turn()
				test.change(o)
				f.check("ann 1; " + test.want)
			})
		})
	}
}
