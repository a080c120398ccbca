package storetest

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/agentcoord/coord/internal/pgtest"
)

// server is shared by a test binary's tests, and ends with the binary.
var server = sync.OnceValues(func() (*pgtest.Server, error) {
	return pgtest.Start(context.Background(), "fsync=off")
})

// PostgresURL returns the URL of an empty schema in a real PostgreSQL.
func PostgresURL(tb testing.TB) string {
	tb.Helper()
	pg, err := server()
	if err != nil {
		tb.Fatal(err)
	}
	conn, err := pgx.Connect(tb.Context(), pg.URL)
	if err != nil {
		tb.Fatal(err)
	}
	defer conn.Close(tb.Context())
	schema := "test_" + strings.ToLower(rand.Text())
	if _, err := conn.Exec(tb.Context(), "CREATE SCHEMA "+schema); err != nil {
		tb.Fatal(err)
	}
	return pg.URL + "&search_path=" + schema
}
