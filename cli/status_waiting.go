package cli

// This file has the part of "coord status" that says what needs the person.

import (
	"fmt"
	"strings"

	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxMailText is how many characters of a message are shown. All rows are as wide as the widest.
const maxMailText = 80

// printWaiting lists what needs the person, each with the command that deals with it.
func printWaiting(s *terminal.Screen, o *coordv1.Overview) {
	if len(o.GetApprovals())+len(o.GetConcerns())+len(o.GetMail()) == 0 {
		s.Printf("\nNothing waits on you.\n")
		return
	}

	s.Printf("\n%s\n", terminal.Bold.Of("Waiting on you"))
	table := s.Table()
	addRow := func(kind terminal.Styled, who, text string, since int64, command string) {
		table.Row(kind, who, text, terminal.Ago(since), terminal.Dim.Of(command))
	}

	for _, ap := range o.GetApprovals() {
		reason := ap.GetReason()
		if !ap.GetForPerson() {
			reason = "(for " + ap.GetApproverRole() + ") " + reason
		}
		command := "coord approve " + shortID(ap.GetId())
		addRow(terminal.Cyan.Of("  approval"), ap.GetRequester(), reason, ap.GetCreatedAt(), command)
	}
	for _, alike := range groupConcerns(o.GetConcerns()) {
		c := alike[0]
		who := firstAndCount(orDash(c.GetAgent()), int64(len(alike)))
		addRow(terminal.Yellow.Of("  "+c.GetKind()), who, c.GetText(), c.GetSince(), c.GetCommand())
	}
	if mail := o.GetMail(); len(mail) > 0 {
		first := mail[0]
		text := firstAndCount(shorten(first.GetText(), maxMailText), o.GetUnread())
		addRow(terminal.Cyan.Of("  mail"), first.GetFrom(), text, first.GetTs(), "coord read")
	}
	table.PrintKeepingLast()
}

// groupConcerns puts those together that one command deals with for one reason, as after a reboot.
func groupConcerns(concerns []*coordv1.Concern) [][]*coordv1.Concern {
	var groups [][]*coordv1.Concern
	indexOf := map[string]int{}
	for _, c := range concerns {
		key := strings.Join([]string{c.GetKind(), c.GetText(), c.GetCommand()}, "\x00")
		if i, found := indexOf[key]; found && c.GetCommand() != "" {
			groups[i] = append(groups[i], c)
			continue
		}
		indexOf[key] = len(groups)
		groups = append(groups, []*coordv1.Concern{c})
	}
	return groups
}

// shorten cuts a text of more than limit characters after a word, and marks the cut.
func shorten(text string, limit int) string {
	start := fmt.Sprintf("%.*s", limit, text)
	if start == text {
		return text
	}
	if space := strings.LastIndexByte(start, ' '); space > len(start)/2 {
		start = start[:space]
	}
	return start + "…"
}
