package mcpconfig

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"time"
)

// longestTimeout stands for any that is longer, which could overflow a Duration.
const longestTimeout = 365 * 24 * time.Hour

// CallPhase is the key for one call in a timeout that is a table.
const CallPhase = "execution"

// Timeouts bound the waits for a server. Zero is unset.
type Timeouts struct {
	// Startup is for its start and for each listing of its tools.
	Startup time.Duration
	// Tool is for one call.
	Tool time.Duration
	// ResetByProgress says that each report of progress starts Tool anew.
	ResetByProgress bool
}

// Shortest returns, for each wait, the shorter of the timeouts that are set.
func (t Timeouts) Shortest(u Timeouts) Timeouts {
	shortest := Timeouts{Startup: shorterTimeout(t.Startup, u.Startup), Tool: shorterTimeout(t.Tool, u.Tool)}
	shortest.ResetByProgress = shortest.Tool > 0 && !t.isFixed() && !u.isFixed()
	return shortest
}

// isFixed reports whether a call has a timeout that its progress does not extend.
func (t Timeouts) isFixed() bool { return t.Tool > 0 && !t.ResetByProgress }

func shorterTimeout(a, b time.Duration) time.Duration {
	if a == 0 || b == 0 {
		return cmp.Or(a, b)
	}
	return min(a, b)
}

func (r *entryReader) readTimeouts() Timeouts {
	var t Timeouts
	setting := r.owner.Config.Timeout
	if phases, isTable := r.fields[setting.Key].(map[string]any); isTable && setting.BoundsStartup {
		return r.readPhases(phases)
	}
	if setting.Key != "" {
		t.Tool = r.readDuration(setting.Key, setting.Unit, setting.Minimum)
	}
	t.ResetByProgress = r.readBool("progress_resets_timeout", setting.ResetByProgress) && t.Tool > 0

	usual := r.readDuration("startup_timeout_sec", time.Second, 0)
	alternative := r.readDuration("startup_timeout_ms", time.Millisecond, 0)
	t.Startup = cmp.Or(usual, alternative)
	if t.Startup == 0 && setting.BoundsStartup {
		t.Startup = t.Tool
	}
	return t
}

// readPhases reads a timeout that is a table, with a time for the start, the listing and a call.
func (r *entryReader) readPhases(fields map[string]any) Timeouts {
	setting := r.owner.Config.Timeout
	phases := &entryReader{fields: fields, used: map[string]bool{}}
	t := Timeouts{
		Startup: max(phases.readDuration("startup", setting.Unit, 0), phases.readDuration("catalog", setting.Unit, 0)),
		Tool:    phases.readDuration(CallPhase, setting.Unit, 0),
	}
	t.ResetByProgress = setting.ResetByProgress && t.Tool > 0
	r.used[setting.Key] = len(phases.used) == len(fields)
	return t
}

// readDuration returns 0 for a value that is no time, or is under minimum. It leaves
// such a key unused, so that it is reported as not honoured.
func (r *entryReader) readDuration(key string, unit, minimum time.Duration) time.Duration {
	count, err := strconv.ParseFloat(fmt.Sprint(r.fields[key]), 64)
	if err != nil || math.IsNaN(count) || count <= 0 {
		return 0
	}
	nanoseconds := min(count*float64(unit), float64(longestTimeout))
	duration := time.Duration(math.Round(nanoseconds))
	if duration < minimum {
		return 0
	}
	r.used[key] = true
	return duration
}
