package rig

import (
	"io"
	"net"
	"runtime"
	"testing"
)

// connectOver returns both ends of a connection through a new wire, which has carried a byte.
func connectOver(t *testing.T) (w *Wire, client, server net.Conn) {
	t.Helper()
	target, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	r := &Rig{cleanups: []func() error{target.Close}}
	t.Cleanup(func() { _ = r.Close() })
	w = newWire()
	address, err := r.proxy(t.Context(), w, "tcp", "127.0.0.1:0", target.Addr().String())
	if err != nil {
		t.Fatal(err)
	}

	if client, err = net.Dial("tcp", address); err != nil {
		t.Fatal(err)
	}
	if server, err = target.Accept(); err != nil {
		t.Fatal(err)
	}
	r.cleanups = append(r.cleanups, client.Close, server.Close)
	pass(t, client, server)
	return w, client, server
}

// pass fails unless a byte gets from one end to the other.
func pass(t *testing.T, from, to net.Conn) {
	t.Helper()
	write(t, from, "x")
	if _, err := to.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	if _, err := io.WriteString(conn, text); err != nil {
		t.Fatal(err)
	}
}

func wantRest(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	if got, _ := io.ReadAll(conn); string(got) != want {
		t.Errorf("got %q before the connection ended, want %q", got, want)
	}
}

func await(felt func() bool) {
	for !felt() {
		runtime.Gosched()
	}
}

func TestACutClosesOldAndNewConnections(t *testing.T) {
	w, client, server := connectOver(t)
	felt, _ := w.Begin(Cut)
	wantRest(t, client, "")
	wantRest(t, server, "")

	later, err := net.Dial("tcp", client.RemoteAddr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer later.Close()
	wantRest(t, later, "")
	if !felt() {
		t.Error("the cut was not felt")
	}
}

func TestARequestOutlastsASilenceAndItsSender(t *testing.T) {
	w, client, server := connectOver(t)
	felt, end := w.Begin(Silent)
	write(t, client, "late")
	_ = client.Close()
	await(felt)
	end()
	wantRest(t, server, "late")
}

func TestOneWayLosesOnlyTheAnswers(t *testing.T) {
	w, client, server := connectOver(t)
	felt, end := w.Begin(OneWay)
	pass(t, client, server)
	if felt() {
		t.Error("a request was held back")
	}
	write(t, server, "lost")
	await(felt)
	end()
	wantRest(t, client, "")
}

func TestASlowWireLosesNothing(t *testing.T) {
	w, client, server := connectOver(t)
	felt, _ := w.Begin(Slow)
	pass(t, client, server)
	pass(t, server, client)
	if !felt() {
		t.Error("no packet was delayed")
	}
}
