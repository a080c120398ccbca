package model

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"time"
)

// A cause is why the model refuses a request.
type cause int

const (
	usageLimit cause = iota + 1
	overloaded
	signedOut
	unpaid
)

// UsageLimit refuses each request until the reset, with status 429 and that time.
func UsageLimit(reset time.Time) Step {
	step := Step{failure: usageLimit, reset: reset}
	return step.While(func(Request) bool { return time.Now().Before(reset) })
}

// Overloaded refuses a request as a service does that is too busy. Editors retry that by
// themselves, so see [Step.While].
func Overloaded() Step { return Step{failure: overloaded} }

// SignedOut refuses a request as one whose key is not valid.
func SignedOut() Step { return Step{failure: signedOut} }

// Unpaid refuses a request as one of an account that has no credit.
func Unpaid() Step { return Step{failure: unpaid} }

// A refusal is an error in the shape of one API.
type refusal struct {
	status int
	header map[string]string
	body   object
}

func (r refusal) write(w http.ResponseWriter) {
	for name, value := range r.header {
		w.Header().Set(name, value)
	}
	writeJSON(w, r.status, r.body)
}

// secondsUntil rounds up, so that an editor which waits so long finds the limit gone.
func secondsUntil(reset time.Time) int {
	return max(1, int(math.Ceil(time.Until(reset).Seconds())))
}

// unixSeconds rounds up as well.
func unixSeconds(reset time.Time) int64 {
	return reset.Add(time.Second - time.Nanosecond).Unix()
}

// refuseAsAnthropic tells the editor not to retry, which would take it minutes.
func refuseAsAnthropic(c cause, reset time.Time) refusal {
	header := map[string]string{"X-Should-Retry": "false"}
	refuse := func(status int, kind, message string) refusal {
		return refusal{status, header, object{"type": "error", "error": object{"type": kind, "message": message}}}
	}
	switch c {
	case usageLimit:
		header["Retry-After"] = strconv.Itoa(secondsUntil(reset))
		header["Anthropic-Ratelimit-Unified-Status"] = "rejected"
		header["Anthropic-Ratelimit-Unified-Representative-Claim"] = "five_hour"
		header["Anthropic-Ratelimit-Unified-Reset"] = strconv.FormatInt(unixSeconds(reset), 10)
		return refuse(http.StatusTooManyRequests, "rate_limit_error", "The usage limit is reached.")
	case overloaded:
		const statusOverloaded = 529
		return refuse(statusOverloaded, "overloaded_error", "Overloaded")
	case signedOut:
		return refuse(http.StatusUnauthorized, "authentication_error", "invalid x-api-key")
	default:
		return refuse(http.StatusBadRequest, "invalid_request_error", "Your credit balance is too low.")
	}
}

// refuseAsOpenAI serves both of OpenAI's APIs.
func refuseAsOpenAI(c cause, reset time.Time) refusal {
	refuse := func(status int, code, message string) refusal {
		return refusal{status: status, body: object{"error": object{"type": code, "code": code, "message": message}}}
	}
	switch c {
	case usageLimit:
		details := object{
			"type":      "usage_limit_reached",
			"message":   "The usage limit is reached.",
			"plan_type": "plus",
			"resets_at": unixSeconds(reset),
		}
		header := map[string]string{
			"Retry-After":                    strconv.Itoa(secondsUntil(reset)),
			"X-Codex-Primary-Used-Percent":   "100",
			"X-Codex-Primary-Window-Minutes": "300",
			"X-Codex-Primary-Reset-At":       strconv.FormatInt(unixSeconds(reset), 10),
		}
		return refusal{http.StatusTooManyRequests, header, object{"error": details}}
	case overloaded:
		return refuse(http.StatusServiceUnavailable, "server_is_overloaded", "The server is overloaded.")
	case signedOut:
		return refuse(http.StatusUnauthorized, "invalid_api_key", "The API key is not valid.")
	default:
		return refuse(http.StatusTooManyRequests, "insufficient_quota", "The account has no quota left. Check its billing.")
	}
}

// refuseAsGoogle gives the details by which Gemini CLI tells a limit from a passing error.
func refuseAsGoogle(c cause, reset time.Time) refusal {
	refuse := func(status int, name, message string, details ...object) refusal {
		body := object{"code": status, "status": name, "message": message, "details": append([]object{}, details...)}
		return refusal{status: status, body: object{"error": body}}
	}
	const rpc = "type.googleapis.com/google.rpc."
	switch c {
	case usageLimit:
		delay := fmt.Sprintf("%ds", secondsUntil(reset))
		return refuse(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "The quota is used up. It will reset after "+delay+".",
			object{"@type": rpc + "ErrorInfo", "reason": "QUOTA_EXHAUSTED", "domain": "cloudcode-pa.googleapis.com"},
			object{"@type": rpc + "RetryInfo", "retryDelay": delay},
		)
	case overloaded:
		return refuse(http.StatusServiceUnavailable, "UNAVAILABLE", "The model is overloaded.")
	case signedOut:
		return refuse(http.StatusBadRequest, "INVALID_ARGUMENT", "API key not valid.",
			object{"@type": rpc + "ErrorInfo", "reason": "API_KEY_INVALID", "domain": "googleapis.com"},
		)
	default:
		return refuse(http.StatusTooManyRequests, "RESOURCE_EXHAUSTED", "The project is over its spending cap.")
	}
}
