//go:build e2e && linux

package sync

// This file runs commands under strace, and reads what that has seen.

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/testenv"
)

// tracedCalls are those that move bytes, make names, and sync. A "?" marks one that arm64 lacks.
const tracedCalls = "read,write,writev,pwrite64,pwritev,pwritev2,fsync,fdatasync," +
	"openat,?mkdir,mkdirat,?rename,?renameat,renameat2,?link,linkat,?unlink,unlinkat"

// A shell runs under strace, and so does all that it starts, such as a daemon and its gits.
type shell struct {
	t     *testing.T
	pipe  *testenv.Pipe
	trace string
	lines int // how many command lines it has run
}

// startShell takes the command line that stops all that the shell will start. It runs when the shell ends.
func startShell(t *testing.T, e *testenv.Env, stop string) *shell {
	s := &shell{t: t, trace: filepath.Join(t.TempDir(), "trace")}
	strace := e.Program("strace", "--follow-forks", "--seccomp-bpf", "--quiet=all", "--signal=none",
		"--decode-fds=path", "--strings-in-hex=non-ascii", "--string-limit=4000000",
		"--trace="+tracedCalls, "--output="+s.trace, "sh")
	strace.Stderr = t.Output()
	// To kill strace would make each traced call of its processes fail.
	strace.Cancel = func() error { return s.pipe.In.Close() }
	strace.WaitDelay = testenv.Timeout
	s.pipe = must(testenv.StartPipe(strace))
	t.Cleanup(func() { _ = strace.Wait() }) // If the test has got as far as finish, that has waited.
	s.run("stop() { %s; }; trap stop EXIT", stop)
	return s
}

// run runs a command line, which must succeed. It returns the output, and a text that the shell
// has written once the line had ended.
func (s *shell) run(format string, args ...any) (output, end string) {
	s.t.Helper()
	s.lines++
	line := fmt.Sprintf(format, args...)
	must(fmt.Fprintf(s.pipe.In, "{ %s\n} </dev/null; printf '\\nline %%d has ended: %%d\\n' %d $?\n", line, s.lines))

	end = fmt.Sprintf("line %d has ended", s.lines)
	for {
		text := must(s.pipe.Out.ReadString('\n'))
		switch {
		case text == end+": 0\n":
			return strings.TrimSpace(output), end
		case strings.HasPrefix(text, end):
			s.t.Fatalf("%s: %s%s", line, output, text)
		}
		output += text
	}
}

// finish ends the shell, and returns the calls.
func (s *shell) finish() []call {
	must(0, s.pipe.In.Close())
	must(0, s.pipe.Cmd.Wait())
	trace := must(os.Open(s.trace))
	defer trace.Close()
	return parseTrace(trace)
}

// A moment is the number of a line in the trace. Strace holds a thread at each end of a call until it
// has noted that, so what one call has caused comes after it.
type moment int

// A call is a system call that has succeeded.
type call struct {
	name  string
	start moment
	end   moment

	file    string   // the file or the socket of its first argument
	data    string   // what it has read or written
	paths   []string // those that it names, made absolute
	creates bool     // it opens with O_CREAT
}

// parseTrace returns the calls in the order of their start.
func parseTrace(trace io.Reader) []call {
	type begun struct {
		text  string
		start moment
	}
	unfinished := map[string]begun{}
	p := parser{
		argument: regexp.MustCompile(`^(\w+)<([^>]*)>`),
		dirs:     map[string]string{},
	}

	var calls []call
	lines := bufio.NewScanner(trace)
	lines.Buffer(nil, 1<<30)
	for now := moment(1); lines.Scan(); now++ {
		thread, text, _ := strings.Cut(lines.Text(), " ")
		whole := begun{text: strings.TrimSpace(text), start: now}
		if head, isCut := strings.CutSuffix(whole.text, " <unfinished ...>"); isCut {
			unfinished[thread] = begun{text: head, start: now}
			continue
		}
		if strings.HasPrefix(whole.text, "<... ") {
			_, tail, _ := strings.Cut(whole.text, " resumed>")
			whole = unfinished[thread]
			whole.text += tail
		}
		if c, ok := p.parse(thread, whole.text); ok {
			c.start = whole.start
			c.end = now
			calls = append(calls, c)
		}
	}
	must(0, lines.Err())
	slices.SortFunc(calls, func(a, b call) int { return int(a.start - b.start) })
	return calls
}

type parser struct {
	argument *regexp.Regexp    // a descriptor with its path, as in 3</tmp/a>
	dirs     map[string]string // the working folder of each thread, as last seen
}

// parse reads a line such as: write(3</tmp/a>, "text", 4) = 4.
func (p parser) parse(thread, text string) (_ call, succeeded bool) {
	cut := strings.LastIndex(text, " = ")
	if cut < 0 || strings.ContainsAny(text[cut+3:cut+4], "-?") {
		return call{}, false
	}
	name, arguments, _ := strings.Cut(text[:cut], "(")
	c := call{name: name}
	movesBytes := strings.Contains(name, "read") || strings.Contains(name, "write")

	for arguments != "" {
		if arguments[0] == '"' {
			quoted := must(strconv.QuotedPrefix(arguments))
			arguments = arguments[len(quoted):]
			switch value := must(strconv.Unquote(quoted)); {
			case movesBytes:
				c.data += value
			case filepath.IsAbs(value):
				c.paths = append(c.paths, filepath.Clean(value))
			default:
				c.paths = append(c.paths, filepath.Join(cmp.Or(c.file, p.dirs[thread]), value))
			}
		} else if match := p.argument.FindStringSubmatch(arguments); match != nil {
			arguments = arguments[len(match[0]):]
			c.file = match[2]
			if match[1] == "AT_FDCWD" {
				p.dirs[thread] = c.file
			}
		} else {
			c.creates = c.creates || strings.HasPrefix(arguments, "O_CREAT")
			arguments = arguments[1:]
		}
	}
	return c, true
}
