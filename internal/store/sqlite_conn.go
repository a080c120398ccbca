package store

import (
	"context"
	"database/sql"
	"errors"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// sqliteConn is a connection with its prepared statements. Statements run
// without a context: to watch one costs a goroutine, more than most take.
type sqliteConn struct {
	home  chan<- *sqliteConn
	conn  *sql.Conn
	stmts map[string]*sql.Stmt
	// lost is a failure after which SQLite may have rolled the transaction back.
	// A later statement would then be committed on its own, so none may run.
	lost error
}

// sqliteTx lends a connection out for one transaction.
type sqliteTx struct {
	*sqliteConn

	ended bool
}

func (c *sqliteConn) begin(ctx context.Context, pool *sql.DB, begin string) (conn, error) {
	var err error
	if c.lost = nil; c.conn == nil {
		c.conn, err = pool.Conn(ctx)
		err = sqliteError(err)
	}
	if err == nil {
		err = c.exec(begin)
	}
	if err != nil {
		c.home <- c
		return nil, err
	}
	return &sqliteTx{sqliteConn: c}, nil
}

// explain is [sqliteError], and notes a failure that is more than a statement's own.
func (c *sqliteConn) explain(err error) error {
	explained := sqliteError(err)
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		switch e.Code() & 0xff {
		case sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_ERROR, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG:
		default:
			c.lost = explained
		}
	}
	return explained
}

func (c *sqliteConn) prepare(query string) (*sql.Stmt, error) {
	if c.lost != nil {
		return nil, c.lost
	}
	if stmt := c.stmts[query]; stmt != nil {
		return stmt, nil
	}
	stmt, err := c.conn.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, c.explain(err)
	}
	c.stmts[query] = stmt
	return stmt, nil
}

func (c *sqliteConn) exec(query string, args ...any) error {
	_, err := c.update(query, args...)
	return err
}

func (c *sqliteConn) update(query string, args ...any) (int64, error) {
	stmt, err := c.prepare(query) //nolint:sqlclosecheck // kept until the connection closes
	if err != nil {
		return 0, err
	}
	result, err := stmt.ExecContext(context.Background(), args...)
	if err != nil {
		return 0, c.explain(err)
	}
	return result.RowsAffected()
}

func (c *sqliteConn) query(query string, args ...any) Rows {
	return func(yield func(Row, error) bool) {
		stmt, err := c.prepare(query) //nolint:sqlclosecheck // kept until the connection closes
		if err != nil {
			yield(nil, err)
			return
		}
		rows, err := stmt.QueryContext(context.Background(), args...)
		if err != nil {
			yield(nil, c.explain(err))
			return
		}
		defer rows.Close()
		for rows.Next() {
			if !yield(rows, nil) {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(nil, c.explain(err))
		}
	}
}

func (c *sqliteConn) script(sql string) error {
	if c.lost != nil {
		return c.lost
	}
	_, err := c.conn.ExecContext(context.Background(), sql)
	return c.explain(err)
}

func (*sqliteConn) flush() error { return nil }

// announce has no one to tell: one process writes a SQLite store's workspaces.
func (*sqliteConn) announce(int64, []string) error { return nil }

func (c *sqliteConn) close() error {
	if c.conn == nil {
		return nil
	}
	for _, stmt := range c.stmts {
		_ = stmt.Close() // at most it repeats the statement's last error
	}
	return c.conn.Close()
}

func (tx *sqliteTx) commit() error {
	if err := tx.exec("COMMIT"); err != nil {
		return err
	}
	tx.ended = true
	tx.home <- tx.sqliteConn
	return nil
}

func (tx *sqliteTx) rollback() {
	if tx.ended {
		return
	}
	tx.lost = nil
	_ = tx.exec("ROLLBACK") // it fails only if SQLite has rolled back already
	tx.ended = true
	tx.home <- tx.sqliteConn
}
