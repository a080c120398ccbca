//go:build e2e && linux

package sync

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"storj.io/drpc/drpcwire"
)

// A promise is one acknowledged write. It names no table and no transaction, so it holds whatever
// way the store commits.
type promise struct {
	what string

	// The acknowledgement is the earliest of these that are set.
	request string // the daemon's answer to the first request that holds this text
	mention string // the first time that the daemon tells any client this text
	end     string // the shell's line after a command

	// What must be on disk by then:
	stored bool              // a write that has followed the request, and holds mention
	files  map[string]string // these files, each with a text in it
}

// A history is what the traced processes have done.
type history struct {
	*disk

	calls    []call
	received []call // by the daemon, from its clients
	sent     []call // by the daemon, to its clients
}

func newHistory(calls []call) history {
	h := history{disk: replay(calls), calls: calls}
	isClients := map[string]bool{}
	for _, c := range calls {
		switch {
		case !strings.HasPrefix(c.file, "socket:"):
		case c.name == "read" && (isClients[c.file] || strings.Contains(c.data, "DaemonService/Hello")):
			isClients[c.file] = true
			h.received = append(h.received, c)
		case isClients[c.file]:
			h.sent = append(h.sent, c)
		}
	}
	return h
}

// check fails if a power cut at the moment of the acknowledgement would have broken the promise.
func (h history) check(p promise) error {
	asked, acknowledged, err := h.locate(p)
	if err != nil {
		return err
	}
	var broken []error
	if p.stored {
		broken = append(broken, h.checkStored(p.mention, asked, acknowledged))
	}
	for path, text := range p.files {
		broken = append(broken, h.checkFile(path, text, acknowledged))
	}
	return errors.Join(broken...)
}

// errNotTraced marks a fault of the test, and not of coord.
var errNotTraced = errors.New("it is not in the trace")

func (h history) locate(p promise) (asked, acknowledged moment, _ error) {
	acknowledged = never
	if p.request != "" {
		request := first(h.received, func(c call) bool { return strings.Contains(c.data, p.request) })
		answer := first(h.sent, func(c call) bool { return c.file == request.file && c.start > request.end && isAnswer(c) })
		if answer.start == never {
			return 0, 0, fmt.Errorf("the answer to %q: %w", p.request, errNotTraced)
		}
		asked = request.end
		acknowledged = answer.start
	}

	tells := func(text string) func(call) bool {
		return func(c call) bool {
			return text != "" && c.start > asked && c.name == "write" && strings.Contains(c.data, text)
		}
	}
	acknowledged = min(acknowledged, first(h.sent, tells(p.mention)).start, first(h.calls, tells(p.end)).start)
	if acknowledged == never {
		return 0, 0, fmt.Errorf("the acknowledgement: %w", errNotTraced)
	}
	return asked, acknowledged, nil
}

// isAnswer tells a message from the frame that closes the connection's call before.
func isAnswer(c call) bool {
	_, frame, _, _ := drpcwire.ParseFrame([]byte(c.data))
	return frame.Kind == drpcwire.KindMessage
}

// first returns a call that never happens if none matches.
func first(calls []call, matches func(call) bool) call {
	if i := slices.IndexFunc(calls, matches); i >= 0 {
		return calls[i]
	}
	return call{start: never, end: never}
}
