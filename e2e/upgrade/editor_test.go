//go:build e2e && history

package upgrade

// This file is a stand-in for Claude Code. Like that, it reads its settings once, at its start, and
// then runs the bridge and the hooks that they name. The test plays its model, through a socket.

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/agentcoord/coord/internal/testenv"
)

const editorProgram = "claude"

// wakeStatus is the exit status with which a waiting hook wakes the model.
const wakeStatus = 2

// An Editor is exported, with its calls, since package net/rpc serves nothing else.
type Editor struct {
	settings settings
	session  string
	bridge   *testenv.Editor

	mu    sync.Mutex
	heard strings.Builder // all that has reached the model unasked
}

type settings struct {
	MCPServers map[string]struct {
		Command string
		Args    []string
	}
	Hooks map[string][]struct {
		Matcher string
		Hooks   []struct {
			Command     string
			AsyncRewake bool
		}
	}
}

// A ToolCall has its arguments as a JSON object without the braces.
type ToolCall struct {
	Name      string
	Arguments string
}

func editorSocket(home, agent string) string { return filepath.Join(home, agent+".sock") }

// runEditor takes each line that is typed as a prompt, and returns when its input ends.
func runEditor() {
	must(0, os.Setenv("CLAUDE_CODE_ENTRYPOINT", "cli"))
	home := os.Getenv("HOME")
	e := &Editor{session: fmt.Sprint("session-", os.Getpid())}
	for _, file := range []string{".claude.json", ".claude/settings.json"} {
		must(0, json.Unmarshal(must(os.ReadFile(filepath.Join(home, file))), &e.settings))
	}
	source := "startup"
	if i := slices.Index(os.Args, "--resume"); i >= 0 {
		e.session = os.Args[i+1]
		source = "resume"
	}
	_, _ = term.MakeRaw(0) // Outside the fleet it has no terminal.

	server := e.settings.MCPServers["coord"]
	e.bridge = must(testenv.StartEditor(exec.Command(server.Command, server.Args...)))
	e.fire("SessionStart", "", map[string]any{"source": source})
	e.serve(editorSocket(home, os.Getenv("COORD_AGENT")))

	for in := bufio.NewReader(os.Stdin); ; {
		fmt.Print("\x1b[2J\x1b[H> ")
		line, err := in.ReadString('\r')
		if err != nil {
			return
		}
		must(0, e.Prompt(strings.Trim(line, "\x1b\r"), nil))
	}
}

func (e *Editor) serve(socket string) {
	must(0, rpc.Register(e))
	must(0, os.RemoveAll(socket))
	go rpc.Accept(must(net.Listen("unix", socket)))
}

func (e *Editor) transcript() string { return filepath.Join(os.Getenv("HOME"), e.session+".jsonl") }

// fire runs the hooks of an event, and returns what those that it waits for have printed.
func (e *Editor) fire(event, tool string, fields map[string]any) string {
	input := map[string]any{
		"hook_event_name": event,
		"session_id":      e.session,
		"transcript_path": e.transcript(),
		"cwd":             must(os.Getwd()),
		"tool_name":       tool,
	}
	maps.Copy(input, fields)

	var printed strings.Builder
	for _, group := range e.settings.Hooks[event] {
		if tool != "" && !regexp.MustCompile(group.Matcher).MatchString(tool) {
			continue
		}
		for _, hook := range group.Hooks {
			cmd := exec.Command("/bin/sh", "-c", hook.Command)
			cmd.Stdin = bytes.NewReader(must(json.Marshal(input)))
			if hook.AsyncRewake {
				go e.awaitWake(cmd)
			} else {
				printed.Write(must(cmd.Output()))
			}
		}
	}
	e.hear(printed.String())
	return printed.String()
}

// awaitWake runs a waiting hook, and starts a turn if that asks for one.
func (e *Editor) awaitWake(hook *exec.Cmd) {
	out, _ := hook.CombinedOutput()
	if hook.ProcessState.ExitCode() == wakeStatus {
		must(0, e.Prompt(string(out), nil))
	}
}

func (e *Editor) hear(text string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.heard.WriteString(text + "\n")
}

// Heard returns the prompts and the hooks' replies so far.
func (e *Editor) Heard(_ string, all *string) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	*all = e.heard.String()
	return nil
}

// Prompt starts a turn, which lasts until EndTurn.
func (e *Editor) Prompt(text string, _ *string) error {
	if err := os.WriteFile(e.transcript(), []byte("{}\n"), 0o600); err != nil {
		return err
	}
	e.fire("UserPromptSubmit", "", map[string]any{"prompt": text})
	e.hear("prompt: " + text)
	return nil
}

// EndTurn ends a turn with a reply, and returns what the hooks have said to that.
func (e *Editor) EndTurn(reply string, said *string) error {
	*said = e.fire("Stop", "", map[string]any{"last_assistant_message": reply})
	return nil
}

// Use calls one of the bridge's tools, and returns its response.
func (e *Editor) Use(call ToolCall, response *string) error {
	e.fire("PreToolUse", "mcp__coord__"+call.Name, nil)
	e.bridge.Call(call.Name, "%s", call.Arguments)
	line, err := e.bridge.Receive()
	*response = strings.ReplaceAll(string(line), `\"`, `"`)
	e.fire("PostToolUse", "mcp__coord__"+call.Name, nil)
	return err
}

// Edit writes a file whose text is its name, unless a hook denies that. It returns what the hooks have said.
func (e *Editor) Edit(name string, said *string) error {
	fields := map[string]any{"tool_input": map[string]string{"file_path": must(filepath.Abs(name))}}
	*said = e.fire("PreToolUse", "Write", fields)
	if strings.Contains(*said, `"deny"`) {
		return nil
	}
	err := os.WriteFile(name, []byte(name+"\n"), 0o600)
	e.fire("PostToolUse", "Write", fields)
	return err
}

// Crash ends the editor at once.
func (e *Editor) Crash(string, *string) error { return syscall.Kill(os.Getpid(), syscall.SIGKILL) }
