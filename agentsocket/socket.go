package agentsocket

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"

	"github.com/agentcoord/coord/proto/errcode"
)

// Listen listens on the first of paths that works, and accepts only connections
// from this user. The socket has mode 0600 in a folder of mode 0700. A socket
// that is there already is taken for stale, so the caller must hold the
// workspace's lock until it has closed the listener.
func Listen(paths ...string) (net.Listener, error) {
	var errs []error
	for _, path := range paths {
		ln, err := listenAt(path)
		if err == nil {
			return sameUserListener{ln}, nil
		}
		errs = append(errs, err)
	}
	return nil, fmt.Errorf("no place for a socket: %w", errors.Join(errs...))
}

func listenAt(path string) (*net.UnixListener, error) {
	if err := makePrivate(filepath.Dir(path)); err != nil {
		return nil, err
	}
	if err := syscall.Unlink(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("remove %s: %w", path, err)
	}
	ln, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o600); err != nil {
		_ = ln.Close()
		return nil, err
	}
	return ln, nil
}

// makePrivate makes dir a folder that only this user can enter. Under /tmp,
// someone else may have been there first.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || !info.IsDir() || int(stat.Uid) != os.Getuid() {
		return fmt.Errorf("%s is not a folder of this user", dir)
	}
	return os.Chmod(dir, 0o700)
}

// A sameUserListener drops the connections of other users.
type sameUserListener struct{ *net.UnixListener }

// Accept implements [net.Listener].
func (l sameUserListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.AcceptUnix()
		if err != nil {
			return nil, err
		}
		if err := checkPeer(conn, os.Getuid()); err == nil {
			return conn, nil
		}
		_ = conn.Close()
	}
}

// dial connects to the first of paths on which this user listens.
func dial(ctx context.Context, paths []string) (*net.UnixConn, error) {
	failure := ErrNotRunning
	for _, path := range paths {
		conn, err := new(net.Dialer).DialUnix(ctx, "unix", nil, &net.UnixAddr{Name: path, Net: "unix"})
		if errors.Is(err, syscall.EPERM) {
			failure = errcode.Unavailable.Errorf("may not connect to the daemon; in a sandbox, "+
				"allow its socket or use coord's MCP tools: %w", err)
		}
		if err != nil {
			continue
		}
		if err := checkPeer(conn, os.Getuid()); err == nil {
			return conn, nil
		}
		_ = conn.Close()
	}
	return nil, failure
}

// checkPeer asks the kernel whether the other end of conn belongs to uid.
func checkPeer(conn *net.UnixConn, uid int) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}

	var peer uint32
	var peerErr error
	if err := raw.Control(func(fd uintptr) { peer, peerErr = peerUID(int(fd)) }); err != nil {
		return err
	}
	if peerErr != nil {
		return peerErr
	}
	if int(peer) != uid {
		return fmt.Errorf("the other end belongs to user %d", peer)
	}
	return nil
}
