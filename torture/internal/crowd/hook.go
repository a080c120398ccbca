package crowd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/agentcoord/coord/torture/internal/check"
)

// relayLimit is the size of input above which a hook takes the ordinary path.
const relayLimit = 256 << 10

// hookEvents are events of Claude Code whose replies can carry mail, about as often as it fires them.
var hookEvents = []string{
	"UserPromptSubmit", "PreToolUse", "PostToolUse", "PreToolUse", "PostToolUse", "PreToolUse", "PostToolUse", "Stop",
}

// fetchMail makes a read or, if the agent's editor has hooks, fires one in its place.
func (a *agent) fetchMail(ctx context.Context, read *request) error {
	if a.hasHooks {
		return a.fireHook(ctx)
	}
	return a.doOrCancel(ctx, read)
}

// fireHook runs "coord hook" as Claude Code does, and records the mail that it prints.
// An agent that cancels calls kills some of its hooks.
func (a *agent) fireHook(ctx context.Context) error {
	input, err := json.Marshal(a.newHookEvent())
	if err != nil {
		return err
	}
	limit := answerTimeout
	kills := a.cancelsCalls && a.oneIn(4)
	if kills {
		limit = a.randomDuration(a.lastHookTook)
	}

	var stdout, stderr bytes.Buffer
	cmd := a.machine.Command(ctx, a.machine.Bin, "hook", "claude", "--as", a.name, "--verbose")
	cmd.Stdin = bytes.NewReader(input)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	call := &check.Call{Agent: a.name, Op: check.Hook, Start: a.crowd.Now()}
	trips := a.crowd.trips.Load()
	if err := cmd.Start(); err != nil {
		return err
	}
	timer := time.AfterFunc(limit, func() { _ = cmd.Process.Kill() }) // It may have ended already.
	waitErr := cmd.Wait()
	timer.Stop()
	call.End = a.crowd.Now()

	killed := kills && errors.Is(exitReason(cmd), errKilled)
	if waitErr != nil && !killed {
		return fmt.Errorf("%s: %w: %s", call, waitErr, &stderr)
	}
	if !killed {
		a.lastHookTook = call.End - call.Start
	}
	err = recordHook(call, stdout.Bytes(), stderr.String(), killed)
	a.record(call, trips)
	return err
}

// newHookEvent returns a hook's input. A few are too large for the relay.
func (a *agent) newHookEvent() object {
	event := object{
		"hook_event_name": hookEvents[a.rand.IntN(len(hookEvents))],
		"session_id":      a.name,
		"cwd":             a.machine.Dir,
		"prompt":          "Go on.",
		"tool_name":       "Read",
		"tool_input":      object{"file_path": filePath(0, 0)},
	}
	if a.oneIn(8) {
		event["tool_response"] = strings.Repeat("x", relayLimit)
	}
	return event
}

// recordHook fills in a hook's entry in the journal. Mail that it has printed counts
// as handed over, whatever went wrong afterwards.
func recordHook(call *check.Call, stdout []byte, stderr string, killed bool) error {
	call.Outcome = check.Done
	switch {
	case killed:
		call.Outcome = check.Unanswered
		call.Text = "killed"
	case stderr != "":
		call.Outcome = check.Failed
		call.Text = stderr
	}
	if len(stdout) == 0 {
		return nil
	}

	var reply struct {
		Reason             string
		HookSpecificOutput struct{ AdditionalContext string }
	}
	if err := json.Unmarshal(stdout, &reply); err != nil {
		if killed {
			return nil // It died as it printed, and an editor can do nothing with half a reply.
		}
		return fmt.Errorf("%s: %w in the reply %.200s", call, err, stdout)
	}
	call.Mail = parseMail(cmp.Or(reply.HookSpecificOutput.AdditionalContext, reply.Reason))
	if len(call.Mail) > 0 {
		call.Outcome = check.Done
	}
	return nil
}

// framedMessage matches a message as a model sees it: a heading, quoted lines, and a note if they are cut.
var framedMessage = regexp.MustCompile(
	`(?m)^From (\S+?)(?: in #\S+)?, id ([\w-]+)(?:, replying to \S+?)?(, redelivered)?:\n((?:> .*\n)+)(Cut: )?`)

// parseMail returns the messages in the text of a hook's reply.
func parseMail(text string) (mail []check.Mail) {
	for _, match := range framedMessage.FindAllStringSubmatch(text, -1) {
		quoted := strings.TrimSuffix(strings.TrimPrefix(match[4], "> "), "\n")
		mail = append(mail, check.Mail{
			From:        match[1],
			ID:          match[2],
			Redelivered: match[3] != "",
			Text:        strings.ReplaceAll(quoted, "\n> ", "\n"),
			Cut:         match[5] != "",
		})
	}
	return mail
}
