package cli

// This file has the parts of "coord status" that are about code.

import (
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/text/terminal"
	"github.com/agentcoord/coord/internal/ui/overview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxStatusRows is how many conflicts, and how many tasks that have not landed, the overview names.
const maxStatusRows = 10

func printKnownConflicts(s *terminal.Screen, conflicts []*coordv1.MergeConflict) {
	if len(conflicts) == 0 {
		return
	}
	s.Printf("\n%s\n", terminal.Bold.Of("Conflicts"))
	table := s.Table()
	for _, c := range conflicts[:min(len(conflicts), maxStatusRows)] {
		var paths string
		if all := c.GetPaths(); len(all) > 0 {
			paths = firstAndCount(all[0], int64(len(all))+c.GetMorePaths())
		}
		table.Row("  "+strings.Join(c.GetBetween(), " and "), paths)
	}
	table.Print()
	printMoreRows(s, len(conflicts), "coord conflicts")
}

func printUnlandedWork(s *terminal.Screen, unlanded []*coordv1.UnlandedWork) {
	if len(unlanded) == 0 {
		return
	}
	// Work that is under way comes first, so that a backlog does not hide it.
	isReady := func(w *coordv1.UnlandedWork) bool { return w.GetState() == overview.Ready }
	isUnderWay := func(w *coordv1.UnlandedWork) bool { return !isReady(w) }
	rows := slices.Concat(
		slices.DeleteFunc(slices.Clone(unlanded), isReady),
		slices.DeleteFunc(slices.Clone(unlanded), isUnderWay),
	)

	s.Printf("\n%s\n", terminal.Bold.Of("Work that has not landed"))
	table := s.Table()
	for _, w := range rows[:min(len(rows), maxStatusRows)] {
		table.Row("  "+shortID(w.GetTaskId()), stateInWords(w.GetState()), orDash(w.GetAgent()), w.GetTitle())
	}
	table.Print()
	printMoreRows(s, len(rows), "coord land")
}

// printMoreRows says how many of a total are past [maxStatusRows], and which command lists them.
func printMoreRows(s *terminal.Screen, total int, command string) {
	if total > maxStatusRows {
		s.Printf("  and %d more; see: %s\n", total-maxStatusRows, command)
	}
}
