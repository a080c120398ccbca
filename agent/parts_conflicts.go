package agent

import "context"

func startConflicts(context.Context, *daemon) error { return nil } // SKELETON
