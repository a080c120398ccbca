package check

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// Checks take their ports from this range, which agents' ports lie outside of.
const (
	firstPort     = 19000
	lastPort      = 19999
	portsPerCheck = 10
)

// A portBlock is ten ports that no other check on this machine has.
type portBlock struct {
	first int
	// lock is a locked file. The system unlocks it if the daemon dies, which also ends the check.
	lock *os.File
}

func reservePorts(home string) (portBlock, error) {
	dir := filepath.Join(home, "check-ports")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return portBlock{}, err
	}

	for first := firstPort; first < lastPort; first += portsPerCheck {
		lock, err := os.OpenFile(filepath.Join(dir, strconv.Itoa(first)), os.O_RDWR|os.O_CREATE, 0o600)
		if err != nil {
			return portBlock{}, err
		}
		err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return portBlock{first: first, lock: lock}, nil
		}
		_ = lock.Close()
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return portBlock{}, fmt.Errorf("lock %s: %w", lock.Name(), err)
		}
	}
	return portBlock{}, fmt.Errorf("other checks have all from %d to %d; try again later", firstPort, lastPort)
}

func (b portBlock) release() { _ = b.lock.Close() }
