package backup

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/identity"
	"github.com/agentcoord/coord/internal/messaging"
	"github.com/agentcoord/coord/internal/names"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/proto/errcode"
)

// merge is what a load must know to add rows to a workspace that has some.
type merge struct {
	agentIDs  map[string]string // the backup's ids and inboxes that go by others here
	strangers map[string]bool   // the ids here of the agents that the backup lacks
	checkouts []string          // those with a context history here
	held      map[string]map[digest]int
	newTasks  map[any]bool    // by place and by id
	grown     map[string]bool // by stream: true if it got messages, false if only a reader
}

type digest [16]byte

func (l *loader) beginMerge() error {
	l.merge = merge{agentIDs: map[string]string{}, strangers: map[string]bool{}, held: map[string]map[digest]int{}, grown: map[string]bool{}}
	l.newTasks = map[any]bool{}
	ids, err := store.Collect(l.tx.Query(`SELECT id FROM agents WHERE ws = $1`), store.Value[string])
	for _, id := range ids {
		l.strangers[id] = true
	}
	if err == nil && l.tables["context_snapshots"] != nil {
		l.checkouts, err = store.Collect(l.tx.Query(`SELECT DISTINCT checkout FROM context_snapshots WHERE ws = $1`), store.Value[string])
	}
	return err
}

func text(r row, name string) string {
	s, _ := r[name].(string)
	return s
}

func number(r row, name string) int64 {
	n, _ := r[name].(int64)
	return n
}

func (m *merge) rename(c column, v any) any {
	if s, ok := v.(string); ok && c.name != "text" && m.agentIDs[s] != "" {
		return m.agentIDs[s]
	}
	return v
}

// add stores r unless it is here already.
func (l *loader) add(t *table, r row) (added bool, err error) {
	switch t.name {
	case "agents":
		return l.addAgent(t, r)
	case "cursors":
		return l.addCursor(t, r)
	case "spans", "pushes", "archived_unread": // ranges mean something only among new messages
		if !l.grown[text(r, "stream")] {
			return false, nil
		}
		if number(r, "due_at") != 0 && l.opts.Scope == Everything { // its reader cannot confirm it here
			r["due_at"], r["seen"] = int64(0), true
		}
		return l.insert(t, r)
	case "tasks", "task_bodies", "task_dependencies":
		return l.addTask(t, r)
	case "sessions":
		if text(r, "link") != "" { // its bridge can attach again
			r["link"], r["interrupted"] = "", true
		}
	}
	// Two histories of one checkout cannot be woven into one.
	if strings.HasPrefix(t.name, "context_") && slices.Contains(l.checkouts, text(r, "checkout")) {
		return false, nil
	}
	if t.inOrder() {
		if known, err := l.holds(t, r); known || err != nil {
			return false, err
		}
	}
	if isMessages(t) {
		l.grown[text(r, "stream")] = true
	}
	return l.insert(t, r)
}

func (l *loader) addAgent(t *table, r row) (bool, error) {
	id, name := text(r, "id"), text(r, "name")
	if err := names.Check("agent name", name); err != nil {
		return false, l.errorf("%v", err)
	}
	if l.strangers[id] {
		delete(l.strangers, id)
		return false, nil
	}
	ours, err := identity.ByName(l.tx, name)
	switch {
	case err != nil:
		return false, err
	case ours == nil:
		r["folded"] = names.Fold(name)
		return l.insert(t, r)
	case l.opts.RefuseClashes && ours.Registered() && !ours.Person && number(r, "registered_at") != 0:
		return false, errcode.Exists.Errorf("both buses have an agent %q; rename one, or have it leave", name)
	}
	delete(l.strangers, ours.ID)
	l.agentIDs[id], l.agentIDs[messaging.InboxStream(id)] = ours.ID, messaging.InboxStream(ours.ID)
	if ours.Registered() || ours.SeenAt != 0 {
		return false, nil
	}
	// Here the name only had mail waiting for it.
	return false, l.tx.Exec(`UPDATE agents SET registered_at = $3, seen_at = $4, role = $5, project = $6 WHERE ws = $1 AND id = $2`,
		ours.ID, number(r, "registered_at"), number(r, "seen_at"), text(r, "role"), text(r, "project"))
}

// addTask takes a task with its parts, or none of it: one that is here has moved on by itself.
func (l *loader) addTask(t *table, r row) (bool, error) {
	switch {
	case t.name == "tasks":
		if known, err := l.holds(t, r); known || err != nil {
			return false, err
		}
		l.newTasks[r["seq"]], l.newTasks[r["id"]] = true, true
	case !l.newTasks[cmp.Or(r["seq"], r["task_id"])]:
		return false, nil
	}
	return l.insert(t, r)
}

// addCursor takes over what the agent had read of the new messages, and no more.
func (l *loader) addCursor(t *table, r row) (bool, error) {
	agentID, stream, seq := text(r, "agent_id"), text(r, "stream"), number(r, "seq")
	if seq < 0 || seq > l.offset+l.last {
		return false, l.errorf("the cursor lies outside the backup's order")
	}
	r["seq"] = int64(0)
	added, err := l.insert(t, r)
	if added && !l.grown[stream] && number(r, "settled") != 0 { // that count is of the other workspace
		l.grown[stream] = false
	}
	if err != nil || !l.grown[stream] || seq <= l.offset {
		return added, err
	}
	return added, messaging.Leap(l.tx, agentID, stream, messaging.Range{After: l.offset, Upto: seq})
}

func isMessages(t *table) bool { return t.name == "messages" || t.name == "archived_messages" }

// holds reports whether the workspace had a row like r, in any place of its order.
// A row that has an id is known by that, a message pruned or not, and any other by its content.
func (l *loader) holds(t *table, r row) (bool, error) {
	homes, columns := []*table{t}, t.pick(func(c column) bool { _, present := r[c.name]; return present && !c.ordered() })
	if isMessages(t) {
		homes = []*table{l.tables["messages"], l.tables["archived_messages"]}
	}
	if _, hasID := r["id"]; hasID {
		columns = t.pick(func(c column) bool { return c.name == "id" || c.name == "stream" })
	}
	held := l.held[homes[0].name]
	if held == nil {
		held = map[digest]int{}
		l.held[homes[0].name] = held
		for _, home := range homes {
			if err := home.each(l.tx, columns, func(ours row) error { held[digestOf(ours, columns)]++; return nil }); err != nil {
				return false, err
			}
		}
	}
	if len(held) == 0 {
		return false, nil
	}
	d := digestOf(r, columns)
	if held[d] == 0 {
		return false, nil
	}
	held[d]--
	return true, nil
}

func digestOf(r row, columns []column) digest {
	values := make([]any, len(columns))
	for i, c := range columns {
		values[i] = r[c.name]
	}
	encoded, _ := json.Marshal(values) //nolint:errchkjson // a column's value always encodes
	sum := sha256.Sum256(encoded)
	return digest(sum[:])
}

// finishMerge spares the agents that were never on the backup's bus its old posts.
func (l *loader) finishMerge() (err error) {
	for stream, grew := range l.grown {
		if grew && (messaging.IsRoom(stream) || stream == messaging.StatusStream) {
			for id := range l.strangers {
				err = errors.Join(err, messaging.Leap(l.tx, id, stream, messaging.Range{After: l.offset, Upto: l.offset + l.last}))
			}
		}
		err = errors.Join(err, messaging.Recount(l.tx, stream))
	}
	return err
}
