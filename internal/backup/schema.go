package backup

import (
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/store"
)

// table is a table of the store, less its "ws" column.
type table struct {
	name    string
	columns []column
}

type column struct {
	name string
	kind string // "bigint", "text", "boolean" or "bytea"
	key  bool   // it is part of the primary key
}

// ordered reports whether the column refers to the workspace's order.
func (c column) ordered() bool { return c.name == "seq" || strings.HasSuffix(c.name, "_seq") }

// Both list each column's table, name and type, and whether it is in the key.
const (
	sqliteColumns = `SELECT t.name, c.name, lower(c.type), c.pk > 0
		FROM pragma_table_list t JOIN pragma_table_info(t.name) c
		WHERE t.schema = 'main' AND t.type = 'table' AND $1 IS NOT NULL ORDER BY t.name, c.cid`
	postgresColumns = `SELECT t.relname::text, c.attname::text, format_type(c.atttypid, NULL), COALESCE(c.attnum = ANY (k.indkey), FALSE)
		FROM pg_class t JOIN pg_attribute c ON c.attrelid = t.oid
		LEFT JOIN pg_index k ON k.indrelid = t.oid AND k.indisprimary
		WHERE t.relnamespace = current_schema()::regnamespace AND t.relkind = 'r' AND c.attnum > 0
			AND NOT c.attisdropped AND $1::bigint IS NOT NULL ORDER BY t.relname, c.attnum`
)

// readSchema returns the tables that hold a workspace's rows, by name.
func readSchema(q store.Querier) ([]*table, error) {
	query := sqliteColumns
	if q.Dialect() == store.Postgres {
		query = postgresColumns
	}
	var tables []*table
	for row, err := range q.Query(query) {
		var name string
		var c column
		if err == nil {
			err = row.Scan(&name, &c.name, &c.kind, &c.key)
		}
		if err != nil {
			return nil, err
		}
		if len(tables) == 0 || tables[len(tables)-1].name != name {
			tables = append(tables, &table{name: name})
		}
		last := tables[len(tables)-1]
		last.columns = append(last.columns, c)
	}
	return slices.DeleteFunc(tables, func(t *table) bool {
		all := len(t.columns)
		t.columns = slices.DeleteFunc(t.columns, func(c column) bool { return c.name == "ws" })
		return len(t.columns) == all
	}), nil
}

func (t *table) pick(keep func(column) bool) []column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c column) bool { return !keep(c) })
}

// inOrder reports whether a row's place in the order is what identifies it.
func (t *table) inOrder() bool {
	return slices.ContainsFunc(t.columns, func(c column) bool { return c.key && c.ordered() })
}

func quoted(columns []column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = `"` + c.name + `"`
	}
	return strings.Join(names, ", ")
}

func appliedMigrations(q store.Querier) ([]string, error) {
	return store.Collect(q.Query(`SELECT name FROM migrations WHERE CAST($1 AS BIGINT) IS NOT NULL ORDER BY name`), store.Value[string])
}
