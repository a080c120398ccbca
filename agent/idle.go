package agent

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/agentcoord/coord/proto/errcode"
)

const defaultIdleTimeout = 30 * time.Minute

func idleTimeout() (time.Duration, error) {
	setting := os.Getenv("COORD_IDLE_TIMEOUT")
	if setting == "" {
		return defaultIdleTimeout, nil
	}
	limit, err := time.ParseDuration(setting)
	if err != nil || limit < 0 {
		return 0, errcode.Invalid.Errorf("COORD_IDLE_TIMEOUT is %q; give a duration such as 30m, or 0 for never", setting)
	}
	return limit, nil
}

// holds counts the reasons for the daemon to stay. The zero value has none.
type holds struct {
	mu       sync.Mutex
	open     int
	released time.Time
}

// Hold keeps the daemon from leaving for idleness until release is called. Each
// client's connection is one, however silent.
func (h *holds) Hold() (release func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.open++
	return sync.OnceFunc(func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.open--
		h.released = time.Now()
	})
}

// idleFor returns how long there has been no hold.
func (h *holds) idleFor() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.open > 0 {
		return 0
	}
	return time.Since(h.released)
}

// count returns ln with a hold on each connection.
func (h *holds) count(ln net.Listener) net.Listener { return heldListener{Listener: ln, holds: h} }

type heldListener struct {
	net.Listener
	holds *holds
}

func (l heldListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return heldConn{Conn: conn, release: l.holds.Hold()}, nil
}

type heldConn struct {
	net.Conn
	release func()
}

func (c heldConn) Close() error {
	c.release()
	return c.Conn.Close()
}

// leaveWhenIdle sleeps until the earliest time at which the limit can be reached.
func (d *daemon) leaveWhenIdle(ctx context.Context, limit time.Duration) error {
	for left := limit; left > 0; {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(left):
		}
		if left = limit - d.idle.idleFor(); left <= 0 {
			d.leave(fmt.Errorf("idle for %s", limit))
		}
	}
	return nil
}
