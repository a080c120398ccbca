package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/testenv"
)

// A tab is a browser tab that shows the page. The script e2e/page/measure.ts drives
// it, and answers each line of input with a number.
type tab struct {
	*testenv.Pipe

	// server is the process id of its "coord ui".
	server int
}

// openPage starts "coord ui" and a browser on it. Both end with the running group.
func openPage(ctx context.Context, b *bench, m *machine) (tab, error) {
	ui, err := testenv.StartPipe(m.Command(ctx, m.Bin, "ui", "--no-open"))
	if err != nil {
		return tab{}, err
	}
	b.addCleanup(func() {
		_ = ui.Cmd.Process.Kill()
		_ = ui.Cmd.Wait()
	})
	url, err := ui.Out.ReadString('\n')
	if err != nil {
		return tab{}, fmt.Errorf("coord ui: %w", err)
	}

	node := exec.CommandContext(ctx, "node", "e2e/page/measure.ts", strings.TrimSpace(url))
	node.Stderr = os.Stderr
	browser, err := testenv.StartPipe(node)
	if err != nil {
		return tab{}, err
	}
	b.addCleanup(func() {
		_ = browser.In.Close()
		_ = node.Wait()
	})
	return tab{Pipe: browser, server: ui.Cmd.Process.Pid}, nil
}

// ask sends the script one line, and returns its answer.
func (t tab) ask(line string) (float64, error) {
	_, _ = fmt.Fprintln(t.In, line) // If this fails, so does the read.
	answer, err := t.Out.ReadString('\n')
	if err != nil {
		return 0, fmt.Errorf("the browser has gone (%w); \"make bench\" installs what it needs", err)
	}
	return strconv.ParseFloat(strings.TrimSpace(answer), 64)
}

// timeLoad opens the page anew, and returns the time until it shows so many agents.
func (t tab) timeLoad(agents int) (time.Duration, error) {
	ms, err := t.ask("load " + strconv.Itoa(agents))
	return time.Duration(ms * float64(time.Millisecond)), err
}

// timeEvent returns the time from the start of cause until the page shows a text.
func (t tab) timeEvent(text string, cause func() error) (time.Duration, error) {
	if _, err := t.ask("expect " + text); err != nil {
		return 0, err
	}
	began := time.Now()
	if err := cause(); err != nil {
		return 0, err
	}
	shownAt, err := t.ask("seen")
	return time.UnixMilli(int64(shownAt)).Sub(began), err
}
