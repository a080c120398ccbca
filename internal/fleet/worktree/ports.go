package worktree

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

const (
	// PortsPerWorktree is how many ports in a row a worktree gets.
	PortsPerWorktree = 10
	// The ports end below those that Linux and macOS hand out by themselves.
	firstPort  = 20000
	portBlocks = 1000
)

// Ports hands out ports to the worktrees of all workspaces that share a state folder.
//
// Each block of ports that is taken is a link in Dir, from its first port to its worktree. A
// block whose worktree is gone is free, so a crash leaves nothing to clean up.
type Ports struct {
	Dir string
}

// PortsIn returns the ports of a state folder.
func PortsIn(home string) Ports { return Ports{Dir: filepath.Join(home, "ports")} }

// Reserve returns the first port of the block that a worktree has, and gives it one if it has none.
// The worktree must exist.
func (p Ports) Reserve(ctx context.Context, worktree string) (int, error) {
	unlock, err := p.lock()
	if err != nil {
		return 0, err
	}
	defer unlock()
	if port := p.find(worktree); port != 0 {
		return port, nil
	}

	// With a start that depends on the path, users who cannot see each other's links seldom meet.
	start := int(crc32.ChecksumIEEE([]byte(worktree)) % portBlocks)
	for i := range portBlocks {
		port := firstPort + (start+i)%portBlocks*PortsPerWorktree
		owner, _ := os.Readlink(p.link(port))
		if exists(owner) || anyInUse(ctx, port) {
			continue
		}
		if err := os.RemoveAll(p.link(port)); err != nil {
			return 0, err
		}
		if err := os.Symlink(worktree, p.link(port)); err != nil {
			return 0, err
		}
		return port, nil
	}
	return 0, fmt.Errorf("all ports from %d to %d are taken", firstPort, firstPort+portBlocks*PortsPerWorktree-1)
}

// Release frees the block of a worktree, if it has one.
func (p Ports) Release(worktree string) error {
	unlock, err := p.lock()
	if err != nil {
		return err
	}
	defer unlock()
	if port := p.find(worktree); port != 0 {
		return os.Remove(p.link(port))
	}
	return nil
}

func (p Ports) link(port int) string { return filepath.Join(p.Dir, strconv.Itoa(port)) }

// find returns 0 for a worktree that has no block.
func (p Ports) find(worktree string) int {
	entries, _ := os.ReadDir(p.Dir) // On failure, no link can be made either.
	for _, e := range entries {
		if owner, err := os.Readlink(filepath.Join(p.Dir, e.Name())); err == nil && owner == worktree {
			port, _ := strconv.Atoi(e.Name())
			return port
		}
	}
	return 0
}

// lock keeps out other calls, those of other workspaces' daemons too.
func (p Ports) lock() (unlock func(), _ error) {
	if err := os.MkdirAll(p.Dir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.Open(p.Dir)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return func() { _ = dir.Close() }, nil
}

// anyInUse reports whether a program listens on a port of the block that starts at first.
func anyInUse(ctx context.Context, first int) bool {
	for port := first; port < first+PortsPerWorktree; port++ {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+strconv.Itoa(port))
		if errors.Is(err, syscall.EADDRINUSE) {
			return true
		}
		if err == nil {
			_ = listener.Close() // It has accepted nothing.
		}
	}
	return false
}
