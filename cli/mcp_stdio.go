package cli

import (
	"io"
	"io/fs"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agentcoord/coord/internal/host/pollio"
)

// singleThreadedStdio returns stdin and stdout for a bridge, and limits the process to
// one thread. A bridge only passes calls along. With more threads, each hand-over between
// goroutines wakes another thread, which takes longer than the work.
//
// A lone thread must never block, so both streams have to be pipes or sockets, which Go's
// poller can wait for. If they are not, the process gets its usual threads. The caller
// must call restore, which puts the streams back in their former mode.
func singleThreadedStdio() (in io.Reader, out io.Writer, restore func()) {
	if !isPollable(os.Stdin) || !isPollable(os.Stdout) {
		runtime.SetDefaultGOMAXPROCS() // Package early has limited the process to one thread.
		return os.Stdin, os.Stdout, func() {}
	}

	runtime.GOMAXPROCS(1)
	in, restoreIn := setNonblocking(syscall.Stdin, os.Stdin)
	out, restoreOut := setNonblocking(syscall.Stdout, os.Stdout)

	return in, out, func() {
		// The order is the reverse of the above, because both can be the same socket.
		restoreOut()
		restoreIn()
	}
}

// isPollable reports whether f is a pipe or a socket.
func isPollable(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

// setNonblocking returns f, whose descriptor is fd, as a stream that Go's poller waits for.
// The O_NONBLOCK flag that this takes is shared with the process that started this one,
// so it has to be restored. If it cannot be set, f is returned as it is, and is only slower.
func setNonblocking(fd int, f *os.File) (_ io.ReadWriter, restore func()) {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil {
		return f, func() {}
	}
	if err := unix.SetNonblock(fd, true); err != nil {
		return f, func() {}
	}

	restore = func() { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags) }
	return pollio.Wrap(os.NewFile(uintptr(fd), f.Name())), restore
}

// shrinkHeapSoon makes the process keep less garbage, once the editor has had time to list the
// tools. There is a bridge for each editor, and nearly all that it holds comes from its start.
// A user's own GOGC stands.
func shrinkHeapSoon() {
	const (
		delay     = 100 * time.Millisecond
		gcPercent = 30
	)
	if os.Getenv("GOGC") != "" {
		return
	}
	time.AfterFunc(delay, func() {
		debug.SetGCPercent(gcPercent)
		debug.FreeOSMemory()
	})
}
