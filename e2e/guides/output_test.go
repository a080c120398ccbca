//go:build e2e && linux

package guides

// This file compares what a command printed with what the page shows.

import (
	"regexp"
	"strings"
	"testing"
)

// varying matches what differs from run to run. Its groups are an id, an age, a time of day, a
// count of tokens and a gap.
var varying = regexp.MustCompile(
	`\b([0-9a-f]{7,}(?:-[0-9a-f]+)*)\b|\b((?:\d+[smhd])+)\b|\b(\d\d:\d\d(?::\d\d)?)\b|\b(\d{1,3}(?:,\d{3})+)\b|(…)`)

// ids maps those on a page to those of this run.
type ids map[string]string

// match reports whether a command printed what the page shows, and if so learns the ids in it.
func (known ids) match(shown, printed string) bool {
	pattern, shownIDs := patternOf(squeeze(shown))
	found := pattern.FindStringSubmatch(squeeze(printed))
	if found == nil {
		return false
	}
	for i, id := range shownIDs {
		if actual, ok := known[id]; ok && actual != found[i+1] {
			return false
		}
	}
	for i, id := range shownIDs {
		known[id] = found[i+1]
	}
	return true
}

// fill puts this run's ids into a command line.
func (known ids) fill(line string) string {
	for shown, actual := range known {
		line = strings.ReplaceAll(line, shown, actual)
	}
	return line
}

// patternOf returns a pattern for the output that a page shows, and the ids that its groups stand for.
func patternOf(shown string) (pattern *regexp.Regexp, shownIDs []string) {
	text := varying.ReplaceAllStringFunc(regexp.QuoteMeta(shown), func(word string) string {
		switch group := varying.FindStringSubmatch(word); word {
		case group[1]:
			shownIDs = append(shownIDs, word)
			return `([0-9a-f]{7}[0-9a-f-]*)`
		case group[2]:
			return `(?:\d+[smhd])+`
		case group[3]:
			return `(?:\d{4}-\d\d-\d\d )?[\d:]+` // A time before midnight comes with its date.
		case group[4]:
			return `[\d,]+`
		default:
			return `(?s:.*)`
		}
	})
	// A gap on a line of its own may also stand for no line at all.
	text = strings.ReplaceAll(text, "\n(?s:.*)\n", "\n(?s:.*)")
	return regexp.MustCompile(`^` + text + `$`), shownIDs
}

// squeeze takes out blank lines and the padding of columns.
func squeeze(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			out.WriteString(strings.Join(words, " ") + "\n")
		}
	}
	return out.String()
}

func TestOnlyWhatVariesMayDiffer(t *testing.T) {
	const shown = "Landed\n  ada  7c1d030f  12s ago\n…\nSpent 1,200 tokens\n"
	for printed, want := range map[string]bool{
		"Landed\nada 0a0a0a0a 1m ago\nSpent 900 tokens\n":           true,
		"Landed\nada 0a0a0a0a 1m ago\nmore\n\nSpent 900 tokens\n":   true,
		"Landed\nbob 0a0a0a0a 1m ago\nSpent 900 tokens\n":           false,
		"Landed\nada 0a0a0a0a 1m ago\nSpent 900 tokens\nan error\n": false,
		"": false,
	} {
		known := ids{}
		if got := known.match(shown, printed); got != want {
			t.Errorf("%q matches: %v, want %v", printed, got, want)
		}
		if got := known.fill("git show 7c1d030f"); want && got != "git show 0a0a0a0a" {
			t.Errorf("the command became %q", got)
		}
	}
	if !(ids{}).match("Since 00:32:04: none", "Since 2026-12-31 23:32:04: none") {
		t.Error("a time of the day before does not match")
	}
	if (ids{"7c1d030f": "0b0b0b0b"}).match("7c1d030f", "0a0a0a0a") {
		t.Error("one id of the page stands for two")
	}
}
