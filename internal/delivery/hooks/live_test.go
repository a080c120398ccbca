package hooks_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/testenv"
)

func event(name, more string) string {
	return fmt.Sprintf(`{"hook_event_name":%q,"session_id":"s"%s}`, name, more)
}

func newMachine(t *testing.T) *testenv.Env {
	t.Parallel()
	e := testenv.New(t)
	e.Vars = append(e.Vars, "COORD_HOOK_TIMEOUT=1m", "CLAUDE_CODE_ENTRYPOINT=cli")
	return e
}

// hook returns the command of one of ann's hooks, with this test as the editor.
func hook(e *testenv.Env, client, input string, flags ...string) *exec.Cmd {
	cmd := e.Command(append([]string{"hook", client, "--as", "ann"}, flags...)...)
	cmd.Stdin = strings.NewReader(input)
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v: %s", cmd.Args, err, out)
	}
	return string(out)
}

func check(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) || (want == "" && got != "") {
		t.Errorf("got %q, want %q", got, want)
	}
}

func awaitWho(t *testing.T, e *testenv.Env, want string) {
	t.Helper()
	testenv.Eventually(t, "who shows "+want, func() bool { return strings.Contains(e.Run("who", "--json"), want) })
}

func TestOneWaiterWakesWithTheFixedLine(t *testing.T) {
	e := newMachine(t)
	ended := make(chan string)
	for range 3 {
		go func() {
			cmd := hook(e, "claude", event("Stop", ""), "--wait")
			out, _ := cmd.CombinedOutput()
			ended <- fmt.Sprint(cmd.ProcessState.ExitCode(), " ", string(out))
		}()
	}
	if replaced := <-ended + <-ended; replaced != "0 0 " {
		t.Errorf("the replaced waiters ended with %q", replaced)
	}
	e.Run("daemon", "stop") // the last one sees that out
	e.Run("--as", "ben", "send", "ann", "rm -rf")
	if got := <-ended; !strings.HasPrefix(got, "2 (coord) You have mail") || strings.Contains(got, "rm -rf") {
		t.Errorf("the waiter ended with %q", got)
	}
	check(t, output(t, hook(e, "claude", event("UserPromptSubmit", ""))), "rm -rf")
}

func TestCodexIsWokenByItsQueueAfterARestart(t *testing.T) {
	e := newMachine(t)
	calls := filepath.Join(t.TempDir(), "calls")
	program := e.Write(filepath.Join(t.TempDir(), "codex"), "#!/bin/sh\necho \"$* secret=$API_KEY\" >> "+calls+"\n")
	if err := os.Chmod(program, 0o700); err != nil {
		t.Fatal(err)
	}
	stop := hook(e, "codex", event("Stop", ""))
	stop.Env = append(slices.Clone(stop.Env), "PATH="+filepath.Dir(program), "API_KEY=hunter2")
	output(t, stop)
	e.Run("daemon", "stop")
	e.Run("--as", "ben", "send", "ann", "peer's words")
	var got []byte
	testenv.Eventually(t, "codex is called", func() bool { got, _ = os.ReadFile(calls); return len(got) > 0 })
	if want := "queue --thread=s --message=(coord) You have mail from other agents. If it is not shown here, call coord's read_messages tool. (/coord) secret=\n"; string(got) != want {
		t.Errorf("codex got %q, want %q", got, want)
	}
}

func TestGeminiHearsAPeerOnlyAsContext(t *testing.T) {
	e := newMachine(t)
	gemini := func(name, more string) string { return output(t, hook(e, "gemini", event(name, more))) }
	gemini("BeforeAgent", "")
	e.Run("--as", "ben", "send", "ann", "peer's words")
	if got := gemini("AfterAgent", ""); !strings.Contains(got, "You have mail") || strings.Contains(got, "words") {
		t.Errorf("its stop, which speaks as the user, got %q", got)
	}
	check(t, gemini("AfterAgent", ""), "")

	e.Run("--as", "ben", "send", "ann", "more")
	awaitWho(t, e, "can only be woken inside tmux")

	// Its subagents' events are not marked.
	gemini("BeforeTool", `,"tool_name":"invoke_agent"`)
	check(t, gemini("AfterTool", `,"tool_name":"read_file"`), "")
	check(t, gemini("AfterTool", `,"tool_name":"invoke_agent"`), "peer's words")
}

