package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/agentcoord/coord/internal/testenv"
)

// A Kind is a kind of process.
type Kind string

// These are the kinds of process that a fault can hit.
const (
	Daemon   Kind = "daemon"
	Bridge   Kind = "bridge"
	Server   Kind = "shared server"
	Replica  Kind = "replica"
	Postgres Kind = "PostgreSQL"
)

// Find returns the ids of the processes of one kind that faults can hit, which are all
// but those of [Rig.Elsewhere].
func (r *Rig) Find(kind Kind) []int {
	pids := r.findAll(kind)
	if r.Elsewhere == nil {
		return pids
	}
	return slices.DeleteFunc(pids, func(pid int) bool { return runsOn(r.Elsewhere, pid) })
}

// FindOn returns the ids of one machine's processes of one kind.
func (r *Rig) FindOn(m *testenv.Machine, kind Kind) []int {
	return slices.DeleteFunc(r.findAll(kind), func(pid int) bool { return !runsOn(m, pid) })
}

// runsOn tells by its HOME whether a process is one of a machine's.
func runsOn(m *testenv.Machine, pid int) bool {
	environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid)) // It may have ended.
	return slices.Contains(strings.Split(string(environ), "\x00"), "HOME="+m.Home)
}

// findAll tells the processes of one kind by their command lines. The rig's /proc shows only its own.
func (r *Rig) findAll(kind Kind) (pids []int) {
	coord := filepath.Join(r.opts.Bin, "coord")
	prefix := map[Kind]string{
		Daemon:   coord + "\x00daemon\x00run\x00",
		Bridge:   coord + "\x00mcp\x00",
		Replica:  coord + "\x00hub\x00serve\x00",
		Server:   filepath.Join(r.opts.Bin, "mockserver"),
		Postgres: "postgres: ",
	}[kind]

	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline") // Only a malformed pattern fails.
	for _, path := range paths {
		if argv, err := os.ReadFile(path); err == nil && strings.HasPrefix(string(argv), prefix) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path))) // Such a folder's name is a number.
			pids = append(pids, pid)
		}
	}
	return pids
}
