package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
)

func benchHistory(ctx context.Context, b *bench) error {
	const few = 1000
	many := b.scale(1_000_000)
	short, _, err := compare(ctx, b, measureRead(few))
	if err != nil {
		return err
	}
	long, theirs, err := compare(ctx, b, measureRead(many))
	if err != nil {
		return err
	}
	label := "one read with " + humanize.Comma(int64(many)) + " messages stored"
	observed("one read with 1,000 messages stored", short, "ms")
	observed(label, long, "ms")
	atMost(label+", against 1,000", long/short, 1.5, "times")
	if len(b.peer) > 0 {
		observed(label+", the peer", theirs, "ms")
		observed(label+", better than the peer by", theirs/long, "times")
	}
	return nil
}

// measureRead times the read of one new post in a room with a history, all of it read.
func measureRead(stored int) func(context.Context, *bench, subject) (float64, error) {
	return func(ctx context.Context, b *bench, s subject) (float64, error) {
		if err := s.seed(ctx, stored); err != nil {
			return 0, err
		}
		agents, stop, err := s.agents(ctx, 2)
		defer stop()
		if err != nil {
			return 0, err
		}
		reader, sender := agents[0], agents[1]
		var times samples
		for began := time.Now(); len(times) < b.scale(500) && time.Since(began) < 15*time.Second; {
			sender.Call("send_message", `"from":%q,"text":"new"`, sender.name)
			if _, err := sender.Expect(acknowledged); err != nil {
				return 0, err
			}
			asked := time.Now()
			reader.Call("read_messages", `"agentId":%q,"source":"room"`, reader.name)
			line, err := reader.Receive()
			times = append(times, time.Since(asked))
			if found, _ := texts(line); err != nil || len(found) != 1 || found[0] != "new" {
				return 0, errors.Join(err, fmt.Errorf("the read gave %.300s", line))
			}
		}
		return times.median(), nil
	}
}

// seed writes the history as agent-coord-mcp's state folder, which the peer
// reads as it is and coord imports. Sending it would take the peer an hour.
func (s subject) seed(ctx context.Context, stored int) error {
	dir := filepath.Join(s.Home, "history")
	if s.isPeer {
		dir = filepath.Join(s.Home, "agent-coord")
	}
	if err := os.MkdirAll(filepath.Join(dir, "cursors"), 0o700); err != nil {
		return err
	}
	room, err := os.Create(filepath.Join(dir, "room.jsonl"))
	if err != nil {
		return err
	}
	w, start := bufio.NewWriter(room), time.Now().UnixMilli()-int64(stored)
	for i := range stored {
		fmt.Fprintf(w, `{"id":"00000000-0000-4000-8000-%012d","ts":%d,"from":"agent1","room":"general","text":%q}`+"\n", i, start+int64(i), note)
	}
	cursor := fmt.Appendf(nil, `{"roomOffset":%d}`, stored)
	err = errors.Join(w.Flush(), room.Close(), os.WriteFile(filepath.Join(dir, "cursors", "agent0.json"), cursor, 0o600))
	if err != nil || s.isPeer {
		return err
	}
	return s.Coord(ctx, "import", "agent-coord", dir)
}
