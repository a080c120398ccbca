package main

import "context"

func benchTokens(context.Context, *bench) error { return nil } // SKELETON
