package store

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/agentcoord/coord/internal/retry"
)

// An announcement's lines are its sender, the workspace and the topics.
// PostgreSQL carries fewer than 8,000 bytes.
const maxAnnouncement = 7000

func (tx *postgresTx) announce(workspace int64, topics []string) error {
	if len(topics) == 0 {
		return nil
	}
	list := strings.Join(slices.Compact(slices.Sorted(slices.Values(topics))), "\n")
	if len(list) > maxAnnouncement {
		list = everything
	}
	return tx.exec(`SELECT pg_notify('coord', $1)`, tx.sender+"\n"+strconv.FormatInt(workspace, 10)+"\n"+list)
}

func (e *postgresEngine) startListening(ctx context.Context, db *DB) {
	ctx, cancel := context.WithCancel(ctx)
	var listener sync.WaitGroup
	listener.Go(func() {
		_ = retry.Until(ctx, time.Second, func() error { return e.listen(ctx, db) }) // it ends only with ctx
	})
	e.stopListening = func() {
		cancel()
		listener.Wait()
	}
}

// listen relays other processes' announcements until its connection fails.
func (e *postgresEngine) listen(ctx context.Context, db *DB) error {
	c, err := pgx.ConnectConfig(ctx, e.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer c.Close(ctx)
	if _, err := c.Exec(ctx, "LISTEN coord"); err != nil {
		return err
	}
	for _, w := range db.open() {
		w.hear([]string{everything}) // what came while nobody listened is lost
	}
	for {
		n, err := c.WaitForNotification(ctx)
		if err != nil {
			return err
		}
		if lines := strings.Split(n.Payload, "\n"); len(lines) > 2 && lines[0] != e.id {
			id, _ := strconv.ParseInt(lines[1], 10, 64) // no workspace has the id 0
			if w := db.byID(id); w != nil {
				w.hear(lines[2:])
			}
		}
	}
}
