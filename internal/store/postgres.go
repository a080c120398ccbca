package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/agentcoord/coord/proto/errcode"
)

// OpenPostgres opens the store in the database at url, and brings it up to
// date. Any number of processes can share it. An upgrade is one transaction;
// the database's own backups cover it.
func OpenPostgres(ctx context.Context, url string) (*DB, error) {
	return openPostgres(ctx, url, migrations)
}

func openPostgres(ctx context.Context, url string, files fs.FS) (*DB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, errcode.Invalid.Errorf("the database URL: %w", err)
	}
	// A paused replica must not hold a workspace's lock for ever.
	if params := config.ConnConfig.RuntimeParams; params["idle_in_transaction_session_timeout"] == "" {
		params["idle_in_transaction_session_timeout"] = "30s"
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 5*time.Second)
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = max(config.MaxConns, 16) // a busy workspace's writer keeps one
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, postgresError(err)
	}
	e := &postgresEngine{pool: pool, id: rand.Text()}
	db := &DB{engine: e, workspaces: map[int64]*Workspace{}}
	if err := db.migrate(ctx, files, func() error { return nil }); err != nil {
		pool.Close()
		return nil, fmt.Errorf("open the store: %w", err)
	}
	e.startListening(context.WithoutCancel(ctx), db)
	return db, nil
}

type postgresEngine struct {
	pool          *pgxpool.Pool
	id            string // tells this process's announcements from others'
	stopListening func()
}

func (*postgresEngine) dialect() Dialect { return Postgres }

func (e *postgresEngine) begin(ctx context.Context, write bool) (conn, error) {
	c, err := e.pool.Acquire(ctx)
	if err != nil {
		return nil, postgresError(err)
	}
	tx := &postgresTx{ctx: ctx, conn: c, sender: e.id}
	if write {
		return tx, tx.exec("BEGIN ISOLATION LEVEL READ COMMITTED")
	}
	return tx, tx.exec("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
}

func (e *postgresEngine) close() error {
	e.stopListening()
	e.pool.Close()
	return nil
}

// postgresError tells a statement that the server refused from a server that
// is away, where a retry can work.
func postgresError(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	const connectionClass, interventionClass = "08", "57"
	if e, ok := errors.AsType[*pgconn.PgError](err); ok &&
		!strings.HasPrefix(e.Code, connectionClass) && !strings.HasPrefix(e.Code, interventionClass) {
		return errcode.Internal.Errorf("store: %w", err)
	}
	return errcode.Unavailable.Errorf("the database cannot be reached: %w", err)
}
