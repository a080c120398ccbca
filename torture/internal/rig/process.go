package rig

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// A Kind is a kind of process.
type Kind string

// The kinds.
const (
	Daemon   Kind = "daemon"
	Bridge   Kind = "bridge"
	Server   Kind = "shared server"
	Replica  Kind = "replica"
	Postgres Kind = "PostgreSQL"
)

// Find returns the ids of the rig's processes of one kind. It sees no others.
func (r *Rig) Find(kind Kind) (pids []int) {
	coord := filepath.Join(r.opts.Bin, "coord")
	prefix := map[Kind]string{
		Daemon:   coord + "\x00daemon\x00run\x00",
		Bridge:   coord + "\x00mcp\x00",
		Replica:  coord + "\x00hub\x00serve\x00",
		Server:   filepath.Join(r.opts.Bin, "mockserver"),
		Postgres: "postgres: ",
	}[kind]
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is sound
	for _, path := range paths {
		if argv, err := os.ReadFile(path); err == nil && strings.HasPrefix(string(argv), prefix) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path))) // it matched the pattern
			pids = append(pids, pid)
		}
	}
	return pids
}
