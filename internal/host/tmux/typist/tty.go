package typist

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// terminal is the state of a pane's terminal device.
type terminal struct {
	readsLines     bool // the kernel gathers input into lines, of at most maxLine bytes
	hasUnreadInput bool // input waits that the program has not taken
}

func openTerminal(path string) (fd int, _ error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, fmt.Errorf("open the pane's terminal %s: %w", path, err)
	}
	return fd, nil
}

func readTerminal(path string) (terminal, error) {
	fd, err := openTerminal(path)
	if err != nil {
		return terminal{}, err
	}
	defer func() { _ = unix.Close(fd) }()

	mode, err := unix.IoctlGetTermios(fd, ioctlGetMode)
	if err != nil {
		return terminal{}, fmt.Errorf("read the mode of %s: %w", path, err)
	}
	waiting, err := unix.IoctlGetInt(fd, ioctlCountInput)
	if err != nil {
		return terminal{}, fmt.Errorf("count the input of %s: %w", path, err)
	}
	return terminal{readsLines: mode.Lflag&unix.ICANON != 0, hasUnreadInput: waiting != 0}, nil
}
