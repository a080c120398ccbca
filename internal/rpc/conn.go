package rpc

import (
	"errors"
	"time"

	"storj.io/drpc"
	"storj.io/drpc/drpcconn"
	"storj.io/drpc/drpcmanager"
)

// cancelGrace is how long a cancel waits for a write in progress before it
// gives up the connection.
const cancelGrace = 100 * time.Millisecond

// NewConn returns a connection over tr that outlives a cancelled call.
func NewConn(tr drpc.Transport) *drpcconn.Conn {
	return drpcconn.NewWithOptions(markingTransport{tr}, drpcconn.Options{
		Manager: drpcmanager.Options{SoftCancel: true, SoftCancelGrace: cancelGrace},
	})
}

// Broken reports whether a call on a [NewConn] failed with err because the
// connection did. DRPC can return a failed write before it shows as closed.
func Broken(conn drpc.Conn, err error) bool {
	select {
	case <-conn.Closed():
		return true
	default:
		return errors.As(err, new(writeError))
	}
}

type writeError struct{ error }

func (e writeError) Unwrap() error { return e.error }

type markingTransport struct{ drpc.Transport }

func (t markingTransport) Write(p []byte) (int, error) {
	n, err := t.Transport.Write(p)
	if err != nil {
		err = writeError{err}
	}
	return n, err
}
