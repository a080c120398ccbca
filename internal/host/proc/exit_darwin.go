package proc

import (
	"context"
	"errors"
	"os"

	"golang.org/x/sys/unix"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// awaitExitEvent returns nil once p or ctx has ended. It waits on a kqueue, for the exit
// and for the closing of a pipe that stands for ctx.
func awaitExitEvent(ctx context.Context, p *coordv1.Process) error {
	queue, err := unix.Kqueue()
	if err != nil {
		return err
	}
	defer unix.Close(queue)

	canceled, cancel, err := os.Pipe()
	if err != nil {
		return err
	}
	defer canceled.Close()
	defer cancel.Close()
	stop := context.AfterFunc(ctx, func() { _ = cancel.Close() }) // It may be closed by then.
	defer stop()

	events := []unix.Kevent_t{
		{Ident: uint64(p.GetPid()), Filter: unix.EVFILT_PROC, Flags: unix.EV_ADD, Fflags: unix.NOTE_EXIT},
		{Ident: uint64(canceled.Fd()), Filter: unix.EVFILT_READ, Flags: unix.EV_ADD},
	}
	if _, err := unix.Kevent(queue, events, nil, nil); err != nil {
		return err
	}
	if !Alive(p) {
		return nil // The id is now another process's.
	}
	for {
		if _, err := unix.Kevent(queue, nil, events, nil); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
