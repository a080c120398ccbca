package cli

import (
	"io/fs"
	"os"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// oneThread returns stdin and stdout for a process that only passes calls along,
// and has it run on one thread until restore is called. With more, each hand-over
// between goroutines wakes another thread, which takes longer than the work. One
// thread must never block, so this needs both streams to be pipes or sockets.
func oneThread() (in, out *os.File, restore func()) {
	if !pollable(os.Stdin) || !pollable(os.Stdout) {
		runtime.SetDefaultGOMAXPROCS() // see package early
		return os.Stdin, os.Stdout, func() {}
	}
	in, restoreIn := polled(syscall.Stdin, os.Stdin)
	out, restoreOut := polled(syscall.Stdout, os.Stdout)
	runtime.GOMAXPROCS(1)
	return in, out, func() { restoreOut(); restoreIn() } // in reverse, as both can be one socket
}

func pollable(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

// polled returns f, whose descriptor is fd, as a file that Go's poller waits for.
// That takes a flag which is shared with whoever started us, and has to be restored.
func polled(fd int, f *os.File) (_ *os.File, restore func()) {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err != nil || unix.SetNonblock(fd, true) != nil {
		return f, func() {} // which is only slower
	}
	return os.NewFile(uintptr(fd), f.Name()), func() { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags) }
}
