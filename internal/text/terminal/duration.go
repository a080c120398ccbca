package terminal

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// ParseDuration reads a length of time above zero, which can also be given in days, such as "90d".
func ParseDuration(text string) (time.Duration, error) {
	d, err := parseDaysOrDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("give a time above zero, such as 90d or 12h")
	}
	return d, nil
}

func parseDaysOrDuration(text string) (time.Duration, error) {
	number, inDays := strings.CutSuffix(text, "d")
	if !inDays {
		return time.ParseDuration(text)
	}
	days, err := strconv.ParseUint(number, 10, 16) // With 16 bits, the result cannot overflow.
	return time.Duration(days) * 24 * time.Hour, err
}
