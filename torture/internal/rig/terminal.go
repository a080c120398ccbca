package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/agentcoord/coord/internal/testenv"
)

// keyboardFD is the descriptor by which a process of [Isolated] types into the person's shell.
const keyboardFD = 4

// A Job is a command in the person's shell. To coord, the process that starts the bridges
// is the agents' editor, and may not do what only the person can. So the person has a
// shell beside that process, which tells of its jobs in files.
type Job struct{ dir string }

// Type starts a command of coord in the person's shell, on a machine.
func (r *Rig) Type(m *testenv.Machine, args ...string) (*Job, error) {
	dir, err := os.MkdirTemp(r.opts.Dir, "job")
	if err != nil {
		return nil, err
	}
	command := shellWords(append([]string{"env", "-i"}, m.Env...)...) + " " + shellWords(m.Bin) + " " + shellWords(args...)
	line := fmt.Sprintf("(cd %s; %s >%[3]s/out 2>%[3]s/err & echo $! >%[3]s/pid; wait $!; echo $? >%[3]s/status) &\n",
		shellWords(m.Dir), command, shellWords(dir))
	_, err = syscall.Write(keyboardFD, []byte(line))
	return &Job{dir: dir}, err
}

// shellWords quotes words for a shell.
func shellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}

// PID returns the id of the job's process, once it has started.
func (j *Job) PID() (pid int, started bool) { return j.readNumber("pid") }

// Status returns the job's exit status, once it has ended. That is above 128 if it was killed.
func (j *Job) Status() (status int, ended bool) { return j.readNumber("status") }

func (j *Job) readNumber(name string) (int, bool) {
	text, _ := os.ReadFile(filepath.Join(j.dir, name)) // It may not be written yet.
	n, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return n, err == nil
}

// Stderr returns what the job has printed there.
func (j *Job) Stderr() string {
	text, _ := os.ReadFile(filepath.Join(j.dir, "err")) // A job that was killed at once has no such file.
	return string(text)
}

// SaveStdout moves what the job has printed there to a file in the rig's folder.
func (j *Job) SaveStdout(path string) error { return os.Rename(filepath.Join(j.dir, "out"), path) }
