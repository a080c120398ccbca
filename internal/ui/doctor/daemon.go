package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// answerTimeout is how long a server may take to start, or the hub to answer.
	answerTimeout = 10 * time.Second
	// maxUnreadAge is how long a present agent may leave mail unread. A working one
	// gets it at its next tool call, and an idle one is woken.
	maxUnreadAge = 15 * time.Minute
)

func (c *checker) checkDaemon(ctx context.Context) {
	hello, err := c.Client.Daemon().Hello(ctx, &coordv1.HelloRequest{})
	if err != nil && c.storeDamaged {
		c.add(Skipped, "", "it cannot start on a damaged store")
		return
	}
	if c.addIfError(err) {
		return
	}
	c.daemonUp = true
	c.add(OK, "", "pid %d, version %s, workspace %s", hello.GetPid(), hello.GetBuild().GetVersion(), hello.GetWorkspace())
}

func (c *checker) checkContext(ctx context.Context) {
	snap, err := snapshot.Fetch(ctx, c.Client.Context(), &coordv1.GetSnapshotRequest{Checkout: c.Client.Checkout(), Resync: true})
	if c.addIfError(err) {
		return
	}
	for _, r := range snap.GetResources() {
		ofServers := r.GetKind() == snapshot.MCPServer || r.GetKind() == snapshot.MCPConfig
		if !ofServers && r.GetStatus() != snapshot.OK && r.GetStatus() != snapshot.Excluded {
			c.add(Advice, "mend or remove that file", "%s is %s: %s", r.GetSource(), r.GetStatus(), r.GetError())
		}
	}
	c.addOKIfNoFinding("resources: %d, hash %s", len(snap.GetResources()), snapshot.ShortHash(snap.GetAggregateHash()))
}

func (c *checker) checkServers(ctx context.Context) {
	resp, err := c.Client.Servers().ListServers(ctx, &coordv1.ListServersRequest{
		Environ: proc.PackEnv(c.Environ), TimeoutMs: answerTimeout.Milliseconds(),
	})
	if c.addIfError(err) {
		return
	}
	for _, problem := range resp.GetProblems() {
		c.add(Failed, "mend that file", "%s", problem)
	}
	for _, s := range resp.GetServers() {
		c.checkServer(s)
	}
	c.addOKIfNoFinding("none is in use")
}

func (c *checker) checkServer(s *coordv1.Server) {
	name := s.GetName()
	switch status := s.GetStatus(); {
	case status == snapshot.Disabled || status == snapshot.Excluded:
		// The user has turned it off, so there is nothing to say.
	case status == snapshot.Untrusted:
		c.add(Advice, fmt.Sprintf("see what it runs with `coord servers`, then `coord servers trust %s`", name),
			"%s is not trusted, so its tools are not watched", name)
	case status != snapshot.OK:
		c.add(Failed, "mend or remove its entry in "+strings.Join(s.GetConfigs(), ", "), "%s: %s", name, s.GetError())
	case len(s.GetHeld()) > 0:
		c.add(Advice, fmt.Sprintf("read `coord servers tools %s`, then `coord servers trust %[1]s`", name),
			"tools of %s changed after you trusted it, and are held back", name)
	default:
		c.add(OK, "", "%s is %s; tools: %d", name, s.GetState(), s.GetTools())
	}
}

func (c *checker) checkMail(ctx context.Context) {
	if c.hubAway {
		c.add(Skipped, "", "it needs the hub")
		return
	}
	resp, err := c.Client.Agents().ListAgents(ctx, &coordv1.ListAgentsRequest{})
	if c.addIfError(err) {
		return
	}
	for _, a := range resp.GetAgents() {
		if status, why, fix := judgeUnread(a, time.Now()); status != OK {
			c.add(status, fix, "%s has %d unread, the oldest from %s, and %s",
				a.GetName(), a.GetUnread(), terminal.Ago(a.GetOldestUnreadAt()), why)
		}
	}
	c.addOKIfNoFinding("none is left waiting")
}

// judgeUnread says why an agent has unread mail, and what to do about it.
// It fails only where delivery should have worked.
func judgeUnread(a *coordv1.Agent, now time.Time) (_ Status, why, fix string) {
	name := a.GetName()
	switch {
	case a.GetUnread() == 0:
		return OK, "", ""
	case a.GetPaused():
		return Advice, "is paused", fmt.Sprintf("run `coord resume %s`", name)
	case a.GetState() == "limited":
		return Advice, "is limited", "its mail waits until it goes on; `coord status` says when"
	case a.GetState() == "gone" && a.GetTrouble() != nil:
		return Advice, "is not running", fmt.Sprintf("run `coord fleet restart %s`", a.GetTrouble().GetFleetName())
	case a.GetState() == "gone":
		return Advice, "is gone", fmt.Sprintf("start an editor with COORD_AGENT=%s, or read it yourself: `coord --as %[1]s read`", name)
	case a.GetState() == "waiting":
		return Advice, "waits for you", "answer the dialog in its editor"
	case now.Sub(time.UnixMilli(a.GetOldestUnreadAt())) > maxUnreadAge:
		why = "does not read it"
		if a.GetHeld() != "" {
			why = "is not woken: " + a.GetHeld()
		}
		return Failed, why, "type a prompt in its editor; if its hooks do not run, `coord init` and restart it"
	}
	return OK, "", ""
}
