package rig

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

// A Trouble is a state of the network.
type Trouble int

// These are the troubles of a [Wire].
const (
	// Cut closes every connection, and each new one at once.
	Cut Trouble = iota
	// Silent passes nothing on and closes nothing. What was sent meanwhile arrives
	// afterwards, even if its sender has given up.
	Silent
	// OneWay passes requests on, and holds the answers back. It ends in a [Cut], so they are lost.
	OneWay
	// Slow passes each packet on after [slowDelay].
	Slow

	troubleCount
)

const slowDelay = 40 * time.Millisecond

// A Wire is the network between one client and its servers. It is a proxy for each of
// them, and its troubles hit them all.
type Wire struct {
	mu      sync.Mutex
	changed sync.Cond // It is signalled when a trouble begins or ends.
	// active counts the troubles of each kind that are going on.
	active [troubleCount]int
	// hits counts the connections and the packets that each kind has affected.
	hits  [troubleCount]int
	conns map[net.Conn]bool
}

func newWire() *Wire {
	w := &Wire{conns: map[net.Conn]bool{}}
	w.changed.L = &w.mu
	return w
}

// Begin starts a trouble, which lasts until end is called. Troubles can overlap. The
// function felt reports whether this one has affected any traffic yet.
func (w *Wire) Begin(t Trouble) (felt func() bool, end func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	hitsBefore := w.hits[t]
	w.active[t]++
	if t == Cut {
		w.hits[Cut] += len(w.conns)
		w.closeAll()
	}

	felt = func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.hits[t] > hitsBefore
	}
	end = func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if t == OneWay {
			w.closeAll()
		}
		w.active[t]--
		w.changed.Broadcast()
	}
	return felt, end
}

// closeAll closes every connection. The caller holds w.mu.
func (w *Wire) closeAll() {
	for conn := range w.conns {
		_ = conn.Close() // It may be closed already.
	}
	clear(w.conns)
}

// forward joins each connection of listener to the target, until listener is closed.
func (w *Wire) forward(ctx context.Context, listener net.Listener, target string) {
	for {
		client, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err == nil {
			go w.join(ctx, client, target)
		}
	}
}

// join carries one connection, until either end closes it.
func (w *Wire) join(ctx context.Context, client net.Conn, target string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(ctx, client.LocalAddr().Network(), target)
	if err != nil {
		return
	}
	defer server.Close()
	if !w.admit(client, server) {
		return
	}
	defer w.forget(client, server)

	go func() {
		w.carry(client, server, true)
		_ = client.Close() // This ends the other direction, once that has passed on what it holds.
	}()
	w.carry(server, client, false)
}

// admit notes the two halves of a connection, unless the wire is cut.
func (w *Wire) admit(client, server net.Conn) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.active[Cut] > 0 {
		w.hits[Cut]++
		return false
	}
	w.conns[client] = true
	w.conns[server] = true
	return true
}

func (w *Wire) forget(client, server net.Conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.conns, client)
	delete(w.conns, server)
}

// carry copies one direction of a connection. The end of it is held up as its packets are.
func (w *Wire) carry(to, from net.Conn, isAnswer bool) {
	packet := make([]byte, 256<<10)
	for {
		n, readErr := from.Read(packet)
		time.Sleep(w.awaitPassage(isAnswer))
		if _, err := to.Write(packet[:n]); err != nil || readErr != nil {
			return
		}
	}
}

// awaitPassage returns when no trouble holds a packet back. It says how long the packet then takes.
func (w *Wire) awaitPassage(isAnswer bool) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.hit(Silent) || (isAnswer && w.hit(OneWay)) {
		w.changed.Wait()
	}
	if w.hit(Slow) {
		return slowDelay
	}
	return 0
}

// hit reports whether a trouble is going on, and if so counts a packet for it. The caller holds w.mu.
func (w *Wire) hit(t Trouble) bool {
	if w.active[t] == 0 {
		return false
	}
	w.hits[t]++
	return true
}

// proxy has a wire join an address, which it returns, to the target. It does so until the rig is closed.
func (r *Rig) proxy(ctx context.Context, w *Wire, network, address, target string) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, network, address)
	if err != nil {
		return "", err
	}
	r.cleanups = append(r.cleanups, listener.Close)
	go w.forward(ctx, listener, target)
	return listener.Addr().String(), nil
}
