package editors

import (
	"encoding/json"
	"time"

	"github.com/agentcoord/coord/internal/text/failure"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Codex fires no hook when a turn fails.
var codexFailures = FailureFormat{InTranscript: findCodexFailure}

// codexTurnRecord is a line of a transcript, as far as it tells how a turn has ended.
type codexTurnRecord struct {
	Timestamp time.Time `json:"timestamp"`
	Payload   struct {
		Type   string      `json:"type"`
		Error  *codexError `json:"error"`
		Limits struct {
			Primary   codexWindow `json:"primary"`
			Secondary codexWindow `json:"secondary"`
		} `json:"rate_limits"`
	} `json:"payload"`
}

// A codexWindow is one of the periods over which usage is limited.
type codexWindow struct {
	UsedPercent float64 `json:"used_percent"`
	ResetsAt    int64   `json:"resets_at"` // in seconds
}

type codexError struct {
	Message string `json:"message"`
	// Info is a name, or an object with the name as its one key.
	Info json.RawMessage `json:"codex_error_info"`
}

func findCodexFailure(tail []byte) *coordv1.Failure {
	var found *coordv1.Failure
	for record := range recordsBackward[codexTurnRecord](tail) {
		switch payload := record.Payload; {
		case payload.Type == "task_complete" && payload.Error != nil && found == nil:
			found = payload.Error.failure(record.Timestamp.Local()) //nolint:gosmopolitan // Codex writes local times.
		case payload.Type == "task_complete", payload.Type == "task_started", payload.Type == "turn_aborted":
			return found
		case payload.Type == "token_count" && found.GetCause() == failure.UsageLimit:
			// This is exact, whereas the message has no seconds.
			if reset := max(payload.Limits.Primary.blocksUntil(), payload.Limits.Secondary.blocksUntil()); reset != 0 {
				found.ResetsAt = reset
			}
			return found
		}
	}
	return found
}

// blocksUntil returns the reset of a window that is used up, in milliseconds, and otherwise 0.
func (w codexWindow) blocksUntil() int64 {
	const usedUp = 100
	if w.UsedPercent < usedUp {
		return 0
	}
	return time.Unix(w.ResetsAt, 0).UnixMilli()
}

func (e *codexError) failure(at time.Time) *coordv1.Failure {
	var name string
	var byName map[string]struct {
		Status int `json:"http_status_code"`
	}
	// One of the two fits.
	_ = json.Unmarshal(e.Info, &name)
	_ = json.Unmarshal(e.Info, &byName)
	var status int
	for _, info := range byName {
		status = info.Status
	}

	switch name {
	case "server_overloaded", "internal_server_error":
		return newFailure(failure.Overloaded, 0, e.Message, at)
	case "unauthorized":
		return newFailure(failure.SignIn, 0, e.Message, at)
	case "usage_limit_exceeded": // It is also the name for an account that has no credit.
		if f := newFailure("", 0, e.Message, at); f.GetCause() == failure.Billing {
			return f
		}
		return newFailure(failure.UsageLimit, 0, e.Message, at)
	}
	return newFailure("", status, e.Message, at)
}
