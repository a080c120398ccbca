package landcheck

import (
	"context"
	"slices"
)

// checkUntouched checks that the person's checkout differs from the target in the person's own
// changes, byte for byte, and in nothing else.
func (ck *checker) checkUntouched(ctx context.Context) error {
	now, err := ck.repo.Uncommitted(ctx)
	if err != nil {
		return err
	}
	for _, line := range ck.Uncommitted {
		if !slices.Contains(now, line) {
			ck.violate(Untouched, "the checkout has lost this change: %s", line)
		}
	}
	for _, line := range now {
		if !slices.Contains(ck.Uncommitted, line) {
			ck.violate(Untouched, "the checkout has a change that is not the person's: %s", line)
		}
	}
	return nil
}
