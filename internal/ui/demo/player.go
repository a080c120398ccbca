package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// player is a scenario under way. After its first error every step does nothing, so
// that the script reads straight through.
type player struct {
	ctx     context.Context //nolint:containedctx // It lasts as long as the call of Run.
	opts    Options
	sandbox *sandbox
	scene   string
	err     error
	// noLanding is why the scenes that need git are left out, if they are.
	noLanding error
}

// agent is one scripted agent, with its own editor and bridge.
type agent struct {
	*player

	name    string
	dir     string // its checkout
	session *mcp.ClientSession
}

// args are a tool's arguments.
type args = map[string]any

// toolResult has the parts of tools' results that the script looks at.
type toolResult struct {
	OK         bool
	Error      string
	Status     string
	TaskID     string `json:"task_id"`
	ApprovalID string `json:"approval_id"`
	Reserved   []string
	Released   []string
	Notices    []string
	Task       struct {
		Status string
		Check  struct{ State, Output string }
	}
	Messages []struct{ From, Text string }
	Changes  []struct{ Patch string }
}

func (p *player) launch(name, dir string) *agent {
	a := &agent{player: p, name: name, dir: dir}
	if p.err != nil {
		return a
	}
	editor := p.sandbox.command(context.WithoutCancel(p.ctx), "demo", "editor")
	editor.Dir = dir
	client := mcp.NewClient(&mcp.Implementation{Name: "demo", Version: "1"}, nil)
	// An interrupt waits for this, so that there is always a session to close.
	a.session, p.err = client.Connect(context.WithoutCancel(p.ctx), &mcp.CommandTransport{Command: editor}, nil)
	if p.err == nil {
		p.sandbox.cleanups = append(p.sandbox.cleanups, func() { _ = a.session.Close() })
	}
	return a
}

// try calls a tool that may refuse.
func (a *agent) try(tool string, arguments args) (got toolResult) {
	if a.err != nil {
		return got
	}
	result, err := a.session.CallTool(a.ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err == nil {
		var text strings.Builder
		for _, content := range result.Content {
			if part, ok := content.(*mcp.TextContent); ok {
				text.WriteString(part.Text)
			}
		}
		if result.IsError || json.Unmarshal([]byte(text.String()), &got) != nil {
			err = errors.New(text.String())
		}
	}
	if err != nil {
		a.err = fmt.Errorf("%s called %s: %w", a.name, tool, err)
	}
	return got
}

func (a *agent) call(tool string, arguments args) toolResult {
	got := a.try(tool, arguments)
	a.expect(got.Error == "", tool+" to succeed: "+got.Error)
	return got
}

func (a *agent) showCall(what, outcome string) { a.show(a.name, what, outcome) }

// shell runs coord as the person, and shows what it printed.
func (p *player) shell(words ...string) {
	if p.err != nil {
		return
	}
	line := "coord " + strings.Join(words, " ")
	out, err := p.sandbox.command(p.ctx, words...).CombinedOutput()
	if err != nil {
		p.err = fmt.Errorf("%s: %w: %s", line, err, out)
	}
	p.show("you", line, string(out))
}

func (p *player) write(dir, name, text string) {
	if p.err == nil {
		p.err = os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)
	}
}

// expect keeps the demo from telling a story that did not happen.
func (p *player) expect(happened bool, what string) {
	if p.err == nil && !happened {
		p.err = fmt.Errorf("the demo expected %s", what)
	}
}

func (p *player) show(who, did, outcome string) {
	if p.err != nil {
		return
	}
	p.err = p.opts.Show(Step{Scene: p.scene, Who: who, Did: did, Outcome: strings.TrimSpace(outcome)})
	select {
	case <-time.After(p.opts.Pace):
	case <-p.ctx.Done():
	}
}
