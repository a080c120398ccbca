package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"sync"
)

const floorSocket = "floor.sock"

// play takes one part of the floor, in the working folder, and parses nothing. A
// "relay" joins its stdio to the middle. That syncs each line, and then passes it
// to the next relay if it is a "ring", or back if it is an "echo". Each prints a
// line when it is ready.
func play(ctx context.Context, role string) error {
	if role == "relay" {
		return relay(ctx)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "unix", floorSocket)
	if err != nil {
		return err
	}
	log, err := os.Create("floor.log")
	if err != nil {
		return err
	}
	m := &middle{log: log}
	if role == "ring" {
		m.step = 1
	}
	fmt.Println("ready")
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		go m.serve(conn, m.admit(conn))
	}
}

func relay(ctx context.Context) error {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", floorSocket)
	if err != nil {
		return err
	}
	// Hiding the types keeps the kernel from splicing, which no real bridge can use.
	go func() { _, _ = io.Copy(struct{ io.Writer }{os.Stdout}, struct{ io.Reader }{conn}) }()
	_, err = io.Copy(struct{ io.Writer }{conn}, struct{ io.Reader }{os.Stdin})
	return err
}

type middle struct {
	step int // from a line's sender to its reader
	log  *os.File

	mu      sync.Mutex
	relays  []net.Conn
	pending []byte // the lines that the next sync will cover
	taken   int    // how many lines have come

	syncing sync.Mutex
	synced  int // how many of them are on disk
}

func (m *middle) admit(conn net.Conn) (place int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.relays = append(m.relays, conn)
	return len(m.relays) - 1
}

// serve ends the process on any failure, which the benchmark then sees.
func (m *middle) serve(conn net.Conn, place int) {
	_, err := fmt.Fprintln(conn, "ready")
	for lines := bufio.NewReader(conn); err == nil; {
		var line []byte
		if line, err = lines.ReadBytes('\n'); err == nil {
			err = m.forward(line, place)
		}
	}
	os.Exit(1)
}

func (m *middle) forward(line []byte, from int) error {
	m.mu.Lock()
	m.pending, m.taken = append(m.pending, line...), m.taken+1
	number, to := m.taken, m.relays[(from+m.step)%len(m.relays)]
	m.mu.Unlock()
	if err := m.syncUpTo(number); err != nil {
		return err
	}
	_, err := to.Write(line)
	return err
}

// syncUpTo lets the lines that come during one sync share the next.
func (m *middle) syncUpTo(number int) error {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	if m.synced >= number {
		return nil
	}
	m.mu.Lock()
	batch := m.pending
	m.pending, m.synced = nil, m.taken
	m.mu.Unlock()
	// Writing in place spares the sync a change of size, as in a log that is reused.
	if _, err := m.log.WriteAt(batch, 0); err != nil {
		return err
	}
	return m.log.Sync()
}
