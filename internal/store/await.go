package store

import (
	"context"
	"time"
)

// Wait is how long a caller will wait. A change of the clock does not alter it.
// The zero value is no wait at all.
type Wait struct{ end time.Time }

// WaitFor returns a wait of ms milliseconds that starts now.
func WaitFor(ms int64) Wait {
	if ms <= 0 {
		return Wait{}
	}
	const year = 365 * 24 * time.Hour // as good as for ever, and safe to add
	return Wait{time.Now().Add(time.Duration(min(ms, year.Milliseconds())) * time.Millisecond)}
}

// Asked reports whether the caller would wait at all.
func (w Wait) Asked() bool { return !w.end.IsZero() }

// Park is [Park] for the rest of the wait, and nil if that is over.
func (w Wait) Park(topics ...string) error {
	if !time.Now().Before(w.end) {
		return nil
	}
	return &parking{until: w.end, topics: topics}
}

// Await runs look until it names no topic to wait for, or waitMs have passed.
func (w *Workspace) Await(ctx context.Context, waitMs int64, look func(Querier) (topic string, err error)) (timedOut bool, err error) {
	wait := WaitFor(waitMs)
	var topic string
	err = w.Read(ctx, func(q Querier) (err error) {
		topic, err = look(q)
		return err
	})
	if err != nil || topic == "" || !wait.Asked() {
		return false, err
	}
	err = w.Write(ctx, func(tx *Tx) (err error) {
		if topic, err = look(tx); err != nil || topic == "" {
			return err
		}
		return wait.Park(topic)
	})
	return topic != "", err
}
