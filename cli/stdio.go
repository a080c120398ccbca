package cli

import (
	"io/fs"
	"os"
	"runtime"
	"syscall"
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
	setNonblock(true)
	runtime.GOMAXPROCS(1)
	// The flag is shared with whoever started us and uses the streams next.
	return reopen(syscall.Stdin, os.Stdin), reopen(syscall.Stdout, os.Stdout), func() { setNonblock(false) }
}

func pollable(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && info.Mode()&(fs.ModeNamedPipe|fs.ModeSocket) != 0
}

func setNonblock(on bool) {
	// A stream that stays blocking is only slower.
	_, _ = syscall.SetNonblock(syscall.Stdin, on), syscall.SetNonblock(syscall.Stdout, on)
}

// reopen returns f, whose descriptor is fd, as a file that Go's poller waits for.
func reopen(fd int, f *os.File) *os.File { return os.NewFile(uintptr(fd), f.Name()) } //nolint:gosec // 0 or 1
