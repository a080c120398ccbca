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
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", `"$@"; exit $?`, "sh"}, argv...)...)
	ids, root := 1, os.Geteuid() == 0
	if root {
		ids = 1 << 16 // PostgreSQL will not run as root
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:                 unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWNET,
		UidMappings:                []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: ids}},
		GidMappings:                []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: ids}},
		GidMappingsEnableSetgroups: root,
		AmbientCaps:                []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN},
		Setpgid:                    true,
	}
	return cmd, nil
}

// furnish gives the namespaces of [Isolated] their /proc and their loopback.
func furnish() error {
	if os.Getppid() != 1 || os.Getpid() > 16 {
		return errors.New("this process has no namespaces of its own")
	}
	err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, "")
	if err == nil {
		err = unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
	}
	if err != nil {
		return fmt.Errorf("mount /proc: %w; %s", err, Needs)
	}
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

// mountMemory mounts a tmpfs on dir, or changes the size of the one that is there.
func mountMemory(dir string, size uint64, again bool) error {
	var flags uintptr
	if again {
		flags = unix.MS_REMOUNT
	}
	return os.NewSyscallError("mount", unix.Mount("tmpfs", dir, "tmpfs", flags, fmt.Sprint("size=", size)))
}
