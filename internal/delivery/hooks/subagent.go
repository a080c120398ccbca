package hooks

import (
	"slices"
	"sync"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/text/modeltext"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// This file keeps a subagent from taking its agent's mail and notices. A subagent calls
// coord's tools on its agent's bridge, which cannot tell the two apart. The hooks before
// and after each call can.

// A callCounter counts the tool calls that are running.
type callCounter struct {
	mu sync.Mutex
	n  int
}

// track counts the start or the end of a call. The count never falls below zero, since
// the hook before a call may have gone to the last daemon.
func (c *callCounter) track(kind editors.Kind) (anyRunning bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch kind {
	case editors.BeforeTool:
		c.n++
	case editors.AfterTool:
		c.n = max(c.n-1, 0)
	default:
	}
	return c.n > 0
}

func (c *callCounter) anyRunning() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.n > 0
}

func (c *callCounter) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.n = 0
}

// markSubagent sets ev.Subagent for an editor that does not. There, every tool that runs
// during a tool which starts a subagent is taken to be that subagent's.
func (c *conversation) markSubagent(ev *coordv1.HookEvent) {
	switch kind := editors.Kind(ev.GetKind()); {
	case kind == editors.Waiting:
		// A dialog can open at any point, and says nothing of who runs.
	case kind != editors.BeforeTool && kind != editors.AfterTool:
		c.unmarkedSubagents.reset()
	case ev.GetDelegates():
		anyRunning := c.unmarkedSubagents.track(kind)
		ev.Subagent = anyRunning && kind == editors.AfterTool
	default:
		ev.Subagent = ev.GetSubagent() || c.unmarkedSubagents.anyRunning()
	}
}

// checkSubagent returns why a subagent may not make the call that ev announces, or "".
// It counts the calls that a subagent may make, and while one of coord's tools is among
// them, the agent's notices are held back.
func (s *Service) checkSubagent(conv *conversation, ev *coordv1.HookEvent, turn *coordv1.ReportTurnResponse) string {
	kind := editors.Kind(ev.GetKind())
	coordTool := editors.CoordToolName(ev.GetTool())
	switch {
	case kind == editors.Waiting:
		// The dialog may be about a subagent's call, and not say so.
	case !ev.GetSubagent():
		conv.subagentCoordCalls.reset()
		// A subagent can outlast its agent's turn. But one of these events comes before any
		// command of the agent's own.
		if kind == editors.BeforeTool || kind == editors.Prompt || kind == editors.Start {
			conv.subagentOtherCalls.reset()
		}
	case kind == editors.BeforeTool && takesMail(coordTool, ev.GetText()):
		return "You are a subagent of " + modeltext.QuoteName(turn.GetName()) +
			", which has already joined and reads its own mail, so " + coordTool +
			" is not for you. coord's other tools act in its name."
	case coordTool != "":
		conv.subagentCoordCalls.track(kind)
	case len(ev.GetEdits()) == 0:
		conv.subagentOtherCalls.track(kind)
	}
	s.setSubagentActive(turn.GetAgentId(), conv.subagentCoordCalls.anyRunning())
	return ""
}

// setSubagentActive holds an agent's notices back, or lets them through again.
func (s *Service) setSubagentActive(agentID string, active bool) {
	s.opts.Stale.SetSubagentActive(agentID, active)
	s.conflicts().SetSubagentActive(agentID, active)
}

// CheckCommand is for a shell command that reads an agent's mail or joins in its name. It
// refuses one that comes while a subagent of that agent is running a tool.
func (s *Service) CheckCommand(command *coordv1.Caller) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conv := range s.conversations {
		actsAsAgent := command.GetName() == "" || names.Fold(command.GetName()) == names.Fold(conv.agentName)
		subagentRuns := conv.subagentOtherCalls.anyRunning() || conv.unmarkedSubagents.anyRunning()
		if actsAsAgent && subagentRuns && conv.contains(command.GetOrigin()) {
			return errcode.Forbidden.Errorf(
				"a subagent may not take the mail or the name of '%s', which has already joined and reads its own; "+
					"to look without taking, run: coord read --peek", conv.agentName)
		}
	}
	return nil
}

// contains reports whether a command runs in the conversation's thread, or under its editor.
func (c *conversation) contains(command *coordv1.Origin) bool {
	if thread := c.caller.GetOrigin().GetThread(); thread != "" && thread == command.GetThread() {
		return true
	}
	editor := c.editor.Load()
	return slices.ContainsFunc(command.GetLineage(), func(p *coordv1.Process) bool {
		return p.GetPid() == editor.GetPid() && p.GetStarted() == editor.GetStarted()
	})
}

// takesMail reports whether a call of one of coord's tools hands out unread mail. With a
// message's id for its subject, read_messages only looks up that message.
func takesMail(tool, subject string) bool {
	return tool == "join" || tool == "wait_for_message" || (tool == "read_messages" && subject == "")
}
