package settings

import (
	"context"
	"time"

	"github.com/agentcoord/coord/internal/host/trust"
)

// Land is the table [land].
type Land struct {
	// Check is empty if work completes and lands unchecked.
	Check   []string
	Timeout time.Duration
	// Auto lands each completed task whose check has passed.
	Auto bool
	// Onto is the target, or empty.
	Onto string
}

// ReadLand returns the table [land] of a repository's main checkout. If a person has not trusted it
// as it stands, the error has the code Refused and says what to do, and the table is returned too.
func ReadLand(ctx context.Context, grants *trust.Store, repository string) (Land, error) {
	return Land{}, nil
} // SKELETON

// TargetOf returns the branch that work in a repository lands on: a trusted onto, else began, which is
// the branch that the main checkout was on when the work began, else the one that it is on now.
// It is empty if there is none.
func TargetOf(ctx context.Context, grants *trust.Store, repository, began string) string {
	return began
} // SKELETON
