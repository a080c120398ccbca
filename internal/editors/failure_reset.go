package editors

// This file finds in an error's text when a usage limit ends.

import (
	"cmp"
	"regexp"
	"strings"
	"sync"
	"time"
)

// staleClock is how long ago a time of day can be, and still mean today's and not tomorrow's.
const staleClock = 15 * time.Minute

var (
	// resetDelay matches such as "retry after 3600s" and "reset after 2h10m5s".
	resetDelay = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(?:resets?|retry|try again) (?:after|in) ((?:[\d.]+(?:ms|h|m|s))+)\b`)
	})
	// resetClock matches such as "resets 3pm (Europe/Oslo)" and "try again at Feb 2nd, 2027 4:10 AM". Its
	// groups are the day, the hour, the minutes, the half of the day, and the zone.
	resetClock = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\b(?:resets?|try again) (?:at |on )?(?:([a-z]{3} \d\d?)(?:st|nd|rd|th)?,? (?:\d{4},? )?(?:at )?)?` +
			`(\d\d?)(:\d\d)? ?([ap]m)\b(?: \(?(UTC\b|[a-z_]+(?:/[\w+-]+)+))?`)
	})
)

// findReset returns the reset that a text gives, or the zero time. The text was written at now, and a
// time of day that names no zone is in that of now.
func findReset(text string, now time.Time) time.Time {
	if match := resetDelay().FindStringSubmatch(text); match != nil {
		if delay, err := time.ParseDuration(strings.ToLower(match[1])); err == nil {
			return now.Add(delay)
		}
	}
	match := resetClock().FindStringSubmatch(text)
	if match == nil {
		return time.Time{}
	}
	if name := match[5]; name != "" {
		if zone, err := time.LoadLocation(name); err == nil {
			now = now.In(zone)
		}
	}
	day := cmp.Or(match[1], now.Format("Jan 2"))
	clock := match[2] + cmp.Or(match[3], ":00") + strings.ToUpper(match[4])
	reset, err := time.ParseInLocation("2006 Jan 2 3:04PM", now.Format("2006 ")+day+" "+clock, now.Location())
	if err != nil {
		return time.Time{}
	}

	reset = reset.Add(time.Minute) // The seconds were left out.
	switch {
	case now.Sub(reset) < staleClock:
		return reset
	case match[1] == "":
		return reset.AddDate(0, 0, 1)
	}
	return reset.AddDate(1, 0, 0)
}
