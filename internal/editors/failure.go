package editors

import (
	"bytes"
	"encoding/json"
	"iter"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/text/failure"
	"github.com/agentcoord/coord/internal/text/scrub"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// maxErrorBytes is how much of an error's text is read.
	maxErrorBytes = 4 << 10
	// maxDetailBytes is how much of it is kept.
	maxDetailBytes = 200
)

// FailureFormat is how an editor shows an error of its model's API. A hook that
// reports one has [Hook.Fails] set.
type FailureFormat struct {
	// causes has the cause behind each name that its hooks give an error.
	causes map[string]string
	// goesOnWithin is how soon after a reset that it knows of the editor goes on by itself, if it does.
	goesOnWithin time.Duration
	// InTranscript, if set, returns the failure that has ended the last turn in the end of a
	// transcript, or nil. The failure's Since is when that was written.
	InTranscript func(tail []byte) *coordv1.Failure
	// FiresStop says that a failed turn fires the same hook as one that has worked. If it is not
	// set and InTranscript is, such a turn fires no hook.
	FiresStop bool
	// OnScreen, if set, returns the dialog in which the editor asks what to do about a failure, or nil.
	OnScreen func(rows []string, now time.Time) *FailureDialog
	// DropsPrompt says that the editor takes a prompt out of the conversation if the first request for it fails.
	DropsPrompt bool
}

// A FailureDialog holds a turn up after a failure, and fires no hook.
type FailureDialog struct {
	Failure *coordv1.Failure
	// Key closes the dialog, without changing the model or buying anything.
	Key byte
	// Retries says that the key has the editor try again. Otherwise it ends the turn.
	Retries bool
}

// newFailure makes a failure of an error's text, which was written at the given time. If the cause is
// empty, it goes by the text and by the HTTP status, which may be 0.
func newFailure(cause string, status int, text string, at time.Time) *coordv1.Failure {
	text = strings.Join(strings.Fields(clip(text, maxErrorBytes)), " ")
	if cause == "" {
		cause = guessCause(status, strings.ToLower(text))
	}
	f := &coordv1.Failure{Cause: cause, Detail: clip(scrub.Text(text), maxDetailBytes), Since: at.UnixMilli()}
	if reset := findReset(text, at); cause == failure.UsageLimit && !reset.IsZero() {
		f.ResetsAt = reset.UnixMilli()
	}
	return f
}

func clip(text string, maxBytes int) string {
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}

// guessCause takes an error's text in lower case. Words come before the status, since vendors answer
// an empty account with 400 or 429, and a bad key with 400.
func guessCause(status int, text string) string {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	}
	switch {
	case has("try again at", "retry in", "retry after", "reset after") && has("limit", "quota"):
		return failure.UsageLimit // One that passes by itself may still speak of billing.
	case status == http.StatusPaymentRequired,
		has("billing", "credit balance", "insufficient_quota", "insufficient balance", "spending cap", "payment"):
		return failure.Billing
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		has("api key", "api-key", "unauthorized", "unauthenticated", "permission_denied", "sign in", "log in"):
		return failure.SignIn
	case has("overloaded", "high demand", "capacity"):
		return failure.Overloaded
	case status == http.StatusTooManyRequests,
		has("usage limit", "rate limit", "rate_limit", "too many requests", "quota", "resource_exhausted"):
		return failure.UsageLimit
	case status >= http.StatusInternalServerError,
		has("unavailable", "server error", "timed out", "timeout", "connect", "fetch failed"):
		return failure.Overloaded
	}
	return failure.Other
}

// recordsBackward yields the lines of JSON in the end of a transcript, the last one first. It passes over
// those that do not decode, as the first and the last may be only parts.
func recordsBackward[Record any](tail []byte) iter.Seq[Record] {
	return func(yield func(Record) bool) {
		for _, line := range slices.Backward(bytes.Split(tail, []byte("\n"))) {
			var record Record
			if err := json.Unmarshal(line, &record); err != nil && !isMistypedField(err) {
				continue
			}
			if !yield(record) {
				return
			}
		}
	}
}
