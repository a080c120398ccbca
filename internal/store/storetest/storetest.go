// Package storetest opens real, empty stores for tests. For those, and for benchmarks
// and torture runs, it also runs throwaway PostgreSQL and PgBouncer servers.
package storetest

import (
	"testing"

	"github.com/agentcoord/coord/internal/store"
)

// Each runs test on both engines, in parallel.
func Each(t *testing.T, test func(*testing.T, *store.Workspace)) {
	t.Helper()
	engines := map[store.Dialect]func(testing.TB) *store.Workspace{
		store.SQLite:   SQLite,
		store.Postgres: Postgres,
	}
	for name, open := range engines {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

// SQLite returns a workspace in a new file. It works inside a synctest bubble.
func SQLite(tb testing.TB) *store.Workspace {
	tb.Helper()
	db, err := store.OpenSQLite(tb.Context(), SQLitePath(tb))
	if err != nil {
		tb.Fatal(err)
	}
	return openWorkspace(tb, db)
}

// Postgres returns a workspace in a new schema of a real server.
func Postgres(tb testing.TB) *store.Workspace {
	tb.Helper()
	return OpenPostgres(tb, PostgresURL(tb))
}

// OpenPostgres opens the store at url once more, as another replica would.
func OpenPostgres(tb testing.TB, url string) *store.Workspace {
	tb.Helper()
	db, err := store.OpenPostgres(tb.Context(), url)
	if err != nil {
		tb.Fatal(err)
	}
	return openWorkspace(tb, db)
}

// openWorkspace returns the test's workspace in db, and closes db when the test ends.
func openWorkspace(tb testing.TB, db *store.DB) *store.Workspace {
	tb.Helper()
	tb.Cleanup(func() {
		if err := db.Close(); err != nil {
			tb.Error(err)
		}
	})
	ws, err := db.Workspace(tb.Context(), "test")
	if err != nil {
		tb.Fatal(err)
	}
	return ws
}