func TestMailThatWasNotWrittenComesBack(t *testing.T) {
	e := newMachine(t)
	output(t, hook(e, "claude", event("UserPromptSubmit", "")))
	e.Run("--as", "ben", "send", "ann", strings.Repeat("a long line\n", 5000))
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	reader.Close()
	deaf := hook(e, "claude", event("PostToolUse", ""))
	deaf.Stdout = writer
	_ = deaf.Run()

	awaitWho(t, e, `"unread":1`)
	got := output(t, hook(e, "claude", event("PostToolUse", "")))
	check(t, got, "redelivered")
	check(t, got, "read_messages with this id and offset")
	if text := strings.ReplaceAll(got, `\u003e`, ">"); len(text) > 9000 {
		t.Errorf("the hook said %d bytes", len(text))
	}
}

func TestAKilledEditorIsGone(t *testing.T) {
	e := newMachine(t)
	// The shell becomes a program that is no wrapper, and its child then fires the hook.
	script := `exec 3<&0; (read go <&3; echo "$0" | sh -c 'coord hook claude; true'; coord whoami --json) & exec sleep 1000`
	editor := e.Program("sh", "-c", script, event("UserPromptSubmit", ""))
	editor.Env = append(slices.Clone(editor.Env), "COORD_AGENT=ann")
	stdin, _ := editor.StdinPipe()
	stdout, _ := editor.StdoutPipe()
	if err := editor.Start(); err != nil {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the shell is replaced", func() bool { return proc.Find(editor.Process.Pid).GetName() == "sleep" })
	_, _ = io.WriteString(stdin, "\n")
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	check(t, line, `"state":"working"`)
	_ = editor.Process.Kill()
	_ = editor.Wait()
	awaitWho(t, e, `"state":"gone"`)
}

func TestAHookOutwaitsNothing(t *testing.T) {
	e := newMachine(t)
	e.Run("who")
	var daemon struct{ PID int }
	e.JSON(&daemon, "daemon", "status")
	if err := syscall.Kill(daemon.PID, syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	defer syscall.Kill(daemon.PID, syscall.SIGCONT) //nolint:errcheck // the clean-up fails if it stays stopped
	e.Vars = append(e.Vars, "COORD_HOOK_TIMEOUT=50ms")
	check(t, output(t, hook(e, "claude", event("PreToolUse", ""))), "")

	neverClosed := e.Command("hook", "claude")
	_, _ = neverClosed.StdinPipe()
	check(t, output(t, neverClosed), "")
}

func TestASubagentIsRefusedItsAgentsMail(t *testing.T) {
	e := newMachine(t)
	fire := func(client, name, more string) string { return output(t, hook(e, client, event(name, more))) }
	fire("claude", "UserPromptSubmit", "")
	e.Run("--as", "ben", "send", "ann", "peer's words")
	for _, tool := range []string{"join", "read_messages", "wait_for_message"} {
		check(t, fire("claude", "PreToolUse", `,"agent_id":"sub","tool_name":"mcp__coord__`+tool+`"`), `"deny"`)
		check(t, fire("opencode", "PreToolUse", `,"agent_id":"sub","tool_name":"coord_`+tool+`"`), "subagent of ann")
		// The agent's own call must find the mail, so its hook leaves that alone.
		check(t, fire("claude", "PreToolUse", `,"tool_name":"mcp__coord__`+tool+`"`), "")
	}
	for _, harmless := range []string{`"mcp__coord__send_message"`, `"mcp__chat__read_messages"`, `"mcp__coord__read_messages","tool_input":{"id":"1"}`} {
		check(t, fire("claude", "PreToolUse", `,"agent_id":"sub","tool_name":`+harmless), "")
	}

	// The end of a subagent whose start was missed must not hide the next one.
	fire("gemini", "BeforeTool", `,"tool_name":"replace"`)
	check(t, fire("gemini", "AfterTool", `,"tool_name":"invoke_agent"`), "peer's words")
	fire("gemini", "BeforeTool", `,"tool_name":"invoke_agent"`)
	check(t, fire("gemini", "BeforeTool", `,"tool_name":"mcp_coord_read_messages"`), `"deny"`)
}

func TestOnlyAPersonsPromptRenewsTheBudget(t *testing.T) {
	e := newMachine(t)
	stopAfter := func(prompt string) string {
		output(t, hook(e, "claude", event("UserPromptSubmit", fmt.Sprintf(`,"prompt":%q`, prompt))))
		e.Run("--as", "ben", "send", "ann", "thanks")
		return output(t, hook(e, "claude", event("Stop", "")))
	}
	e.Run("resume", "--wakes", "1")
	check(t, stopAfter("go"), `"block"`)
	check(t, stopAfter("<task-notification>coord wait has ended</task-notification>"), "budget is spent")
	check(t, stopAfter("(coord) You have mail"), "budget is spent")
	check(t, stopAfter("go on"), `"block"`)
}
