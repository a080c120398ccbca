// Package pollio reads and writes pipes and sockets cheaply, in a process that has one thread.
//
// Go takes any system call for one that may block. It wakes its monitor thread to watch the
// call, and if the call is slow, hands the process's work to another thread. A process that
// sleeps between short bursts pays for that at each burst. A descriptor that Go's poller waits
// for never blocks, so this package makes its calls without telling the runtime.
package pollio

import (
	"io"
	"net"
	"runtime"
	"syscall"
)

// A Stream is a pipe or a socket whose descriptor is in non-blocking mode.
type Stream interface {
	io.ReadWriter
	syscall.Conn
}

// Wrap returns a cheaper way to read and write s, or s itself if there is none. With several
// threads there is little to gain, since the monitor is then mostly awake.
func Wrap(s Stream) io.ReadWriter {
	if runtime.GOMAXPROCS(0) > 1 {
		return s
	}
	return wrap(s)
}

// WrapConn is [Wrap] for a connection. Its deadlines and Close still end a read or a write.
func WrapConn(conn *net.UnixConn) net.Conn { return wrappedConn{Conn: conn, stream: Wrap(conn)} }

type wrappedConn struct {
	net.Conn

	stream io.ReadWriter
}

func (c wrappedConn) Read(p []byte) (int, error)  { return c.stream.Read(p) }
func (c wrappedConn) Write(p []byte) (int, error) { return c.stream.Write(p) }
