package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// benchTokens measures "coord usage" over a gigabyte of Claude Code's transcripts. If ccusage
// is on PATH, it reads the same files.
func benchTokens(ctx context.Context, b *bench) error {
	m, err := b.newMachine(ctx)
	if err != nil {
		return err
	}
	corpus, err := writeTranscripts(m.Home, b.scale(200), 5e6)
	if err != nil {
		return err
	}
	if err := m.announce(ctx, corpus); err != nil {
		return err
	}
	if err := corpus.publish(); err != nil {
		return err
	}

	pass, err := m.measureFirstPass(ctx, corpus.tokens)
	if err != nil {
		return err
	}
	upToDate, err := sample(b.scale(100), func() error { return m.checkUsage(ctx, corpus.tokens) })
	if err != nil {
		return err
	}

	measure := fmt.Sprintf("`usage`, first pass over %.0f MB with %d responses", corpus.size/1e6, corpus.responses)
	switch peer, err := m.timeCcusage(ctx, corpus.tokens); {
	case errors.Is(err, exec.ErrNotFound):
		reportValue(measure, pass.took.Seconds(), "s")
	case err != nil:
		return err
	default:
		reportAtMost(measure+" (`ccusage --offline`)", pass.took.Seconds(), peer.Seconds(), "s")
	}
	reportAtMost("the daemon's memory meanwhile, at its peak", pass.peakMB, 100, "MB")
	reportValue("a send meanwhile", pass.sends.median(), "ms")
	reportValue("a send meanwhile, the slowest", pass.sends.percentile(100), "ms")
	reportAtMost("`usage`, up to date", upToDate.median(), 50, "ms")
	return nil
}

// announce fires a hook for each transcript, from one of thirty agents.
func (m *machine) announce(ctx context.Context, c *corpus) error {
	if err := m.Coord(ctx, "context"); err != nil {
		return err
	}
	for i, id := range c.conversations {
		hook := m.Command(ctx, m.Bin, "hook", "claude", "--as", fmt.Sprint("worker", i%30))
		hook.Stdin = strings.NewReader(fmt.Sprintf(
			`{"hook_event_name":"SessionStart","source":"resume","session_id":%q,"transcript_path":%q}`, id, c.path(id)))
		if _, err := testenv.Output(hook); err != nil {
			return err
		}
	}
	return nil
}

// firstPass is what was measured while all transcripts were read.
type firstPass struct {
	took   time.Duration
	peakMB float64
	sends  samples
}

// measureFirstPass times "coord usage", and meanwhile sends messages and watches the daemon's memory.
func (m *machine) measureFirstPass(ctx context.Context, want int64) (pass firstPass, _ error) {
	pid, err := m.DaemonPID(ctx)
	if err != nil {
		return pass, err
	}
	client, err := m.client(agentsocket.Options{})
	if err != nil {
		return pass, err
	}
	defer client.Close()
	send := func() error {
		_, err := client.Messages().Send(ctx, &coordv1.SendRequest{Caller: &coordv1.Caller{}, To: "worker0", Text: "hello"})
		return err
	}

	passing, passed := context.WithCancel(ctx)
	var watcher errgroup.Group
	watcher.Go(func() error {
		for {
			sendErr := pass.sends.add(send)
			memory, err := residentMB(ctx, pid)
			pass.peakMB = max(pass.peakMB, memory)
			if err := errors.Join(sendErr, err); err != nil {
				return err
			}
			select {
			case <-passing.Done():
				return nil
			case <-time.After(100 * time.Millisecond):
			}
		}
	})
	began := time.Now()
	usageErr := m.checkUsage(ctx, want)
	pass.took = time.Since(began)
	passed()
	watcherErr := watcher.Wait()
	return pass, errors.Join(usageErr, watcherErr)
}

// checkUsage runs "coord usage", whose counts must add up to want.
func (m *machine) checkUsage(ctx context.Context, want int64) error {
	var usage coordv1.GetUsageResponse
	if err := m.JSON(ctx, &usage, "usage"); err != nil {
		return err
	}
	var got int64
	for _, row := range usage.GetRows() {
		got += row.GetInput() + row.GetOutput() + row.GetCacheRead() + row.GetCacheWrite()
	}
	if got != want || len(usage.GetWarnings()) > 0 {
		return fmt.Errorf("coord counts %d tokens of %d, with the warnings %q", got, want, usage.GetWarnings())
	}
	return nil
}

// timeCcusage times ccusage, whose total must be want too.
func (m *machine) timeCcusage(ctx context.Context, want int64) (time.Duration, error) {
	program, err := exec.LookPath("ccusage")
	if err != nil {
		return 0, err
	}
	began := time.Now()
	out, err := testenv.Output(m.Command(ctx, program, "--offline", "--json"))
	took := time.Since(began)
	if err != nil {
		return 0, err
	}
	var report struct {
		Totals struct {
			Tokens int64 `json:"totalTokens"`
		} `json:"totals"`
	}
	if err := json.Unmarshal(out, &report); err != nil {
		return 0, err
	}
	if report.Totals.Tokens != want {
		return 0, fmt.Errorf("ccusage counts %d tokens of %d", report.Totals.Tokens, want)
	}
	return took, nil
}
