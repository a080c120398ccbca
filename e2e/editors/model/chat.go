package model

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Timeout bounds every wait for an editor, so that a failure can say what was missed.
const Timeout = 3 * time.Minute

// Chat is one scripted conversation.
type Chat struct {
	// Prompt is the text that marks a request as part of this conversation. The user must
	// say it, alone or within other text.
	Prompt string

	t      *testing.T
	isTask bool // it follows a task, in whichever conversation

	mu       sync.Mutex
	steps    []Step // those that have not been taken yet
	requests []Request
	changed  chan struct{} // closed and replaced at each request
}

// Then adds steps, such as those of a later turn.
func (c *Chat) Then(steps ...Step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.steps = append(c.steps, steps...)
}

// Requests returns the requests so far. Unless a step has waited for its cue, request i is the
// one that step i answered, so it shows what came of step i-1.
func (c *Chat) Requests() []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}

// Await returns the first request that holds text, waiting for it if need be.
func (c *Chat) Await(text string) Request {
	c.t.Helper()
	timeout := time.After(Timeout)
	for {
		c.mu.Lock()
		requests := c.requests
		changed := c.changed
		c.mu.Unlock()

		if i := slices.IndexFunc(requests, func(r Request) bool { return r.Has(text) }); i >= 0 {
			return requests[i]
		}
		select {
		case <-changed:
		case <-timeout:
			c.t.Fatalf("none of the %d requests that reached the model holds %q", len(requests), text)
		}
	}
}

// Transcript returns the lines that each request has added to the conversation, for a test's log.
// Of the first, which is mostly the editor's own text, it has only the lines that name coord.
func (c *Chat) Transcript() string { return transcript(c.Requests()) }

func transcript(requests []Request) string {
	var out strings.Builder
	var before map[string]int
	for i, req := range requests {
		fmt.Fprintf(&out, "request %d:\n", i)
		counts := map[string]int{}
		for line := range strings.Lines(req.Text) {
			counts[line]++
			if counts[line] > before[line] && (i > 0 || strings.Contains(line, "coord ")) {
				out.WriteString("\t" + line)
			}
		}
		before = counts
	}
	return out.String()
}

// record adds a request to the conversation, and returns it with its index.
func (c *Chat) record(req Request) Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	req.Index = len(c.requests)
	c.requests = append(c.requests, req)
	close(c.changed)
	c.changed = make(chan struct{})
	return req
}

// nextStep returns the step of the script that answers a request.
func (c *Chat) nextStep(req Request) Step {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.steps) > 0 && req.Has(c.steps[0].cue) {
		step := c.steps[0]
		if step.repeats != nil && step.repeats(req) {
			return step
		}
		c.steps = c.steps[1:]
		if step.repeats == nil {
			return step
		}
	}
	return Say("done")
}
