package agent

import "context"

func startLanding(context.Context, *daemon) error { return nil } // SKELETON
