package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// Isolated returns a command with its own processes, mounts and network. So it
// can signal and dial nothing but what it starts, and all of that ends with it.
func Isolated(ctx context.Context, argv ...string) (*exec.Cmd, error) {
	// The shell is process 1, which has to reap the daemons whose bridges were killed.
	// It first starts the person's shell, which reads what argv writes to [keyboardFD].
	const script = `sh <&3 >/dev/null 2>&1 3<&- 4>&- & "$@" 3<&-; exit $?`
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, "sh"}, argv...)...)
	typed, keyboard, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	cmd.ExtraFiles = []*os.File{typed, keyboard}

	isRoot := os.Geteuid() == 0
	idCount := 1
	if isRoot {
		idCount = 1 << 16 // PostgreSQL will not run as root, so it needs another account's ids.
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:                 unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET,
		UidMappings:                []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: idCount}},
		GidMappings:                []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: idCount}},
		GidMappingsEnableSetgroups: isRoot,
		AmbientCaps:                []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN},
		Setpgid:                    true,
	}
	return cmd, nil
}

// setUpNamespaces gives the namespaces of [Isolated] their /proc and their loopback
// interface. It refuses to run outside them.
func setUpNamespaces() error {
	// In a new PID namespace the parent is the shell, and few ids have been used.
	if os.Getppid() != 1 || os.Getpid() > 16 {
		return errors.New("this process has no namespaces of its own")
	}
	syscall.CloseOnExec(keyboardFD)
	if err := mountProc(); err != nil {
		return fmt.Errorf("mount /proc: %w; %s", err, Needs)
	}
	return enableLoopback()
}

// mountProc mounts a /proc that shows only this namespace's processes. It first
// makes all mounts private, so that no change reaches the host.
func mountProc() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	return unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
}

func enableLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)

	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
}

// mountTmpfs mounts a file system in memory on dir.
func mountTmpfs(dir string, size uint64) error {
	err := unix.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", size))
	return os.NewSyscallError("mount", err)
}

// resizeTmpfs changes the size of the tmpfs that is mounted on dir.
func resizeTmpfs(dir string, size uint64) error {
	err := unix.Mount("tmpfs", dir, "tmpfs", unix.MS_REMOUNT, fmt.Sprint("size=", size))
	return os.NewSyscallError("mount", err)
}
