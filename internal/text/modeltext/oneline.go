package modeltext

import (
	"strconv"
	"strings"
	"unicode"
)

// OneLine returns all of a text in a form that can be typed. A newline would submit it early,
// so a text with control characters is quoted.
func OneLine(text string) string {
	text = strings.TrimSpace(text)
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}
