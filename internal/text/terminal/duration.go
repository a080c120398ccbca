package terminal

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads a length of time above zero, which can also have weeks and days, such as "90d" or "1d12h".
func ParseDuration(text string) (time.Duration, error) {
	const day = 24 * time.Hour
	weeks, text := cutCount(text, "w")
	days, text := cutCount(text, "d")
	rest, err := time.ParseDuration(cmp.Or(text, "0"))
	days += 7 * weeks
	d := time.Duration(days)*day + rest
	if err != nil || days > math.MaxUint16 || rest < 0 || d <= 0 {
		return 0, errors.New("give a time above zero, such as 90d or 12h")
	}
	return d, nil
}

// cutCount cuts a whole number of that unit from the start of a text, if it starts with one.
func cutCount(text, unit string) (count uint64, rest string) {
	number, rest, found := strings.Cut(text, unit)
	count, err := strconv.ParseUint(number, 10, 16)
	if !found || err != nil {
		return 0, text
	}
	return count, rest
}

// ParseSince reads the start of a period that lasts until now: its length, a day, or a time in
// RFC 3339. A day starts at midnight in the zone of now.
func ParseSince(text string, now time.Time) (time.Time, error) {
	year, month, day := now.Date()
	today := time.Date(year, month, day, 0, 0, 0, 0, now.Location())
	switch strings.ToLower(text) {
	case "today":
		return today, nil
	case "yesterday":
		return today.AddDate(0, 0, -1), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if at, err := time.ParseInLocation(layout, text, now.Location()); err == nil {
			return at, nil
		}
	}
	ago, err := ParseDuration(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("%w, a date such as %s, today or yesterday", err, today.Format(time.DateOnly))
	}
	return now.Add(-ago), nil
}
