package servers

// This file remembers what a limit keeps from agents. MCP has no way to say that a list is not
// whole, so "coord servers" says it.

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/agentcoord/coord/mcpbridge/servers/internal/upstream"
)

// cuts has a sentence for each part of a server that was cut when a bridge last asked for it.
// The manager's mutex guards it.
type cuts map[string]string

func (c cuts) note(part string, isCut bool, sentence string) {
	delete(c, part)
	if isCut {
		c[part] = sentence
	}
}

// noteListing takes the outcome of asking the server for a list.
func (c cuts) noteListing(list string, kept int, err error) {
	c.note(list, errors.Is(err, upstream.ErrOverLimit), fmt.Sprintf("%v, so agents get only the first %d", err, kept))
}

// noteNoRoom takes how many items of a list did not fit beside those of the other servers.
func (c cuts) noteNoRoom(list string, leftOut int) {
	c.note(list+" of all", leftOut > 0, fmt.Sprintf("agents lack %d of its %s, %s", leftOut, list, noRoom()))
}

func noRoom() string {
	return fmt.Sprintf("since all servers together are over the limit of %d MiB", sharedToolsBudget>>20)
}

// explainCuts returns a sentence for each part that is cut. The caller holds m.mu.
func (s *server) explainCuts() []string {
	sentences := slices.Sorted(maps.Values(s.cuts))
	if s.info.InstructionsAreCut {
		sentences = append(sentences, fmt.Sprintf("its instructions are cut at the limit of %d KiB", upstream.MaxInstructions>>10))
	}
	return sentences
}
