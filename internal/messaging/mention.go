package messaging

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agentcoord/coord/internal/identity"
	"github.com/agentcoord/coord/internal/names"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// mention lists in a post the registered agents that it names with "@". It
// returns those outside the room, who would not see the post without a copy.
func mention(q store.Querier, me *identity.Actor, m *coordv1.Message) ([]*identity.Agent, error) {
	words := atWords(m.GetText())
	if len(words) == 0 {
		return nil, nil
	}
	roster, err := identity.Roster(q)
	if err != nil {
		return nil, err
	}
	members, err := membersOf(q, m.GetRoom())
	var outsiders []*identity.Agent
	for _, a := range roster {
		if a.ID == me.ID || !words[names.Fold(a.Name)] {
			continue
		}
		m.Mentions = append(m.Mentions, a.Name)
		if !slices.Contains(members, a.Name) {
			outsiders = append(outsiders, a)
		}
	}
	return outsiders, err
}

// atWords returns the folded words that follow an "@", unless that stands
// inside a word, as in an e-mail address.
func atWords(text string) map[string]bool {
	inName := func(r rune) bool {
		return unicode.In(r, unicode.L, unicode.M, unicode.N) || strings.ContainsRune("._-/", r)
	}
	words := map[string]bool{}
	for {
		before, after, found := strings.Cut(text, "@")
		if !found {
			return words
		}
		word := after[:len(after)-len(strings.TrimLeftFunc(after, inName))]
		if last, _ := utf8.DecodeLastRuneInString(before); !inName(last) && word != "" {
			words[names.Fold(strings.TrimRight(word, ".-/"))] = true
		}
		text = after
	}
}
