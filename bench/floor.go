package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/agentcoord/coord/internal/sandbox"
)

// The floor is what a message costs in any design with a process for each editor,
// one in the middle, and a synced write: this program plays all three, and parses nothing.

func measureFloor(ctx context.Context, b *bench) (float64, error) {
	m, err := b.newMachine(ctx)
	if err != nil {
		return 0, err
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	var parts []*sandbox.Pipe
	for _, role := range []string{"middle", "relay", "relay"} {
		p, err := sandbox.StartPipe(m.Command(ctx, self, "-play", role))
		if err != nil {
			return 0, err
		}
		b.cleanUp(p.Close)
		if _, err := p.Out.ReadString('\n'); err != nil {
			return 0, fmt.Errorf("start the %s: %w", role, err)
		}
		parts = append(parts, p)
	}
	sender, reader := parts[1], parts[2]
	var times samples
	for range b.scale(300) {
		time.Sleep(settling)
		began := time.Now()
		if _, err := io.WriteString(sender.In, note+"\n"); err != nil {
			return 0, err
		}
		if _, err := reader.Out.ReadString('\n'); err != nil {
			return 0, err
		}
		times = append(times, time.Since(began))
	}
	return times.median(), nil
}

// play takes one part of the floor, in the working folder, and prints a line when it is ready.
func play(ctx context.Context, role string) error {
	const socket = "floor.sock"
	if role == "middle" {
		listener, err := new(net.ListenConfig).Listen(ctx, "unix", socket)
		if err != nil {
			return err
		}
		fmt.Println("ready")
		return storeAndForward(listener)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return err
	}
	fmt.Println("ready")
	// Hiding the types keeps the kernel from splicing, which no real bridge can use.
	go func() { _, _ = io.Copy(struct{ io.Writer }{os.Stdout}, struct{ io.Reader }{conn}) }()
	_, err = io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{os.Stdin})
	return err
}

func storeAndForward(listener net.Listener) error {
	from, err1 := listener.Accept()
	to, err2 := listener.Accept()
	log, err3 := os.Create("floor.log")
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	for lines := bufio.NewReader(from); ; {
		line, err := lines.ReadBytes('\n')
		if err == nil {
			// Writing in place spares the sync a change of size, as in a log that is reused.
			_, err = log.WriteAt(line, 0)
		}
		if err == nil {
			err = log.Sync()
		}
		if err == nil {
			_, err = to.Write(line)
		}
		if err != nil {
			return err
		}
	}
}
