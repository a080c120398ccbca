package store

import (
	"fmt"
	"slices"
	"strings"
)

// joinInserts makes one statement of those that came from [Tx.Insert] with the same query, in
// the place of the first. PostgreSQL spends more on starting a statement than on a row.
func joinInserts(statements []statement) []statement {
	var groups []*insertGroup
	open := map[string]*insertGroup{}
	for _, s := range statements {
		group := open[s.query]
		if !s.isInsert || group == nil || group.hasKeyOf(s.args) {
			group = &insertGroup{query: s.query}
			groups = append(groups, group)
			open[s.query] = group
		}
		group.rows = append(group.rows, s.args)
	}

	joined := make([]statement, len(groups))
	for i, group := range groups {
		joined[i] = group.statement()
	}
	return joined
}

// An insertGroup is a query for one row, with the arguments of each time that it is to run.
type insertGroup struct {
	query string
	rows  [][]any
}

// hasKeyOf reports whether the group has a row with the same $2. One statement may not
// change a row twice.
func (g *insertGroup) hasKeyOf(args []any) bool {
	return slices.ContainsFunc(g.rows, func(row []any) bool { return row[1] == args[1] })
}

// statement passes several rows as an array for each column. Its text is thus the same for
// any number of them, and is prepared once.
func (g *insertGroup) statement() statement {
	if len(g.rows) == 1 {
		return statement{query: g.query, args: g.rows[0]}
	}
	columns := make([]any, len(g.rows[0]))
	arrays := make([]string, len(columns))
	for i := range columns {
		var sqlType string
		columns[i], sqlType = gatherColumn(g.rows, i)
		arrays[i] = fmt.Sprintf("$%d::%s[]", i+1, sqlType)
	}
	head, values, _ := strings.Cut(g.query, "VALUES")
	_, tail, _ := strings.Cut(values, ")")
	return statement{query: head + "SELECT * FROM unnest(" + strings.Join(arrays, ", ") + ")" + tail, args: columns}
}

// gatherColumn returns the values that the rows have at one index, and PostgreSQL's name of their type.
func gatherColumn(rows [][]any, index int) (values any, sqlType string) {
	switch rows[0][index].(type) {
	case int64:
		return gather[int64](rows, index), "bigint"
	case bool:
		return gather[bool](rows, index), "boolean"
	case []byte:
		return gather[[]byte](rows, index), "bytea"
	default:
		return gather[string](rows, index), "text"
	}
}

func gather[T any](rows [][]any, index int) []T {
	values := make([]T, len(rows))
	for i, row := range rows {
		values[i] = row[index].(T) //nolint:forcetypeassert // The rows of one query come from one line of code.
	}
	return values
}
