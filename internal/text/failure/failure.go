// Package failure has the causes of an error of a model's API, and puts such an error into words.
package failure

import (
	"time"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// The causes of a [coordv1.Failure].
const (
	UsageLimit = "usage_limit"
	Overloaded = "overloaded"
	SignIn     = "sign_in"
	Billing    = "billing"
	Other      = "error"
)

// Name returns a cause in words.
func Name(cause string) string {
	switch cause {
	case UsageLimit:
		return "a usage limit"
	case Overloaded:
		return "an overloaded API"
	case SignIn:
		return "a sign-in error"
	case Billing:
		return "a billing error"
	}
	return "an error of the API"
}

// Describe says what has stopped the named agent and what comes next, with times in the zone of now.
func Describe(f *coordv1.Failure, agent string, now time.Time) string {
	cause := Name(f.GetCause())
	switch {
	case f.GetRetryAt() == 0 && f.GetDetail() != "":
		return cause + "; mend it, then run `coord resume " + agent + "` (" + f.GetDetail() + ")"
	case f.GetRetryAt() == 0:
		return cause + "; mend it, then run `coord resume " + agent + "`"
	case f.GetRetryAt() <= now.UnixMilli():
		return cause + "; the next try is due"
	case f.GetResetsAt() > now.UnixMilli():
		return cause + "; resets at " + clock(f.GetResetsAt(), now)
	}
	return cause + "; next try at " + clock(f.GetRetryAt(), now)
}

// DescribeLimit is [Describe] for an agent on the roster, which may also be paused.
func DescribeLimit(a *coordv1.Agent, now time.Time) string {
	if a.GetPaused() && a.GetLimit().GetRetryAt() != 0 {
		return Name(a.GetLimit().GetCause()) + "; no try is made while it is paused"
	}
	return Describe(a.GetLimit(), a.GetName(), now)
}

// clock writes a time, with its date unless that is today's.
func clock(ms int64, now time.Time) string {
	at := time.UnixMilli(ms).In(now.Location())
	if at.Format(time.DateOnly) == now.Format(time.DateOnly) {
		return at.Format("15:04")
	}
	return at.Format("15:04 on Jan 2")
}
