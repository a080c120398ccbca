package hub_test

// These tests run real daemons, whose tasks carry code across a link, an unlink and a hub's absence.

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/hub"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// landConfig has a check that fails on a file named broken, and that waits while ~/hold exists.
const landConfig = `[land]
check = "while test -e ~/hold; do touch ~/held; sleep 0.05; done; test ! -e broken"
`

// A codeMachine is a machine whose repository has a trusted check.
type codeMachine struct {
	*testenv.Env

	t *testing.T
}

// shownTask is the part of a task's JSON that is about code.
type shownTask struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Work   struct {
		Commit string   `json:"commit"`
		Files  []string `json:"files"`
	} `json:"work"`
	Check struct {
		State    string `json:"state"`
		Failures int    `json:"failures"`
	} `json:"check"`
	Landed   string `json:"landed"`
	FollowUp string `json:"follow_up"`
}

func newCodeMachine(t *testing.T) codeMachine {
	m := codeMachine{Env: testenv.New(t), t: t}
	m.Write(".coord.toml", landConfig)
	m.commit(m.Dir)
	m.Run("fleet", "trust", "--all")
	return m
}

func (m codeMachine) commit(checkout string) {
	m.In(checkout).Git("add", "--all")
	m.In(checkout).Git("commit", "--message", "Work")
}

func (m codeMachine) show(id string) shownTask {
	var task shownTask
	m.JSON(&task, "task", "show", id)
	return task
}

// fails runs coord, which must exit with 1, and returns all that it printed.
func (m codeMachine) fails(args ...string) string {
	m.t.Helper()
	cmd := m.Command(args...)
	out, _ := cmd.CombinedOutput()
	if status := cmd.ProcessState.ExitCode(); status != 1 {
		m.t.Fatalf("coord %s exited with %d: %s", args, status, out)
	}
	return string(out)
}

// begin has a new agent claim a task in a worktree of its own, and commit a file. It returns the
// task's id, and the machine as seen from that worktree.
func (m codeMachine) begin(agent, file string) (id string, inWorktree codeMachine) {
	dir := filepath.Join(m.Home, agent)
	m.Git("worktree", "add", "-b", agent, dir)
	inWorktree = codeMachine{Env: m.In(dir), t: m.t}
	inWorktree.Run("join", agent)
	id = field(m.Run("--json", "task", "send", agent, "Write "+file), "id")
	inWorktree.Run("--as", agent, "task", "claim", id)
	inWorktree.Write(file, agent+"\n")
	m.commit(dir)
	return id, inWorktree
}

// complete is [codeMachine.begin] that also completes the task.
func (m codeMachine) complete(agent, file string) (id string, inWorktree codeMachine) {
	id, inWorktree = m.begin(agent, file)
	inWorktree.Run("--as", agent, "task", "done", id)
	return id, inWorktree
}

func (m codeMachine) tip() string { return strings.TrimSpace(m.Git("rev-parse", "main")) }

func TestWorkGoesToAHubAndComesBack(t *testing.T) {
	t.Parallel()
	r := start(t, sqlite(t), hub.Options{})
	here := newCodeMachine(t)
	landed, _ := here.complete("ada", "shared")
	sentBack, bob := here.complete("bob", "shared")
	ready, _ := here.complete("cy", "ready")
	red, dee := here.begin("dee", "broken")
	dee.fails("--as", "dee", "task", "done", red)
	here.fails("land", landed, sentBack)
	followUp := here.show(sentBack).FollowUp
	bustest.Equal(t, here.show(landed).Landed, here.tip())
	bustest.Equal(t, here.show(red).Check.Failures, 1)

	describeAll := func(m codeMachine) string {
		var all []shownTask
		for _, id := range []string{landed, sentBack, followUp, ready, red} {
			all = append(all, m.show(id))
		}
		return string(bustest.Must(json.Marshal(all))) + m.Run("--json", "task", "list", "--unlanded")
	}
	before := describeAll(here)
	here.Run("hub", "link", r.url, "--name", "shop", "--token", r.token(machine("here")))
	bustest.Equal(t, describeAll(here), before)

	// A second machine sees the work, is told where it is, and cannot land it.
	there := newCodeMachine(t)
	there.Run("hub", "link", r.url, "--name", "shop", "--token", r.token(machine("there")))
	bustest.Equal(t, describeAll(there), before)
	contains(t, there.fails("task", "diff", ready), here.Dir)
	untouched := there.tip()
	contains(t, there.fails("land", ready), here.Dir, "there")
	bustest.Equal(t, there.tip(), untouched)

	// What began before the link ends after it.
	bob.Run("--as", "bob", "task", "claim", followUp)
	bob.Git("merge", "--strategy-option", "ours", "main")
	bob.Run("--as", "bob", "task", "done", followUp)
	here.Run("land", sentBack)
	bustest.Equal(t, here.Git("show", "main:shared"), bob.Git("show", "HEAD:shared"))
	testenv.Eventually(t, "the second machine sees the landing", func() bool {
		return there.show(sentBack).Landed == here.tip() && there.show(followUp).Landed == here.tip()
	})

	before = describeAll(here)
	here.Run("hub", "unlink")
	bustest.Equal(t, describeAll(here), before)
	dee.Git("mv", "broken", "mended")
	dee.commit(dee.Dir)
	dee.Run("--as", "dee", "task", "done", red)
	here.Run("land", ready, red)
	contains(t, here.Git("ls-files"), "ready", "mended")
	contains(t, here.Run("land"), "Nothing is ready")
}

