package merge

import (
	"context"
	"strings"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/rows"
)

// side is one of the two stores, and what a plan has learnt of it.
type side struct {
	ws      *store.Workspace
	schema  rows.Schema
	dialect store.Dialect
	// erased is the set of ids of the messages that the person has erased.
	erased map[string]bool
	// mergedIDs gives the id that an agent has after the merge, if that is another.
	mergedIDs map[string]string

	// events holds, in order, those that can tell of a changed record.
	events []event
	// changeSet is what those events say has happened on this side alone.
	*changeSet
	// hasPruned is set if it has pruned or restored messages since the two diverged.
	hasPruned bool
}

func newSide(ws *store.Workspace) *side {
	return &side{ws: ws, erased: map[string]bool{}, mergedIDs: map[string]string{}}
}

// load reads the schema, and the ids of the erased messages.
func (s *side) load(ctx context.Context) error {
	err := s.ws.Read(ctx, func(q store.Querier) (err error) {
		s.dialect = q.Dialect()
		s.schema, err = rows.ReadSchema(q)
		return err
	})
	if err != nil {
		return err
	}
	return s.eachRow(ctx, s.schema["erased_messages"], "", nil, func(r rows.Row) error {
		s.erased[r.Text("id")] = true
		return nil
	})
}

// eachRow calls f with the rows of a table. The clause, which can be empty, follows the
// query's condition on the workspace, and its arguments start at $2. Agents have their
// ids of after the merge in the rows. F must not read the same side.
func (s *side) eachRow(ctx context.Context, t *rows.Table, clause string, args []any, f func(rows.Row) error) error {
	return s.ws.Read(ctx, func(q store.Querier) error {
		for r, err := range t.Select(q, clause, args...) {
			if err != nil {
				return err
			}
			s.translateAgentIDs(r)
			if err := f(r); err != nil {
				return err
			}
		}
		return nil
	})
}

// allRows returns the rows that [side.eachRow] would yield.
func (s *side) allRows(ctx context.Context, t *rows.Table, clause string, args ...any) ([]rows.Row, error) {
	var found []rows.Row
	err := s.eachRow(ctx, t, clause, args, func(r rows.Row) error {
		found = append(found, r)
		return nil
	})
	return found, err
}

// onlyRow returns the row of a table that has at most one, or nil.
func (s *side) onlyRow(ctx context.Context, table string) (rows.Row, error) {
	found, err := s.allRows(ctx, s.schema[table], "")
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// columnValues returns a column of a table. It is not complete if the table has too
// many rows for the values to be the argument of a query.
func (s *side) columnValues(
	ctx context.Context, table, column string,
) (values store.List[string], complete bool, err error) {
	const maxValues = 5000
	values = store.List[string]{}
	err = s.eachRow(ctx, s.schema[table].WithColumns(column), `LIMIT $2`, []any{maxValues + 1}, func(r rows.Row) error {
		values = append(values, r.Text(column))
		return nil
	})
	return values, len(values) <= maxValues, err
}

// mergedID returns the id that an agent of this side has after the merge.
func (s *side) mergedID(agentID string) string {
	if id, changes := s.mergedIDs[agentID]; changes {
		return id
	}
	return agentID
}

// translateAgentIDs gives the agents in a row their ids of after the merge. The name
// of an inbox keeps the old id, as an agent can have several inboxes.
func (s *side) translateAgentIDs(r rows.Row) {
	if len(s.mergedIDs) == 0 {
		return
	}
	for column := range r {
		switch text := r.Text(column); column {
		case "agent_id", "sender_id", "source_id", "holder_id", "former_id", "requester_id", "author_id":
			r[column] = s.mergedID(text)
		case "queue":
			if id, isAgent := strings.CutPrefix(text, "@"); isAgent {
				r[column] = identity.AgentQueue(s.mergedID(id))
			}
		case "told_ids", "declined_ids":
			ids := strings.Split(text, " ")
			for i, id := range ids {
				ids[i] = s.mergedID(id)
			}
			r[column] = strings.Join(ids, " ")
		}
	}
}
