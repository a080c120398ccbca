package model

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Args are the arguments of a tool.
type Args = map[string]any

// Step is one answer of the model. The same step works in every editor.
type Step struct {
	text        string
	makeCall    func(*api, Request) *toolCall // nil, unless the step uses a tool
	hang        bool
	beforeReply func()
	cue         string             // what a request must hold for the step to answer it
	repeats     func(Request) bool // nil, unless the step answers more than one request
	failure     cause              // zero, unless the step is an error
	reset       time.Time          // when a usage limit ends
}

// toolCall is the use of a tool, under the editor's name for it.
type toolCall struct {
	name string
	args Args
	// code, if set, is the JavaScript that Codex's code mode runs in its place.
	code string
}

// Say ends the turn with text.
func Say(text string) Step { return Step{text: text} }

// Hang keeps the editor busy until it gives the request up.
func Hang() Step { return Step{hang: true} }

// Call uses one of coord's tools, such as "send_message".
func Call(tool string, args Args) Step {
	return CallWith(tool, func(Request) Args { return args })
}

// CallWith is [Call] with arguments that the model takes from what it has been sent, such as an id.
func CallWith(tool string, args func(Request) Args) Step {
	return callStep(func(_ *api, req Request) (string, Args) {
		return cmp.Or(req.coordToolName(tool), coordPrefix+tool), args(req)
	})
}

// Tool uses a tool by the editor's own name for it.
func Tool(name string, args Args) Step {
	return callStep(func(*api, Request) (string, Args) { return name, args })
}

// Shell runs a command with the editor's shell tool.
func Shell(command string) Step {
	return callStep(func(a *api, _ Request) (string, Args) { return a.shell(command) })
}

// Write creates the file at an absolute path with the editor's own tool for that.
func Write(path, content string) Step {
	return callStep(func(a *api, _ Request) (string, Args) { return a.write(path, content) })
}

// After returns a step that runs f when its request has come, and answers only after that.
// This is how a test makes something happen in the middle of a turn. As f is not on the
// test's goroutine, it must fail with Error and not with Fatal.
func (s Step) After(f func()) Step {
	s.beforeReply = f
	return s
}

// When returns a step that is taken only once a request holds the cue. Until then the model says
// "done", so a script need not know in which turn some news will come.
func (s Step) When(cue string) Step {
	s.cue = cue
	return s
}

// While returns a step that answers every request for which holds is true. The first for which
// it is false goes to the next step. The function must not use the step's [Chat].
func (s Step) While(holds func(Request) bool) Step {
	s.repeats = holds
	return s
}

// callStep returns a step that uses the tool which pick names. If the editor offers
// that tool only inside its exec tool, the step calls it from there.
func callStep(pick func(*api, Request) (string, Args)) Step {
	return Step{makeCall: func(a *api, req Request) *toolCall {
		name, args := pick(a, req)
		c := &toolCall{name: name, args: args}
		if c.args == nil {
			c.args = Args{}
		}

		isExec := func(tool string) bool { return tool == "exec" || strings.HasSuffix(tool, "__exec") }
		if !slices.Contains(req.Tools, c.name) && slices.ContainsFunc(req.Tools, isExec) {
			c.code = fmt.Sprintf("text(await tools.%s(%s))", c.name, toJSON(c.args))
		}
		return c
	}}
}
