package messaging

import (
	"strings"
	"unicode"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A notice is a message that coord writes itself, to tell of something that happened.

// SendSystemNotice puts a notice from coord in the inbox of the agent with that id and name. It
// returns the notice's id.
func SendSystemNotice(tx *store.Tx, agentID, name, text string) (string, error) {
	m := &coordv1.Message{From: audit.System, To: name, Text: text, System: true}
	err := Append(tx, InboxStream(agentID), audit.System, m)
	return m.GetId(), err
}

// SendNotice tells an agent what another has done. The notice comes under that other's
// name, since it may quote its words and an answer should reach it. If by is nil, it
// comes from coord itself. Nothing is sent to an agent that is unknown, or about its
// own act.
func SendNotice(tx *store.Tx, by *identity.Agent, toID, text string) error {
	_, err := AppendNotice(tx, by, toID, text)
	return err
}

// AppendNotice is [SendNotice] that returns the notice's seq, or 0 if nothing was sent.
func AppendNotice(tx *store.Tx, by *identity.Agent, toID, text string) (seq int64, _ error) {
	if by == nil {
		by = &identity.Agent{ID: audit.System, Name: audit.System}
	}
	if toID == "" || toID == by.ID {
		return 0, nil
	}
	to, err := identity.ByID(tx, toID)
	if err != nil || to == nil {
		return 0, err
	}
	m := &coordv1.Message{From: by.Name, To: to.Name, Text: text, System: true}
	err = Append(tx, InboxStream(toID), by.ID, m)
	return m.GetSeq(), err
}

// PostNotice posts a notice about the actor in a room, which it creates if need be.
func PostNotice(tx *store.Tx, me *identity.Actor, room, text string) error {
	if err := ensureRoom(tx, room, me.Name); err != nil {
		return err
	}
	m := &coordv1.Message{From: me.Name, Room: room, Text: text, System: true}
	return Append(tx, RoomStream(room), me.ID, m)
}

// Excerpt returns the start of text on one line, in at most limit characters.
func Excerpt(text string, limit int) string {
	isSeparator := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	var line []rune
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if len(line) > 0 {
			line = append(line, ' ')
		}
		line = append(line, []rune(word)...)
		if len(line) > limit {
			return string(line[:limit-1]) + "…"
		}
	}
	return string(line)
}
