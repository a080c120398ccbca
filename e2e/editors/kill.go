//go:build e2e && linux

package editors

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// KillEditor ends with SIGKILL the editor of a fleet agent. Like [World.KillDaemon] it runs no
// command of coord's, and a step of the model may call it.
func (w *World) KillEditor(agent, editor string) {
	w.t.Helper()
	w.kill("the editor of "+agent, func(args, environ []string) bool {
		return args[0] == filepath.Join(w.Bin, editor) && slices.Contains(environ, "COORD_AGENT="+agent)
	})
}

// KillDaemon ends the daemon with SIGKILL.
func (w *World) KillDaemon() {
	w.t.Helper()
	w.kill("the daemon", func(args, _ []string) bool {
		return strings.Contains(strings.Join(args, " "), " daemon run")
	})
}

// kill ends the first process that matches. The test's namespace shows only its own processes.
func (w *World) kill(what string, matches func(args, environ []string) bool) {
	w.t.Helper()
	folders, _ := filepath.Glob("/proc/[0-9]*") // The pattern is valid.
	var pids []int
	for _, folder := range folders {
		if matches(readList(folder, "cmdline"), readList(folder, "environ")) {
			pid, _ := strconv.Atoi(filepath.Base(folder)) // Such a folder is named by a number.
			pids = append(pids, pid)
		}
	}
	if len(pids) == 0 {
		w.t.Errorf("%s is not running", what)
		return
	}
	if err := unix.Kill(slices.Min(pids), unix.SIGKILL); err != nil {
		w.t.Errorf("kill %s: %v", what, err)
	}
}

// readList returns the words in a file of a process. One that has ended has one empty word.
func readList(folder, name string) []string {
	data, _ := os.ReadFile(filepath.Join(folder, name))
	return strings.Split(string(data), "\x00")
}