func TestACompletionAndALandingOutlastTheHubsAbsence(t *testing.T) {
	t.Parallel()
	r := start(t, sqlite(t), hub.Options{})
	network := newRelay(t, strings.TrimPrefix(r.url, "http://"))
	m := newCodeMachine(t)
	m.Run("hub", "link", network.url, "--name", "shop", "--token", r.token(machine("here")))
	observer := r.connect(r.token(machine("observer")), "shop")
	id, ada := m.begin("ada", "paging")

	// cutDuringCheck starts a command, and lets its check end only once the hub is away and the command is gone.
	cutDuringCheck := func(from codeMachine, args ...string) {
		hold := m.Write(filepath.Join(m.Home, "hold"), "")
		cmd := from.Command(args...)
		bustest.Must(0, cmd.Start())
		testenv.Eventually(t, "the check runs", func() bool { return os.Remove(filepath.Join(m.Home, "held")) == nil })
		network.cut()
		_ = cmd.Process.Kill() // It may have ended with the connection.
		_ = cmd.Wait()
		bustest.Must(0, os.Remove(hold))
		m.fails("task", "show", id) // It returns once a call has given up on the hub.
		network.restore()
	}

	cutDuringCheck(ada, "--as", "ada", "task", "done", id)
	hubsView := func() *coordv1.Task {
		return bustest.Must(observer.tasks.GetTask(t.Context(), &coordv1.GetTaskRequest{Id: id})).GetTask()
	}
	testenv.Eventually(t, "the task completes", func() bool { return hubsView().GetStatus() == "completed" })
	bustest.Equal(t, hubsView().GetCheck().GetState(), "passed")

	_ = os.Remove(filepath.Join(m.Home, "held")) // The last check may have touched it again.
	m.Write("other", "The target moves, so the landing has to check again.")
	m.commit(m.Dir)
	cutDuringCheck(m, "land", id)
	testenv.Eventually(t, "the hub has the landing", func() bool { return hubsView().GetLanded() != "" })
	bustest.Equal(t, hubsView().GetLanded(), m.tip())
	bustest.Equal(t, strings.Count(m.Git("log", "main"), "Coord-Task: "+id), 1)
	bustest.Equal(t, m.Git("status", "--porcelain"), "")
}

// A relay carries connections to a hub, until it is cut.
type relay struct {
	url string

	mu sync.Mutex
	// up ends when the relay is cut.
	up  context.Context
	end context.CancelFunc
}

func newRelay(t *testing.T, target string) *relay {
	ln := bustest.Must(net.Listen("tcp", "127.0.0.1:0"))
	r := &relay{url: "http://" + ln.Addr().String()}
	r.restore()
	t.Cleanup(func() {
		_ = ln.Close()
		r.cut()
	})
	go func() {
		for {
			conn, err := ln.Accept()
			if err != nil {
				return
			}
			go r.carry(conn, target)
		}
	}()
	return r
}

func (r *relay) carry(client net.Conn, target string) {
	defer client.Close()
	r.mu.Lock()
	up := r.up
	r.mu.Unlock()

	server, err := new(net.Dialer).DialContext(up, "tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	stop := context.AfterFunc(up, func() { _ = server.Close() })
	defer stop()
	go func() { _, _ = io.Copy(server, client) }()
	_, _ = io.Copy(client, server)
}

// cut closes the open connections, and each new one until [relay.restore].
func (r *relay) cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.end()
}

func (r *relay) restore() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.up, r.end = context.WithCancel(context.Background())
}
