package git

import "context"

// CheckVersion fails with Unsupported, and says what to install, if git is missing or too old for
// [Runner.MergeTree]. It runs git only once for each program file.
func (r Runner) CheckVersion(ctx context.Context) error { return nil } // SKELETON
