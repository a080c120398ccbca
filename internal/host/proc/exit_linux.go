package proc

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// awaitExitEvent returns nil once p has ended. It waits on a descriptor of the process, which
// becomes readable at that moment.
func awaitExitEvent(ctx context.Context, p *coordv1.Process) error {
	fd, err := unix.PidfdOpen(int(p.GetPid()), unix.PIDFD_NONBLOCK)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), "pidfd")
	defer file.Close()

	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = file.SetReadDeadline(time.Now()) }) // The file may be closed by then.
	defer stop()

	// The first look comes before any wait, so it also shows if the id is now another process's.
	return conn.Read(func(uintptr) bool { return !Alive(p) })
}
