package merge

import (
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/rows"
)

// addMissingRows takes their rows whose keys are free here, from the tables that need no
// other rule.
func (p *plan) addMissingRows(ctx context.Context) error {
	removedSources, err := p.ours.allRows(ctx, p.ours.schema["context_sources_removed"], "")
	if err != nil {
		return err
	}

	for _, t := range p.tablesMergedBy(store.AddMissing) {
		isWanted := func(r rows.Row) bool {
			switch t.Name {
			case "context_sources":
				hasPath := func(removed rows.Row) bool { return removed.Text("path") == r.Text("path") }
				return !slices.ContainsFunc(removedSources, hasPath)
			case "replies":
				// The stored result of a call can quote anything, and cannot be masked.
				return p.mask == nil && !p.quotesErased(r.Bytes("result"))
			}
			return true
		}
		if err := p.addMissingRowsOf(ctx, t, isWanted); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) addMissingRowsOf(ctx context.Context, t *rows.Table, isWanted func(rows.Row) bool) error {
	var clause string
	var args []any
	var err error
	// Only these grow with the history.
	switch t.Name {
	case "replies":
		clause, args, err = p.narrowToTheirs(ctx, t.Name, "key")
	case "task_holds":
		clause, args, err = p.narrowToTheirs(ctx, t.Name, "task_id")
	}
	if err != nil {
		return err
	}

	key := t.Key()
	keyDigest := func(r rows.Row) digest { return digestOf([]byte(joinColumns(r, key))) }
	ourKeys := map[digest]bool{}
	err = p.ours.eachRow(ctx, t.WithColumns(key...), clause, args, func(r rows.Row) error {
		ourKeys[keyDigest(r)] = true
		return nil
	})
	if err != nil {
		return err
	}

	return p.theirs.eachRow(ctx, t, "", nil, func(r rows.Row) error {
		if ourKeys[keyDigest(r)] || !isWanted(r) {
			return nil
		}
		return p.addRow(ctx, t.Name, r)
	})
}
