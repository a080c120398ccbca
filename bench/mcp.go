package main

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/agentcoord/coord/internal/testenv"
)

// A subject is an MCP server that is measured, on a machine of its own. It is
// either coord or the peer, which is the server that -peer names.
type subject struct {
	*machine
	argv   []string
	isPeer bool
}

// A measureFunc takes one measure of a subject.
type measureFunc[T any] func(context.Context, *bench, subject) (T, error)

// compare takes one measure of coord and, if there is a peer, of that too.
// Without one, theirs is zero.
func compare[T any](ctx context.Context, b *bench, measure measureFunc[T]) (ours, theirs T, err error) {
	s, err := b.newCoordSubject(ctx)
	if err != nil {
		return ours, theirs, err
	}
	ours, err = measure(ctx, b, s)
	if err != nil || len(b.peer) == 0 {
		return ours, theirs, err
	}

	m, err := b.newMachine(ctx)
	if err != nil {
		return ours, theirs, err
	}
	theirs, err = measure(ctx, b, subject{machine: m, argv: b.peer, isPeer: true})
	return ours, theirs, err
}

// newCoordSubject returns coord with its daemon running, as an earlier editor leaves it.
func (b *bench) newCoordSubject(ctx context.Context) (subject, error) {
	m, err := b.newMachine(ctx)
	if err != nil {
		return subject{}, err
	}
	if err := m.Coord(ctx, "who"); err != nil {
		return subject{}, err
	}
	return subject{machine: m, argv: []string{b.bin, "mcp", "--tools", "core,agent-coord"}}, nil
}

// reportPeer prints the peer's figure and how many times better ours is, if there is a peer.
func (b *bench) reportPeer(measure string, theirs float64, unit string, times, target float64) {
	if len(b.peer) > 0 {
		reportValue(measure+", the peer", theirs, unit)
		reportAtLeast(measure+", better than the peer by", times, target, "times")
	}
}

// reportBesidePeer is [bench.reportPeer] for a measure whose target is set by its floor.
func (b *bench) reportBesidePeer(measure string, theirs float64, unit string, times float64) {
	if len(b.peer) > 0 {
		reportValue(measure+", the peer", theirs, unit)
		reportValue(measure+", better than the peer by", times, "times")
	}
}

// An editor is the MCP client of one process of a subject, and the name of its agent.
type editor struct {
	*testenv.Editor

	name string
}

// launch starts the subject, and returns once its tools are listed.
func (s subject) launch(ctx context.Context) (*editor, error) {
	e, err := testenv.StartEditor(s.Command(ctx, s.argv[0], s.argv[1:]...))
	if err != nil {
		return nil, err
	}
	e.Send("tools/list", "{}")
	if _, err := e.Expect(`"send_message"`); err != nil {
		e.Close()
		return nil, fmt.Errorf("%s: %w", s.argv[0], err)
	}
	return &editor{Editor: e}, nil
}

// startAgents launches and registers n agents. The caller must call stop, even
// after an error, to end those that have started.
func (s subject) startAgents(ctx context.Context, n int) (agents []*editor, stop func(), err error) {
	stop = func() {
		for _, e := range agents {
			e.Close()
		}
	}
	for i := range n {
		e, err := s.launch(ctx)
		if err != nil {
			return agents, stop, err
		}
		e.name = fmt.Sprintf("agent%d", i)
		agents = append(agents, e)

		e.Call("register", `"agentId":%q`, e.name)
		if _, err := e.Expect("registeredAt"); err != nil {
			return agents, stop, err
		}
	}
	return agents, stop, nil
}

// parseTexts returns the texts of the messages in a read's response.
func parseTexts(line []byte) ([]string, error) {
	var response struct {
		Result struct{ Content [1]struct{ Text string } }
	}
	var result struct{ Messages []struct{ Text string } }
	err := json.Unmarshal(line, &response)
	if err == nil {
		err = json.Unmarshal([]byte(response.Result.Content[0].Text), &result)
	}
	if err != nil {
		return nil, fmt.Errorf("%w in the response %.300s", err, line)
	}

	texts := make([]string, len(result.Messages))
	for i, m := range result.Messages {
		texts[i] = m.Text
	}
	return texts, nil
}
