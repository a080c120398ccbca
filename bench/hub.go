package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/rpc/tunnel"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A cluster is two replicas of a hub on a PostgreSQL that syncs its writes, and a
// token that both accept.
type cluster struct {
	*bench

	machine *machine
	pg      *storetest.PostgresServer
	token   string
	urls    [2]string
	pids    [2]int
}

// benchHub measures a hub. A measure that fails does not stop the others.
func benchHub(ctx context.Context, b *bench) error {
	c, err := b.newCluster(ctx)
	if err != nil {
		return err
	}
	sendersErr := c.measureSenders(ctx)
	wakeErr := c.measureWake(ctx)
	editErr := c.measureEdit(ctx)
	linksErr := c.measureLinks(ctx)
	return errors.Join(sendersErr, wakeErr, editErr, linksErr)
}

// newCluster starts a cluster, which ends with the running group.
func (b *bench) newCluster(ctx context.Context) (*cluster, error) {
	pg, err := storetest.StartPostgres(ctx, "fsync=on")
	if err != nil {
		return nil, err
	}
	b.addCleanup(func() { _ = pg.Close() })

	m, err := b.newMachine(ctx)
	if err != nil {
		return nil, err
	}
	token, err := m.HubToken(ctx, pg.URL, "bench")
	if err != nil {
		return nil, err
	}

	c := &cluster{bench: b, machine: m, pg: pg, token: token}
	for i := range c.urls {
		c.urls[i], c.pids[i], err = c.startReplica(ctx)
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *cluster) startReplica(ctx context.Context) (url string, pid int, _ error) {
	cmd := c.machine.ReplicaCommand(ctx, c.pg.URL, "127.0.0.1:0")
	url, err := testenv.StartServer(cmd)
	if err != nil {
		return "", 0, err
	}
	c.addCleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	return url, cmd.Process.Pid, nil
}

// connect returns a client of one replica, with a tunnel of its own.
func (c *cluster) connect(replica int, workspace string, opts tunnel.ClientOptions) (*tunnel.Client, error) {
	access := &coordv1.HubAccess{
		Urls:      []string{c.urls[replica]},
		Token:     c.token,
		Workspace: workspace,
	}
	client, err := tunnel.NewClient(access, opts)
	if err != nil {
		return nil, err
	}
	c.addCleanup(func() { _ = client.Close() })
	return client, nil
}

// A hubAgent calls a replica directly. It has a session, as an agent behind a bridge does.
type hubAgent struct {
	coordv1.DRPCMessageServiceClient

	caller *coordv1.Caller
}

// join registers an agent through one replica.
func (c *cluster) join(ctx context.Context, replica int, name string) (hubAgent, error) {
	client, err := c.connect(replica, "bus", tunnel.ClientOptions{})
	if err != nil {
		return hubAgent{}, err
	}
	m := hubAgent{
		DRPCMessageServiceClient: coordv1.NewDRPCMessageServiceClient(client),
		caller:                   &coordv1.Caller{Session: name, Name: name},
	}
	_, err = coordv1.NewDRPCAgentServiceClient(client).Register(ctx, &coordv1.RegisterRequest{Caller: m.caller})
	return m, err
}

func (m hubAgent) send(ctx context.Context, to string) error {
	_, err := m.Send(ctx, &coordv1.SendRequest{Caller: m.caller, To: to, Text: "the branch is ready for review"})
	return err
}

// measureSenders compares the rate at which one replica stores messages with the
// rate at which PostgreSQL alone inserts rows.
func (c *cluster) measureSenders(ctx context.Context) error {
	const senders = 32
	perSender := max(c.scale(500), 100)
	var agents [senders]hubAgent
	for i := range agents {
		agent, err := c.join(ctx, 0, fmt.Sprint("sender-", i))
		if err != nil {
			return err
		}
		agents[i] = agent
	}
	floor, err := c.pgbench(ctx)
	if err != nil {
		return err
	}

	var group errgroup.Group
	began := time.Now()
	for i, agent := range agents {
		group.Go(func() error {
			_, err := sample(perSender, func() error { return agent.send(ctx, fmt.Sprint("sender-", (i+1)%senders)) })
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	rate := float64(senders*perSender) / time.Since(began).Seconds()

	reportValue("pgbench, single-row inserts by 8 clients", floor, "/s")
	reportAtLeast("hub: 32 senders in one workspace", rate, 0.75*floor, "/s")
	return nil
}

// pgbench returns how many single-row inserts a second PostgreSQL commits for 8 clients.
func (c *cluster) pgbench(ctx context.Context) (float64, error) {
	const (
		create = "CREATE TABLE floor (id BIGSERIAL PRIMARY KEY, text TEXT)"
		insert = "INSERT INTO floor (text) VALUES ('the branch is ready for review');\n"
	)
	script := filepath.Join(c.machine.Home, "insert.sql")
	if err := os.WriteFile(script, []byte(insert), 0o600); err != nil {
		return 0, err
	}
	psql := c.machine.Command(ctx, filepath.Join(c.pg.Bin, "psql"), c.pg.URL, "-c", create)
	if _, err := testenv.Output(psql); err != nil {
		return 0, err
	}

	seconds := strconv.Itoa(c.scale(5))
	pgbench := c.machine.Command(ctx, filepath.Join(c.pg.Bin, "pgbench"),
		"-n", "-c", "8", "-j", "2", "-T", seconds, "-f", script, c.pg.URL)
	out, err := testenv.Output(pgbench)
	if err != nil {
		return 0, err
	}
	match := regexp.MustCompile(`tps = ([0-9.]+)`).FindSubmatch(out)
	if match == nil {
		return 0, fmt.Errorf("pgbench gave no rate: %s", out)
	}
	return strconv.ParseFloat(string(match[1]), 64)
}

// measureWake times a message from the start of its send on one replica to its
// arrival at a reader that waits on the other.
func (c *cluster) measureWake(ctx context.Context) error {
	sender, err := c.join(ctx, 0, "waker")
	if err != nil {
		return err
	}
	reader, err := c.join(ctx, 1, "sleeper")
	if err != nil {
		return err
	}

	times := make(samples, max(c.scale(300), 20))
	for i := range times {
		times[i], err = timeHubWake(ctx, sender, reader)
		if err != nil {
			return err
		}
	}
	reportAtMost("hub: wake across replicas, p50", times.median(), 10, "ms")
	return nil
}

// timeHubWake times one message to a reader that is already waiting.
func timeHubWake(ctx context.Context, sender, reader hubAgent) (time.Duration, error) {
	const sendDelay = 10 * time.Millisecond // This lets the reader begin to wait.
	began := make(chan time.Time, 1)
	sent := make(chan error, 1)
	time.AfterFunc(sendDelay, func() {
		began <- time.Now()
		sent <- sender.send(ctx, reader.caller.GetName())
	})

	var took time.Duration
	got, readErr := reader.Read(ctx, &coordv1.ReadRequest{Caller: reader.caller, WaitMs: 60_000})
	if readErr == nil {
		took = time.Since(<-began)
		_, readErr = reader.Confirm(ctx, &coordv1.ConfirmRequest{Lease: got.GetLease()})
	}
	sendErr := <-sent
	return took, errors.Join(sendErr, readErr)
}
