package spend

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentcoord/coord/internal/fleet/settings"
)

func TestAnAnswerIsFoundAgainOnlyIfItMayHaveChanged(t *testing.T) {
	spent := Overrun{Reason: "spent"}
	for name, c := range map[string]struct {
		overrun   Overrun
		later     time.Duration
		wasActive bool
		raise     int64
		wantFinds int
	}{
		"an overrun lasts":         {overrun: spent, later: 30 * time.Second, wasActive: true, wantFinds: 1},
		"until the day has passed": {overrun: spent, later: time.Minute, wantFinds: 2},
		"or the budget is raised":  {overrun: spent, raise: 1, wantFinds: 2},
		"idle agents share a sum":  {later: time.Second, wantFinds: 1},
		"for a short while":        {later: 5 * time.Second, wantFinds: 2},
		"a turn has to be counted": {later: time.Second, wasActive: true, wantFinds: 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			var known answers
			var lastActive time.Time
			finds := 0
			ask := func(budget int64) {
				got, err := known.get(question{budgets: settings.Budgets{Daily: budget}}, lastActive, func() (Overrun, error) {
					finds++
					return c.overrun, nil
				})
				if got != c.overrun || err != nil {
					t.Errorf("%s: got %v, %v", name, got, err)
				}
			}

			ask(100)
			time.Sleep(c.later) // The clock is synctest's.
			if c.wasActive {
				lastActive = time.Now()
			}
			ask(100 + c.raise)
			if finds != c.wantFinds {
				t.Errorf("%s: it was found %d times, want %d", name, finds, c.wantFinds)
			}
		})
	}
}
