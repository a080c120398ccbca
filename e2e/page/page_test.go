//go:build e2e

// Package page runs the suite beside it, in which Chromium and Firefox use the page of
// "coord ui", and that of a hub on PostgreSQL with TLS.
package page

import (
	"flag"
	"os"
	"testing"

	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
)

var cases = flag.String("cases", ".", "run only the cases whose name matches this `pattern`")

func TestPage(t *testing.T) {
	postgres, err := storetest.StartPostgres(t.Context(), "fsync=off")
	if err != nil {
		t.Fatal(err)
	}
	defer postgres.Close()

	// In one process, all files share the browsers and the hub.
	node := testenv.New(t).In(".").Program("node", "--test", "--test-isolation=none", "--test-reporter=spec",
		"--test-timeout=600000", "--test-name-pattern="+*cases, "*.test.ts")
	node.Env = append(node.Env, "COORD_HUB_DB="+postgres.URL)
	for _, name := range []string{"CHROMIUM", "FIREFOX", "SHOTS", "PATIENCE_MS"} {
		if value := os.Getenv(name); value != "" {
			node.Env = append(node.Env, name+"="+value)
		}
	}
	node.Stdout = t.Output()
	node.Stderr = t.Output()
	if err := node.Run(); err != nil {
		t.Errorf("%v; if packages are missing, run: make e2e", err)
	}
}
