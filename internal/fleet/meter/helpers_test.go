package meter_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"cdr.dev/slog/v3"
	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/meter"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/storetest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A fixture is a meter with a real bus, on a simulated clock.
type fixture struct {
	*meter.Meter

	t    *testing.T
	bus  *bustest.Bus
	line *line
	dir  string
	stop func()
}

func simulate(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		b := bustest.Start(t, storetest.SQLite(t))
		f := &fixture{t: t, bus: b, line: &line{Conn: b}, dir: t.TempDir()}
		f.start()
		test(t, f)
	})
}

func (f *fixture) start() {
	m := meter.New(meter.Options{Store: f.bus.Store, Authority: f.line, Log: slog.Make()})
	f.Meter = m
	ctx, cancel := context.WithCancel(f.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = m.Run(ctx) })
	f.stop = func() {
		cancel()
		running.Wait()
	}
	f.t.Cleanup(f.stop)
	synctest.Wait()
}

// restart has a new daemon take over.
func (f *fixture) restart() {
	f.stop()
	f.start()
}

// pass lets simulated time go by, and the meter finish what is then due.
func (*fixture) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// check catches up, and then compares the usage by agent with want.
func (f *fixture) check(want string) {
	f.t.Helper()
	warnings := f.CatchUp(f.t.Context())
	if got := strings.Join(append([]string{f.usage("agent")}, warnings...), "; "); got != want {
		f.t.Errorf("got  %q\nwant %q", got, want)
	}
}

// usage returns what the bus has: "KEY INPUT/OUTPUT/READ/WRITE" for each row, and then the reason of each gap.
func (f *fixture) usage(by string) string {
	client := coordv1.NewDRPCUsageServiceClient(f.line)
	resp := bustest.Must(client.GetUsage(f.t.Context(), &coordv1.GetUsageRequest{By: by}))
	var parts []string
	for _, row := range resp.GetRows() {
		text := fmt.Sprintf("%s %d/%d/%d/%d", row.GetKey(), row.GetInput(), row.GetOutput(), row.GetCacheRead(), row.GetCacheWrite())
		for range 3 {
			text = strings.TrimSuffix(text, "/0")
		}
		if row.CostUsd != nil {
			text += fmt.Sprintf(" $%v", row.GetCostUsd())
		}
		parts = append(parts, text)
	}
	for _, warning := range resp.GetWarnings() {
		_, reason, _ := strings.Cut(warning, ": ")
		parts = append(parts, reason)
	}
	return strings.Join(parts, "; ")
}

func (f *fixture) join(name string) (id string) {
	f.bus.Join(name, "")
	f.must(f.bus.Store.Read(f.t.Context(), func(q store.Querier) error {
		agent, err := identity.Require(q, name)
		if err == nil {
			id = agent.ID
		}
		return err
	}))
	return id
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// add appends to a file, which need not exist.
func (f *fixture) add(path string, texts ...string) {
	f.must(os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	f.must(err)
	_, err = file.WriteString(strings.Join(texts, ""))
	f.must(errors.Join(err, file.Close()))
}

// A chat is one conversation in an editor.
type chat struct {
	f       *fixture
	editor  string
	id      string
	path    string
	agentID string
	// process is the editor's, if that runs.
	process *coordv1.Process
}

// open starts a conversation of a new agent, whose name is also its id.
func (f *fixture) open(editor, agent string) *chat {
	c := &chat{f: f, editor: editor, id: agent, path: filepath.Join(f.dir, agent+".jsonl"), agentID: f.join(agent)}
	c.hook(editors.Start)
	return c
}

func (c *chat) hook(kind editors.Kind) {
	c.send(&coordv1.HookEvent{Kind: string(kind), Transcript: c.path})
}

func (c *chat) send(ev *coordv1.HookEvent) {
	c.f.pass(time.Millisecond)
	caller := &coordv1.Caller{Origin: &coordv1.Origin{Host: "here", Client: c.editor, Conversation: c.id}}
	if c.process != nil {
		caller.Origin.Lineage = []*coordv1.Process{c.process}
	}
	c.f.ObserveHook(&coordv1.HookRequest{Caller: caller, Event: ev}, &coordv1.ReportTurnResponse{AgentId: c.agentID})
}

// turn plays a turn in which the editor writes those texts.
func (c *chat) turn(texts ...string) {
	c.hook(editors.Prompt)
	if len(texts) > 0 {
		c.f.add(c.path, texts...)
	}
	c.hook(editors.Stop)
}

// reply returns a line of Claude Code's with only input tokens. It is from a little later than
// now, so it can be made before the prompt of its turn.
func reply(id string, input int) string {
	return fmt.Sprintf(`{"type":"assistant","timestamp":%q,"message":{"id":%q,"model":"m","usage":{"input_tokens":%d,"output_tokens":0}}}`+"\n",
		time.Now().Add(time.Millisecond).Format(time.RFC3339Nano), id, input)
}

// replies returns n lines with one token each.
func replies(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = reply(fmt.Sprint(i), 1)
	}
	return lines
}

// A line is the meter's connection to the bus. It can be cut, and keeps what has gone over it.
type line struct {
	drpc.Conn

	mu      sync.Mutex
	trouble func(context.Context) error
	reports []*coordv1.ReportUsageRequest
}

func (l *line) Invoke(ctx context.Context, rpc string, enc drpc.Encoding, in, out drpc.Message) error {
	l.mu.Lock()
	conn := l.Conn
	var trouble func(context.Context) error
	if report, ok := in.(*coordv1.ReportUsageRequest); ok && report.GetSerial() > 0 {
		l.reports = append(l.reports, report)
		trouble = l.trouble
	}
	l.mu.Unlock()
	if trouble != nil {
		if err := trouble(ctx); err != nil {
			return err
		}
	}
	return conn.Invoke(ctx, rpc, enc, in, out)
}

// setTrouble has each batch begin with trouble, which can delay or fail it.
func (l *line) setTrouble(trouble func(context.Context) error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trouble = trouble
}

// connect has another bus answer.
func (l *line) connect(bus drpc.Conn) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.Conn = bus
}

func away(context.Context) error { return errors.New("the hub is away") }

// take returns the reports since it was last called.
func (l *line) take() []*coordv1.ReportUsageRequest {
	l.mu.Lock()
	defer l.mu.Unlock()
	reports := l.reports
	l.reports = nil
	return reports
}

// takeRecords is [line.take] for only the records.
func (l *line) takeRecords() (records []*coordv1.UsageRecord) {
	for _, report := range l.take() {
		records = slices.Concat(records, report.GetRecords())
	}
	return records
}
