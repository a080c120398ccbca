package store

import (
	"context"
	"time"
)

// Until returns when a wait of waitMs that starts now ends, or 0 for no wait.
func Until(waitMs int64) int64 {
	if waitMs <= 0 {
		return 0
	}
	const year = 365 * 24 * time.Hour // as good as for ever, and safe to add
	return time.Now().UnixMilli() + min(waitMs, year.Milliseconds())
}

// Await runs look until it names no topic to wait for, or waitMs have passed.
func (w *Workspace) Await(ctx context.Context, waitMs int64, look func(Querier) (topic string, err error)) (timedOut bool, err error) {
	until := Until(waitMs)
	var topic string
	err = w.Read(ctx, func(q Querier) (err error) {
		topic, err = look(q)
		return err
	})
	if err != nil || topic == "" || until == 0 {
		return false, err
	}
	err = w.Write(ctx, func(tx *Tx) (err error) {
		if topic, err = look(tx); err != nil || topic == "" || tx.Now() >= until {
			return err
		}
		return Park(until, topic)
	})
	return topic != "", err
}
