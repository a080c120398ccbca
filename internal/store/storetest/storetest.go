// Package storetest opens real, empty stores for tests.
package storetest

import (
	"path/filepath"
	"testing"

	"github.com/agentcoord/coord/internal/store"
)

// Each runs test on both engines, in parallel.
func Each(t *testing.T, test func(*testing.T, *store.Workspace)) {
	t.Helper()
	for name, open := range map[store.Dialect]func(testing.TB) *store.Workspace{store.SQLite: SQLite, store.Postgres: Postgres} {
		t.Run(string(name), func(t *testing.T) {
			t.Parallel()
			test(t, open(t))
		})
	}
}

// SQLite returns a workspace in a new file. It works inside a synctest bubble.
func SQLite(tb testing.TB) *store.Workspace {
	tb.Helper()
	db, err := store.OpenSQLite(tb.Context(), filepath.Join(tb.TempDir(), "coord.db"))
	return workspace(tb, db, err)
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
	return workspace(tb, db, err)
}

func workspace(tb testing.TB, db *store.DB, err error) *store.Workspace {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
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
