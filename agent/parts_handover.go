package agent

import "context"

func startHandover(context.Context, *daemon) error { return nil } // SKELETON
