package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"time"
)

// leaveWhenUnreachable ends a daemon whose socket or state was deleted, by a
// cleaner of /tmp or by hand: no new client could find it. It looks often enough
// that one which tries meanwhile gets a new daemon before it gives up.
func (d *daemon) leaveWhenUnreachable(ctx context.Context) error {
	const every = 4 * time.Second
	socket, err := os.Stat(d.socket)
	if err != nil {
		return err
	}
	state, err := os.Stat(d.ws.Dir())
	if err != nil {
		return err
	}
	for ticks := time.Tick(every); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		if !stillThere(d.socket, socket) || !stillThere(d.ws.Dir(), state) {
			d.leave(errors.New("its socket or state folder was deleted"))
			return nil
		}
	}
}

func stillThere(path string, was fs.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(was, now)
}
