// Command editor stands in for the editor of a fleet agent, with its model. It fires Claude Code's
// hooks, and does the job of each task that is typed into its terminal.
//
//	editor JOURNAL LOG
//
// It appends the id of each task that coord has acknowledged as completed to JOURNAL, and its prompts
// and failures to LOG.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"regexp"
	"strings"

	"github.com/agentcoord/coord/internal/testenv"
)

// An editor is one run of this program.
type editor struct {
	agent   string
	journal *os.File
}

func main() {
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, journalPath, logPath string) error {
	const appendOnly = os.O_CREATE | os.O_WRONLY | os.O_APPEND
	journal, err := os.OpenFile(journalPath, appendOnly, 0o600)
	if err != nil {
		return err
	}
	logFile, err := os.OpenFile(logPath, appendOnly, 0o600)
	if err != nil {
		return err
	}
	e := &editor{agent: os.Getenv("COORD_AGENT"), journal: journal}
	log.SetOutput(logFile)
	log.SetFlags(log.Lmicroseconds | log.Lmsgprefix)
	log.SetPrefix(e.agent + ": ")

	log.Print("started")
	e.hook(ctx, "SessionStart", map[string]any{"source": "startup"})
	prompts := bufio.NewScanner(os.Stdin)
	for prompts.Scan() {
		e.takeTurn(ctx, prompts.Text())
	}
	return prompts.Err()
}

// takeTurn answers a prompt. One that names no task says that there is mail, which the hooks hand over.
func (e *editor) takeTurn(ctx context.Context, prompt string) {
	log.Printf("prompt: %s", prompt)
	e.hook(ctx, "UserPromptSubmit", map[string]any{"prompt": prompt})
	if named := regexp.MustCompile(`[Tt]ask ([0-9a-f-]{36})`).FindStringSubmatch(prompt); named != nil {
		isReminder := strings.Contains(prompt, "Your turn has ended")
		e.workOn(ctx, named[1], isReminder)
	}

	// The answer to a stop can have the turn go on, to bring mail.
	goesOn := e.hook(ctx, "Stop", map[string]any{"stop_hook_active": false})
	for goesOn {
		goesOn = e.hook(ctx, "Stop", map[string]any{"stop_hook_active": true})
	}
}

// hook fires an event, and reports whether the answer blocks it. As in an editor, a hook that
// fails is not run again.
func (e *editor) hook(ctx context.Context, event string, input map[string]any) (blocks bool) {
	input["hook_event_name"] = event
	input["session_id"] = fmt.Sprint(e.agent, "-", os.Getpid())
	text, err := json.Marshal(input)
	if err != nil {
		panic(err) // It holds only strings and booleans.
	}

	cmd := exec.CommandContext(ctx, "coord", "hook", "claude")
	cmd.Stdin = bytes.NewReader(text)
	out, err := testenv.Output(cmd)
	if err != nil {
		log.Printf("%s: %v", event, err)
	}
	var answer struct{ Decision string }
	_ = json.Unmarshal(out, &answer) // Most answers are empty.
	return answer.Decision == "block"
}

// output runs a program in the agent's worktree.
func output(ctx context.Context, program string, args ...string) ([]byte, error) {
	return testenv.Output(exec.CommandContext(ctx, program, args...))
}
