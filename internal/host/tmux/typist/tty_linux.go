package typist

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	ioctlGetMode    = unix.TCGETS
	ioctlCountInput = unix.TIOCINQ
	// maxLine is a little less than the longest line that the kernel gathers.
	maxLine = 4000
)

// discardInput drops the input of a terminal that no program has read.
func discardInput(fd int) error { return unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH) }

// foregroundArgs returns the arguments of the process that leads the foreground
// of pid's terminal, or nil.
func foregroundArgs(pid int) []string {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))

	// The name can hold anything. After it come state, ppid, pgrp, session, tty and tpgid.
	const tpgid = 5
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	fields := strings.Fields(string(afterName))
	if len(fields) <= tpgid {
		return nil
	}
	args, _ := os.ReadFile("/proc/" + fields[tpgid] + "/cmdline")
	return strings.Split(string(args), "\x00")
}
