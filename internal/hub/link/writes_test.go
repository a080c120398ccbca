package link

import (
	"io"
	"net"
	"runtime"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A slowProxy stands before a hub, and can delay the requests on the connections that it has.
type slowProxy struct {
	addr string

	mu sync.Mutex
	// passage is read-locked for each packet of the connections that have come since the last delay.
	passage *sync.RWMutex
}

func startSlowProxy(t *testing.T, target string) *slowProxy {
	t.Helper()
	ln := bustest.Must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = ln.Close() })
	p := &slowProxy{addr: ln.Addr().String(), passage: new(sync.RWMutex)}
	go func() {
		for {
			client, err := ln.Accept()
			if err != nil {
				return
			}
			go p.carry(client, target)
		}
	}()
	return p
}

func (p *slowProxy) carry(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	p.mu.Lock()
	passage := p.passage
	p.mu.Unlock()

	go io.Copy(client, server) //nolint:errcheck // It ends with the connection.
	packet := make([]byte, 4096)
	for err == nil {
		var n int
		n, err = client.Read(packet)
		passage.RLock()
		_, _ = server.Write(packet[:n])
		passage.RUnlock()
	}
}

// delay holds back the requests of the present connections, until resume is called.
func (p *slowProxy) delay() (resume func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.passage
	held.Lock()
	p.passage = new(sync.RWMutex)
	return held.Unlock
}

func TestAnUnlinkDownloadsASendThatWasOnItsWay(t *testing.T) {
	t.Parallel()
	h := startHub(t)
	proxy := startSlowProxy(t, h.addr)
	access := h.machineAccess("laptop")
	access.Urls = []string{"http://" + proxy.addr}
	d := startDaemon(t)
	d.link(access)
	gate := d.remote.Load().writes.open
	// This returns once the gate lacks room for a weight, or the link has ended.
	awaitNoRoomFor := func(weight int64) {
		for d.Linked() && gate.TryAcquire(weight) {
			gate.Release(weight)
			runtime.Gosched()
		}
	}

	resume := proxy.delay()
	var calls errgroup.Group
	calls.Go(func() error {
		req := &coordv1.SendRequest{Caller: bustest.As("ann"), To: "bob", Text: "once", Queue: true}
		_, err := d.messages.Send(t.Context(), req)
		return err
	})
	awaitNoRoomFor(allWrites)
	calls.Go(func() error {
		_, err := d.Unlink(t.Context(), &coordv1.UnlinkRequest{})
		return err
	})
	awaitNoRoomFor(1)
	resume()

	bustest.Equal(t, calls.Wait(), nil)
	bustest.Equal(t, d.storesText("once"), true)
	d.link(access)
	bustest.Equal(t, d.mail("bob"), "once")
}
