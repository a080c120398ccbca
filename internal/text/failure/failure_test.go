package failure_test

import (
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/text/failure"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestDescribeSaysWhatComesNext(t *testing.T) {
	now := time.Date(2027, time.March, 4, 22, 0, 0, 0, time.FixedZone("", 3600))
	in := func(d time.Duration) int64 { return now.Add(d).UnixMilli() }
	for want, f := range map[string]*coordv1.Failure{
		"a usage limit; resets at 23:00":                                  {Cause: failure.UsageLimit, ResetsAt: in(time.Hour), RetryAt: in(2 * time.Hour)},
		"a usage limit; resets at 03:00 on Mar 5":                         {Cause: failure.UsageLimit, ResetsAt: in(5 * time.Hour), RetryAt: in(5 * time.Hour)},
		"an overloaded API; next try at 22:05":                            {Cause: failure.Overloaded, RetryAt: in(5 * time.Minute)},
		"an error of the API; the next try is due":                        {Cause: "of a later version", RetryAt: in(0)},
		"a sign-in error; mend it, then run `coord resume ada` (bad key)": {Cause: failure.SignIn, Detail: "bad key"},
		"a billing error; mend it, then run `coord resume ada`":           {Cause: failure.Billing},
	} {
		if got := failure.Describe(f, "ada", now); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
