package terminal_test

import (
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/text/terminal"
)

func TestParseSince(t *testing.T) {
	now := time.Date(2030, 3, 10, 1, 30, 0, 0, time.FixedZone("east", 2*60*60))
	for text, want := range map[string]string{
		"90m":                  "2030-03-10T00:00:00+02:00",
		"1d12h":                "2030-03-08T13:30:00+02:00",
		"1w2d":                 "2030-03-01T01:30:00+02:00",
		"Today":                "2030-03-10T00:00:00+02:00",
		"yesterday":            "2030-03-09T00:00:00+02:00",
		"2030-01-02":           "2030-01-02T00:00:00+02:00",
		"2030-01-02T03:04:05Z": "2030-01-02T03:04:05Z",
	} {
		if got, err := terminal.ParseSince(text, now); err != nil || got.Format(time.RFC3339) != want {
			t.Errorf("%q: got %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "0", "1d-1h", "1d1w", "65535w", "65535d2000000h", "2030-02-30", "last night"} {
		if got, err := terminal.ParseSince(text, now); err == nil {
			t.Errorf("%q: got %v; want it refused", text, got)
		}
	}
}
