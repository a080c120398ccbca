package pollio

import (
	"io"
	"os"
	"syscall"
	"unsafe"
)

func wrap(s Stream) io.ReadWriter {
	conn, err := s.SyscallConn()
	if err != nil {
		return s // It is closed, and will say so.
	}
	return rawStream{conn}
}

// rawStream makes the system calls itself, and leaves only the waiting to the poller.
type rawStream struct{ conn syscall.RawConn }

// Read implements [io.Reader].
func (s rawStream) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	t := transfer{trap: syscall.SYS_READ, buffer: p}
	err := s.conn.Read(t.try)
	switch {
	case err != nil:
		return 0, err
	case t.errno != 0:
		return 0, os.NewSyscallError("read", t.errno)
	case t.count == 0:
		return 0, io.EOF
	}
	return t.count, nil
}

// Write implements [io.Writer].
func (s rawStream) Write(p []byte) (int, error) {
	t := transfer{trap: syscall.SYS_WRITE, buffer: p}
	err := s.conn.Write(t.tryAll)
	if err == nil && t.errno != 0 {
		err = os.NewSyscallError("write", t.errno)
	}
	return t.count, err
}

// A transfer is one read or write, over as many system calls as it takes.
type transfer struct {
	trap   uintptr
	buffer []byte
	// count is how many bytes have been moved so far.
	count int
	errno syscall.Errno
}

// try makes one system call. It returns false if the descriptor is not ready.
func (t *transfer) try(fd uintptr) (done bool) {
	rest := t.buffer[t.count:]
	for {
		n, _, errno := syscall.RawSyscall(t.trap, fd, uintptr(unsafe.Pointer(&rest[0])), uintptr(len(rest)))
		switch errno {
		case syscall.EINTR:
			continue
		case syscall.EAGAIN:
			return false
		case 0:
			t.count += int(n)
		default:
			t.errno = errno
		}
		return true
	}
}

// tryAll repeats [transfer.try] until the whole buffer has been moved, or a call has failed.
func (t *transfer) tryAll(fd uintptr) (done bool) {
	for t.count < len(t.buffer) && t.errno == 0 {
		if !t.try(fd) {
			return false
		}
	}
	return true
}
