package night

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// A process is one in the run's own namespace, whose /proc shows no others.
type process struct {
	pid int
	// program is the last element of its first argument, and args are the others, parted by spaces.
	program string
	args    string
}

// A kind is a set of processes, with its name in the report.
type kind struct {
	name    string
	matches func(n *Night, p process) bool
}

// runs returns the test for a program that has a text among its arguments.
func runs(program, text string) func(*Night, process) bool {
	return func(_ *Night, p process) bool { return p.program == program && strings.Contains(p.args, text) }
}

// These are the kinds of process that a fault can hit, or wait for.
var (
	daemon = kind{"the daemon", func(n *Night, p process) bool {
		return strings.HasPrefix(p.args, "daemon run ") && strings.HasSuffix(p.args, n.Machine.Dir)
	}}
	tmuxServer = kind{"the tmux server", func(_ *Night, p process) bool {
		name, _ := os.ReadFile(p.file("comm")) // The process may have ended.
		return string(name) == "tmux: server\n"
	}}
	supervisor = kind{"a supervisor", runs("coord", "fleet supervise ")}
	replica    = kind{"a replica", runs("coord", "hub serve ")}
	editor     = kind{"an editor", runs("editor", "")}
	check      = kind{"a check", runs("sh", checkLine)}
	anyGit     = kind{"git", runs("git", "")}
	// completion lasts from the saving of a task's work to the end of its check.
	completion = kind{"a completion", runs("coord", "task done ")}
	// movingGit holds the target's lock, and checkoutGit changes the person's files meanwhile.
	movingGit   = kind{"the git that moves the target", runs("git", "coord: land ")}
	checkoutGit = kind{"the git that changes the person's files", runs("git", "read-tree -m -u")}
	// worktreeGit brings an agent's worktree to where its next task starts.
	worktreeGit = kind{"a git that moves a worktree", runs("git", " checkout ")}
)

func (p process) file(name string) string { return filepath.Join("/proc", strconv.Itoa(p.pid), name) }

// find returns the processes of a kind.
func (n *Night) find(k kind) []process {
	return slices.DeleteFunc(listProcesses(), func(p process) bool { return !k.matches(n, p) })
}

func listProcesses() (all []process) {
	entries, _ := os.ReadDir("/proc") // The rig has mounted it.
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		p := process{pid: pid}
		text, _ := os.ReadFile(p.file("cmdline")) // It is empty once the process has ended.
		program, args, _ := strings.Cut(strings.TrimSuffix(string(text), "\x00"), "\x00")
		if program != "" {
			p.program = filepath.Base(program)
			p.args = strings.ReplaceAll(args, "\x00", " ")
			all = append(all, p)
		}
	}
	return all
}

// isPersons reports whether a process belongs to a script of the person's, which no fault hits.
func (p process) isPersons() bool {
	environ, _ := os.ReadFile(p.file("environ")) // The process may have ended.
	return strings.Contains(string(environ), personMark)
}
