package git

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
)

// PathsPerCommand is a number of paths that keeps a command line far below the system's limit.
const PathsPerCommand = 200

// IgnoredAmong returns those of the paths that git ignores at this moment. Paths
// are relative and need not exist. A tracked file is never ignored.
func (r Repo) IgnoredAmong(ctx context.Context, paths []string) (map[string]bool, error) {
	ignored := map[string]bool{}
	if len(paths) == 0 {
		return ignored, nil
	}
	checker, err := r.startIgnoreChecker(ctx)
	if err != nil {
		return nil, err
	}
	defer checker.stop()

	var pathspecs []string
	for _, path := range paths {
		matches, err := checker.matches(path)
		if err != nil {
			return nil, err
		}
		if matches {
			ignored[path] = true
			pathspecs = append(pathspecs, ":(literal)"+path)
		}
	}

	dropTracked := func(path []byte) { delete(ignored, string(path)) }
	for chunk := range slices.Chunk(pathspecs, PathsPerCommand) {
		args := append([]string{"ls-files", "-z", "--cached", "--recurse-submodules", "--"}, chunk...)
		if err := r.forEachItem(ctx, dropTracked, args...); err != nil {
			return nil, err
		}
	}
	return ignored, nil
}

// An ignoreChecker is a running `git check-ignore`, which answers for one path after
// another. It is told not to read the index, which it would search once for every path,
// so it does not know which files are tracked.
type ignoreChecker struct {
	cmd    *exec.Cmd
	kill   context.CancelFunc
	stdin  io.Writer
	stdout *bufio.Reader
}

func (r Repo) startIgnoreChecker(ctx context.Context) (_ *ignoreChecker, err error) {
	ctx, kill := context.WithTimeout(ctx, queryTimeout)
	defer func() {
		if err != nil {
			kill()
		}
	}()

	runner := r.runner(ctx).WithEnv("GIT_FLUSH=1")
	cmd := runner.command(ctx, "check-ignore", "--no-index", "--stdin", "-z", "--verbose", "--non-matching")
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &ignoreChecker{cmd: cmd, kill: kill, stdin: stdin, stdout: bufio.NewReader(stdout)}, nil
}

// matches reports whether the last rule that matches a path is one that ignores it.
func (c *ignoreChecker) matches(path string) (bool, error) {
	// The leading ./ keeps git from reading a leading colon as pathspec magic.
	_, err := io.WriteString(c.stdin, "./"+path+"\x00")

	// The answer is the rule's file, its line number, the rule and the path.
	var answer [4]string
	for i := 0; i < len(answer) && err == nil; i++ {
		answer[i], err = c.stdout.ReadString(0)
	}
	if err != nil {
		return false, fmt.Errorf("git check-ignore gave no answer for %q", path)
	}

	rule := strings.TrimSuffix(answer[2], "\x00")
	return rule != "" && !strings.HasPrefix(rule, "!"), nil
}

func (c *ignoreChecker) stop() {
	c.kill()
	_ = c.cmd.Wait() // It only reports that git was killed.
}
