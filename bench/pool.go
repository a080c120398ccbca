package main

import "context"

func benchPool(context.Context, *bench) error { return nil } // SKELETON
