package agent

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/instructions"
)

func startLedger(_ context.Context, d *daemon) error { d.ledger = &instructions.Ledger{}; return nil } // SKELETON

func startInstructions(context.Context, *daemon) error { return nil } // SKELETON
