package fleet_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// TestMain makes the test binary an editor too: "mock LOG [drop-early-input|crash|drop-line-and-enter]".
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "mock" {
		mock(os.Args[2], os.Args[3:])
		return
	}
	m.Run()
}

// entry is one line of a mock's log: a launch, or a prompt that it was given.
type entry struct {
	Launch *launch
	Prompt string
}

type launch struct {
	Argv, Env []string
	Dir       string
	PID       int
	At        time.Time
}

// mock speaks as Claude Code does. It hangs on a prompt that says HANG until it
// gets Escape, for which it fires no hook. It never ends a task itself, so each takes two turns.
func mock(logPath string, quirks []string) {
	note := func(e entry) {
		f := must(os.OpenFile(logPath, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
		defer f.Close()
		must(f.Write(append(must(json.Marshal(e)), '\n')))
	}
	note(entry{Launch: &launch{Argv: os.Args, Env: os.Environ(), Dir: must(os.Getwd()), PID: os.Getpid(), At: time.Now()}})
	if slices.Contains(quirks, "crash") {
		fmt.Println("cannot find the flux capacitor with the key", os.Getenv("API_KEY"), "in", os.Getenv("PWD"))
		os.Exit(1)
	}
	must(term.MakeRaw(0))
	if slices.Contains(quirks, "drop-early-input") {
		discardInput(3 * time.Second)
	}
	chat := openChat(quirks)
	hook := chat.hook
	in := bufio.NewReader(os.Stdin)
	read := func() string {
		fmt.Print("\x1b[2J\x1b[H> ")
		return strings.Trim(must(in.ReadString('\r')), "\x1b\r")
	}
	for dropsInput := slices.Contains(quirks, "drop-line-and-enter"); ; dropsInput = false {
		line := read()
		if dropsInput { // as real editors do while they start, it drops a line, and then an Enter
			line = read()
			fmt.Print(line[len(line)-20:])
			line += strings.TrimSpace(must(in.ReadString('\r')))
		}
		note(entry{Prompt: line})
		if line == "/clear" {
			chat.id += "-cleared"
			hook("SessionStart", "source", "clear")
			continue
		}
		must(0, os.WriteFile(chat.transcript(), []byte("{}\n"), 0o600))
		hook("UserPromptSubmit", "prompt", line)
		fmt.Print("\r\nworking (esc to interrupt)\r\n")
		if strings.Contains(line, "HANG") {
			must(in.ReadString('\x1b'))
			continue
		}
		hook("PostToolUse", "tool_name", "Bash")
		hook("Stop", "last_assistant_message", "all done"+os.Getenv("LAST_WORDS"))
	}
}

func discardInput(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); {
		if n, _ := unix.Poll([]unix.PollFd{{Events: unix.POLLIN}}, 20); n > 0 {
			must(os.Stdin.Read(make([]byte, 4096)))
		}
	}
}

// A chat is the mock's conversation.
type chat struct{ id string }

// openChat starts a conversation, or resumes the one that the arguments name. It exits if that is damaged.
func openChat(args []string) *chat {
	i := slices.Index(args, "--resume")
	if i < 0 {
		c := &chat{id: fmt.Sprint(os.Getpid())}
		c.hook("SessionStart")
		return c
	}
	c := &chat{id: args[i+1]}
	if !json.Valid(must(os.ReadFile(c.transcript()))) {
		os.Exit(1)
	}
	c.hook("SessionStart", "source", "resume")
	return c
}

func (c *chat) transcript() string { return os.Getenv("HOME") + "/" + c.id + ".jsonl" }

func (c *chat) hook(event string, pairs ...string) {
	input := map[string]string{"hook_event_name": event, "session_id": c.id, "transcript_path": c.transcript()}
	for pair := range slices.Chunk(pairs, 2) {
		input[pair[0]] = pair[1]
	}
	cmd := exec.Command("coord", "hook", "claude")
	cmd.Stdin, cmd.Stdout = strings.NewReader(string(must(json.Marshal(input)))), io.Discard
	must(0, cmd.Run())
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
