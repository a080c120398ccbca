// Package early, once imported, answers a hook before the rest of the binary is
// initialised. That would be half of the hook's time, spent on SQLite, protobuf
// and TLS at each step of each turn.
//
// Go initialises a package once its imports are, and takes those that are ready
// in the order of their paths. This one has few imports, and so comes among the
// first. The tests of package hookcall hold that.
package early

import (
	"os"

	"github.com/agentcoord/coord/internal/hookrelay"
)

func init() { //nolint:gochecknoinits // main comes too late
	if hookrelay.Try() {
		os.Exit(0)
	}
}
