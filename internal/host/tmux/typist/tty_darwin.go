package typist

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	ioctlGetMode    = unix.TIOCGETA
	ioctlCountInput = 0x4004667f // FIONREAD
	// maxLine is a little less than the longest line that the kernel gathers.
	maxLine = 1000
)

// discardInput drops the input of a terminal that no program has read.
func discardInput(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, unix.TCIFLUSH) }

// foregroundArgs returns the arguments of the process that leads the foreground
// of pid's terminal, or nil.
func foregroundArgs(pid int) []string {
	proc, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return nil
	}
	// This holds the number of arguments, the program's path, padding, the arguments and the environment.
	raw, err := unix.SysctlRaw("kern.procargs2", int(proc.Eproc.Tpgid))
	if err != nil || len(raw) < 4 {
		return nil
	}
	_, rest, _ := strings.Cut(string(raw[4:]), "\x00")
	args := strings.Split(strings.TrimLeft(rest, "\x00"), "\x00")
	return args[:min(len(args), int(binary.NativeEndian.Uint32(raw)))]
}
