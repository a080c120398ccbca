package pollio_test

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/host/pollio"
)

// With one thread, a call that blocked would hang its test.
func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1)
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func socketPair(t *testing.T) (a, b net.Conn) {
	t.Helper()
	var conns []net.Conn
	for _, fd := range must(syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)) {
		file := os.NewFile(uintptr(fd), "socket")
		conn, _ := must(net.FileConn(file)).(*net.UnixConn)
		must(0, file.Close())
		t.Cleanup(func() { _ = conn.Close() })
		conns = append(conns, pollio.WrapConn(conn))
	}
	return conns[0], conns[1]
}

func TestMoreThanAPipeHoldsArrivesWhole(t *testing.T) {
	r, w, err := os.Pipe()
	must(0, err)
	defer r.Close()
	sent := bytes.Repeat([]byte("0123456"), 300_000)
	written := make(chan int, 1)
	go func() {
		defer w.Close()
		written <- must(pollio.Wrap(w).Write(sent))
	}()

	got := must(io.ReadAll(pollio.Wrap(r)))
	if n := <-written; n != len(sent) || !bytes.Equal(got, sent) {
		t.Errorf("of %d bytes, %d were written and %d read", len(sent), n, len(got))
	}
}

func TestNothingIsReadOrWrittenAtOnce(t *testing.T) {
	conn, _ := socketPair(t)
	if n := must(conn.Read(nil)) + must(conn.Write(nil)); n != 0 {
		t.Errorf("moved %d bytes", n)
	}
}

func TestAWriteFailsOnceThePeerHasGone(t *testing.T) {
	conn, peer := socketPair(t)
	must(0, peer.Close())
	if _, err := conn.Write([]byte("x")); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("got %v, want a broken pipe", err)
	}
}

func TestADeadlineOrCloseEndsARead(t *testing.T) {
	conn, _ := socketPair(t)
	must(0, conn.SetReadDeadline(time.Now().Add(time.Millisecond)))
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %v, want the deadline's error", err)
	}

	must(0, conn.SetReadDeadline(time.Time{}))
	go conn.Close()
	if _, err := conn.Read(make([]byte, 1)); !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v, want the error of a closed connection", err)
	}
}
