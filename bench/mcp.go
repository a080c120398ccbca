package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os/exec"
)

// A subject is an MCP server under measure, on a machine of its own.
type subject struct {
	*machine
	argv   []string
	isPeer bool
}

// compare takes one measure of coord and, if there is a peer, of that too.
// Without one, theirs is zero.
func compare[T any](ctx context.Context, b *bench, measure func(context.Context, *bench, subject) (T, error)) (ours, theirs T, err error) {
	s, err := b.ourSubject(ctx)
	if err == nil {
		ours, err = measure(ctx, b, s)
	}
	if err != nil || len(b.peer) == 0 {
		return ours, theirs, err
	}
	m, err := b.newMachine(ctx)
	if err == nil {
		theirs, err = measure(ctx, b, subject{machine: m, argv: b.peer, isPeer: true})
	}
	return ours, theirs, err
}

// ourSubject is coord with its daemon running, as an earlier editor leaves it.
func (b *bench) ourSubject(ctx context.Context) (subject, error) {
	m, err := b.newMachine(ctx)
	if err != nil {
		return subject{}, err
	}
	return subject{machine: m, argv: []string{b.bin, "mcp", "--tools", "core,agent-coord"}}, m.coord(ctx, "who")
}

// against prints the peer's figure and how many times better ours is.
func (b *bench) against(measure string, theirs float64, unit string, times, target float64) {
	if len(b.peer) > 0 {
		observed(measure+", the peer", theirs, unit)
		atLeast(measure+", better than the peer by", times, target, "times")
	}
}

// A pipe is a child process that takes and gives lines.
type pipe struct {
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

func startPipe(cmd *exec.Cmd) (p *pipe, err error) {
	p = &pipe{cmd: cmd}
	if p.in, err = cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out = bufio.NewReader(out)
	return p, cmd.Start()
}

func (p *pipe) close() {
	_ = p.cmd.Process.Kill()
	_ = p.cmd.Wait() // it reports the kill
}

// An editor is a bare MCP client, so that its own cost hides little of a server's.
type editor struct {
	*pipe
	name   string
	lastID int
}

// launch starts the subject, and returns once its tools are listed.
func (s subject) launch(ctx context.Context) (*editor, error) {
	p, err := startPipe(s.command(ctx, s.argv[0], s.argv[1:]...))
	if err != nil {
		return nil, err
	}
	e := &editor{pipe: p}
	e.send("initialize", `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}`)
	if _, err = e.receive(); err == nil {
		_, _ = io.WriteString(e.in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n") // receive sees a failure
		e.send("tools/list", "{}")
		_, err = e.expect(`"send_message"`)
	}
	if err != nil {
		e.close()
		return nil, fmt.Errorf("%s: %w", s.argv[0], err)
	}
	return e, nil
}

// agents launches and registers n agents, and returns how to end them.
func (s subject) agents(ctx context.Context, n int) (agents []*editor, stop func(), err error) {
	stop = func() {
		for _, e := range agents {
			e.close()
		}
	}
	for i := range n {
		e, err := s.launch(ctx)
		if err != nil {
			return agents, stop, err
		}
		e.name, agents = fmt.Sprintf("agent%d", i), append(agents, e)
		e.call("register", `"agentId":%q`, e.name)
		if _, err := e.expect("registeredAt"); err != nil {
			return agents, stop, err
		}
	}
	return agents, stop, nil
}

// send writes a request. If that fails, so does the next receive.
func (e *editor) send(method, params string) {
	e.lastID++
	_, _ = fmt.Fprintf(e.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", e.lastID, method, params)
}

func (e *editor) call(tool, format string, args ...any) {
	e.send("tools/call", `{"name":"`+tool+`","arguments":{`+fmt.Sprintf(format, args...)+`}}`)
}

func (e *editor) receive() ([]byte, error) {
	for {
		line, err := e.out.ReadBytes('\n')
		if err != nil || !bytes.Contains(line, []byte(`"method":"notifications/`)) {
			return line, err
		}
	}
}

// expect fails unless the next response holds want, so no failure is timed as a success.
func (e *editor) expect(want string) ([]byte, error) {
	line, err := e.receive()
	if err == nil && !bytes.Contains(line, []byte(want)) {
		err = fmt.Errorf("no %s in the response %.300s", want, line)
	}
	return line, err
}

// texts returns the texts of the messages in a read's response.
func texts(line []byte) ([]string, error) {
	var response struct {
		Result struct{ Content [1]struct{ Text string } }
	}
	var result struct{ Messages []struct{ Text string } }
	err := json.Unmarshal(line, &response)
	if err == nil {
		err = json.Unmarshal([]byte(response.Result.Content[0].Text), &result)
	}
	if err != nil {
		return nil, fmt.Errorf("%w in the response %.300s", err, line)
	}
	found := make([]string, len(result.Messages))
	for i, m := range result.Messages {
		found[i] = m.Text
	}
	return found, nil
}
