package supervisor

// A supervisor hands out its command's environment through named pipes in its folder, which only
// its user can enter. Nothing that passes through a pipe reaches the disk, and unlike that of a
// socket, a pipe's path can be of any length. Whoever asks makes a pipe for the answer, and writes
// its name as a line to the supervisor's pipe. The answer is one line too.

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/proto/errcode"
)

// answerPrefix starts the name of each pipe for an answer.
const answerPrefix = "answer-"

func questionsPath(dir string) string { return filepath.Join(dir, "questions") }

// Environment asks the supervisor in dir for the environment of its command. It fails with
// Refused if that supervisor has ended, does not answer, or is of a release that cannot.
func Environment(ctx context.Context, dir string) (proc.Env, error) {
	questions, err := openToWrite(questionsPath(dir))
	switch {
	case errors.Is(err, fs.ErrNotExist) && ReadState(dir).Live():
		return nil, errNoEnvironment("was started by an older coord")
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENXIO):
		return nil, errNoEnvironment("has ended")
	case err != nil:
		return nil, fmt.Errorf("ask the agent's supervisor: %w", err)
	}
	defer questions.Close()

	waitCtx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	line, err := ask(waitCtx, dir, questions)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case waitCtx.Err() != nil, errors.Is(err, syscall.EPIPE):
		return nil, errNoEnvironment("does not answer")
	case err != nil:
		return nil, fmt.Errorf("ask the agent's supervisor: %w", err)
	}
	packed, err := base64.StdEncoding.DecodeString(line)
	return proc.UnpackEnv(packed), err
}

func errNoEnvironment(cause string) error {
	return errcode.Refused.Errorf("the environment that the agent was created with is lost, since its supervisor %s; "+
		"`coord fleet restart` gives a stopped agent yours", cause)
}

// ask returns the supervisor's answer. That is cut short if ctx has ended.
func ask(ctx context.Context, dir string, questions *os.File) (string, error) {
	name := answerPrefix + rand.Text()
	answer, err := makePipe(filepath.Join(dir, name))
	if err != nil {
		return "", err
	}
	defer removePipe(answer)

	// On macOS, neither a deadline nor Close ends a read of a named pipe. A line does.
	stop := context.AfterFunc(ctx, func() { _, _ = answer.WriteString("\n") })
	defer stop()

	if _, err := questions.WriteString(name + "\n"); err != nil {
		return "", err
	}
	return bufio.NewReader(answer).ReadString('\n')
}

// serveEnvironment answers [Environment] until stop is called.
func serveEnvironment(dir string, env proc.Env) (stop func(), _ error) {
	questions, err := makePipe(questionsPath(dir))
	if err != nil {
		return nil, err
	}
	line := base64.StdEncoding.EncodeToString(proc.PackEnv(env.Pairs())) + "\n"

	go func() {
		for names := bufio.NewScanner(questions); names.Scan(); {
			if name := filepath.Base(names.Text()); strings.HasPrefix(name, answerPrefix) {
				sendAnswer(filepath.Join(dir, name), line)
			}
		}
	}()
	return func() { removePipe(questions) }, nil
}

// sendAnswer does nothing if whoever asked has gone, or if path is a file, which would keep the secrets.
func sendAnswer(path, line string) {
	pipe, err := openToWrite(path)
	if err != nil {
		return
	}
	defer pipe.Close()
	if info, err := pipe.Stat(); err == nil && info.Mode().Type() == fs.ModeNamedPipe {
		_, _ = pipe.WriteString(line)
	}
}

// makePipe makes a named pipe and opens both of its ends, so that it stays open between writers.
func makePipe(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, &fs.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

func removePipe(pipe *os.File) {
	_ = os.Remove(pipe.Name()) // It may have gone with its folder.
	_ = pipe.Close()
}

// openToWrite opens a named pipe for writes that block. It fails at once, with ENXIO, if nobody reads it.
func openToWrite(path string) (*os.File, error) {
	pipe, err := os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.SetNonblock(int(pipe.Fd()), false); err != nil {
		_ = pipe.Close()
		return nil, err
	}
	return pipe, nil
}
