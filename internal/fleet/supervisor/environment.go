package supervisor

// A supervisor writes its command's environment to whoever connects to the socket in its folder.
// Only its own user can enter that folder.

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	socketName = "env.sock"
	// maxSocketPath is how many bytes a socket address holds on macOS. Linux allows four more.
	maxSocketPath = 103
)

// Environment asks the supervisor in dir for the environment of its command. It fails with
// Refused if that supervisor has ended, does not answer, or is of a release that cannot.
func Environment(ctx context.Context, dir string) (proc.Env, error) {
	env, err := receiveEnvironment(ctx, dir)
	switch {
	case err == nil:
		return env, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, syscall.ECONNREFUSED), !ReadState(dir).Live():
		return nil, errNoEnvironment("has ended")
	case errors.Is(err, fs.ErrNotExist):
		return nil, errNoEnvironment("has no socket, as when an older coord started it")
	}
	return nil, errNoEnvironment(fmt.Sprintf("does not answer (%v)", err))
}

func errNoEnvironment(cause string) error {
	return errcode.Refused.Errorf("the environment that the agent was created with is lost, since its supervisor %s; "+
		"`coord fleet restart` gives a stopped agent yours", cause)
}

func receiveEnvironment(ctx context.Context, dir string) (proc.Env, error) {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	path, removeLink, err := socketPath(dir)
	if err != nil {
		return nil, err
	}
	defer removeLink()

	conn, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })
	defer stop()

	var env proc.Env
	err = gob.NewDecoder(conn).Decode(&env)
	return env, err
}

// serveEnvironment answers [Environment] until stop is called.
func serveEnvironment(dir string, env proc.Env) (stop func(), _ error) {
	path, removeLink, err := socketPath(dir)
	if err != nil {
		return nil, err
	}
	defer removeLink()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // The path may lead through a link that is gone by then.

	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_ = conn.SetDeadline(time.Now().Add(waitTimeout))
			_ = gob.NewEncoder(conn).Encode(env) // Whoever asked may have gone.
			_ = conn.Close()
		}
	}()
	return func() {
		_ = listener.Close()
		_ = os.Remove(filepath.Join(dir, socketName))
	}, nil
}

// socketPath returns a path of the socket in dir that fits in an address. If the real one is too
// long, it leads through a link in a private folder, which lasts until removeLink is called.
func socketPath(dir string) (path string, removeLink func(), _ error) {
	path = filepath.Join(dir, socketName)
	if len(path) <= maxSocketPath {
		return path, func() {}, nil
	}

	short, err := os.MkdirTemp("/tmp", "coord-link") // TMPDIR can be too long itself.
	if err != nil {
		return "", nil, err
	}
	removeLink = func() { _ = os.RemoveAll(short) }
	link := filepath.Join(short, "dir")
	if err := os.Symlink(dir, link); err != nil {
		removeLink()
		return "", nil, err
	}
	return filepath.Join(link, socketName), removeLink, nil
}
