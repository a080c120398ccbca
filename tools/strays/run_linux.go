package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const pollInterval = 20 * time.Millisecond

// run returns the command's exit status, and an error that names what it left behind.
func run(argv []string, grace time.Duration) (status int, _ error) {
	if err := adoptOrphans(); err != nil {
		return 0, err
	}
	status, err := runCommand(argv)
	if err != nil {
		return 0, err
	}

	deadline := time.Now().Add(grace)
	var strays []string
	for hasChildren() {
		// The children of what is killed pass to this process, and go in the next round.
		if time.Now().After(deadline) {
			strays = append(strays, killChildren()...)
		}
		time.Sleep(pollInterval)
	}
	if len(strays) > 0 {
		return status, fmt.Errorf("%q left these processes behind, which are now killed:\n%s",
			strings.Join(argv, " "), strings.Join(strays, "\n"))
	}
	return status, nil
}

// adoptOrphans makes this process the parent of each descendant that loses its own.
func adoptOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("become a subreaper: %w", err)
	}
	// coord knows an orphan by the name of the process that has adopted it.
	return os.WriteFile("/proc/self/comm", []byte("init"), 0)
}

// runCommand returns the command's exit status. Meanwhile it collects the orphans that end.
func runCommand(argv []string) (status int, _ error) {
	program, err := exec.LookPath(argv[0])
	if err != nil {
		return 0, err
	}
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP)
	command, err := os.StartProcess(program, argv, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}})
	if err != nil {
		return 0, err
	}
	go forward(signals, command)

	for {
		var end unix.WaitStatus
		pid, err := unix.Wait4(-1, &end, 0, nil)
		switch {
		case err != nil && !errors.Is(err, unix.EINTR):
			return 0, err
		case pid == command.Pid && end.Signaled():
			return 128 + int(end.Signal()), nil // A shell reports it so.
		case pid == command.Pid:
			return end.ExitStatus(), nil
		}
	}
}

// forward passes signals on to the command, less those that a terminal sends it anyway.
func forward(signals <-chan os.Signal, command *os.Process) {
	for s := range signals {
		if s == unix.SIGTERM || s == unix.SIGHUP {
			_ = command.Signal(s) // It may have ended.
		}
	}
}

// hasChildren collects the children that have ended, and reports whether any is left.
func hasChildren() bool {
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG, nil)
		if pid <= 0 {
			return !errors.Is(err, unix.ECHILD)
		}
	}
}

// killChildren kills and describes each child. No other process can be hit, since a child
// keeps its id until it is collected.
func killChildren() (killed []string) {
	folders, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	for _, folder := range folders {
		status, _ := os.ReadFile(filepath.Join(folder, "status")) // The process may have ended.
		if !strings.Contains(string(status), fmt.Sprintf("\nPPid:\t%d\n", os.Getpid())) {
			continue
		}
		pid, err := strconv.Atoi(filepath.Base(folder))
		if err != nil {
			continue
		}
		killed = append(killed, describe(folder))
		if unix.Kill(pid, unix.SIGKILL) == nil {
			_, _ = unix.Wait4(pid, nil, 0, nil) // If this fails, hasChildren collects it.
		}
	}
	return killed
}

// describe gives the id, the command line and the working folder of the process with this
// folder in /proc. The working folder often tells which test started it.
func describe(folder string) string {
	arguments, _ := os.ReadFile(filepath.Join(folder, "cmdline"))
	dir, _ := os.Readlink(filepath.Join(folder, "cwd"))
	line := strings.TrimSpace(strings.ReplaceAll(string(arguments), "\x00", " "))
	return fmt.Sprintf("  %s %.300q in %s", filepath.Base(folder), line, dir)
}
