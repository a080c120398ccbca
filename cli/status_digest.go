package cli

// This file has the part of "coord status" that looks back.

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/text/tally"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxEntryText is how many characters of an entry are shown.
const maxEntryText = 120

func printDigest(s *terminal.Screen, d *coordv1.Digest) {
	s.Printf("\n%s: %d finished, %d landed, %d sent back, %d failed or canceled\n",
		terminal.Bold.Of("Since "+formatTime(d.GetSince())),
		len(d.GetFinished()), len(d.GetLanded()), len(d.GetSentBack()), len(d.GetFailed()))

	printEntries(s, "Landed", d.GetLanded())
	unlanded, withoutCode := splitFinished(d)
	printEntries(s, "Finished, not landed", unlanded)
	printEntries(s, "Finished, with no code to land", withoutCode)
	printEntries(s, "Sent back", d.GetSentBack())
	printEntries(s, "Failed or canceled", d.GetFailed())
	printEntries(s, "Limited", d.GetLimited())
	printEntries(s, "Crashed", groupCrashes(d.GetCrashed()))
	printEntries(s, "Handed over", d.GetHandedOver())
	printSpent(s, d)
}

// splitFinished returns the finished tasks that have not landed: those with code, and the others.
func splitFinished(d *coordv1.Digest) (unlanded, withoutCode []*coordv1.DigestEntry) {
	hasLanded := map[string]bool{}
	for _, e := range d.GetLanded() {
		hasLanded[e.GetTaskId()] = true
	}
	for _, e := range d.GetFinished() {
		switch {
		case hasLanded[e.GetTaskId()]:
		case e.GetHasCode():
			unlanded = append(unlanded, e)
		default:
			withoutCode = append(withoutCode, e)
		}
	}
	return unlanded, withoutCode
}

// groupCrashes makes one entry of those that say the same, as after a reboot.
func groupCrashes(crashes []*coordv1.DigestEntry) []*coordv1.DigestEntry {
	counts := map[string]int64{}
	for _, e := range crashes {
		counts[describeEntry(e)]++
	}
	var grouped []*coordv1.DigestEntry
	for _, e := range slices.Backward(crashes) {
		text := describeEntry(e)
		if count := counts[text]; count > 0 {
			latest := proto.CloneOf(e)
			latest.Agent = firstAndCount(e.GetAgent(), count)
			grouped = append(grouped, latest)
			delete(counts, text)
		}
	}
	slices.Reverse(grouped)
	return grouped
}

// printEntries prints the latest entries under a heading, or nothing if there are none.
func printEntries(s *terminal.Screen, heading string, entries []*coordv1.DigestEntry) {
	if len(entries) == 0 {
		return
	}
	s.Printf("\n%s\n", terminal.Bold.Of(heading))
	omitted := max(len(entries)-maxStatusRows, 0)
	table := s.Table()
	for _, e := range entries[omitted:] {
		table.Row("  "+orDash(e.GetAgent()), describeEntry(e), terminal.Ago(e.GetAt()), terminal.Dim.Of(e.GetCommand()))
	}
	table.PrintKeepingLast()
	if omitted > 0 {
		s.Printf("  and %d earlier; --json has them all\n", omitted)
	}
}

func describeEntry(e *coordv1.DigestEntry) string {
	parts := slices.DeleteFunc([]string{e.GetTitle(), e.GetText()}, func(part string) bool { return part == "" })
	text := shorten(strings.Join(parts, ": "), maxEntryText)
	if e.GetCount() > 1 {
		return fmt.Sprintf("%d times, last: %s", e.GetCount(), text)
	}
	return text
}

// printSpent prints the sum of all tokens, and their cost only if all of it is known.
func printSpent(s *terminal.Screen, d *coordv1.Digest) {
	sum := tally.Sum("", d.GetSpent())
	spent := humanize.Comma(tally.Tokens(sum)) + " tokens"
	if cost := tally.Cost(sum); cost != "" {
		spent += ", " + cost
	}
	s.Printf("\n%s  %s  %s\n", terminal.Bold.Of("Spent"), spent, terminal.Dim.Of(d.GetSpentCommand()))
	for _, warning := range d.GetWarnings() {
		s.Printf("  %s\n", terminal.Yellow.Of(terminal.CleanLine(warning)))
	}
}
