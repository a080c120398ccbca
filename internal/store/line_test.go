package store_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/store"
)

// A taker waits in line to take one note.
type taker struct {
	runs int
	done chan error
	// onTurn, if set, is what it does with a note in place of taking it.
	onTurn func() error
	cancel context.CancelFunc
}

// joinLine starts a taker, and returns once that is parked.
func joinLine(t *testing.T, ws *store.Workspace, onTurn func() error) *taker {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	k := &taker{done: make(chan error, 1), onTurn: onTurn, cancel: cancel}
	ran := make(chan struct{})
	wait := store.WaitFor(time.Hour.Milliseconds())
	go func() {
		k.done <- ws.Write(ctx, func(tx *store.Tx) error {
			k.runs++
			if k.runs == 1 {
				close(ran)
			}
			return k.take(tx, wait)
		})
	}()
	<-ran
	must(t, ws.Write(ctx, func(*store.Tx) error { return nil })) // This follows the batch in which it parks.
	return k
}

func (k *taker) take(tx *store.Tx, wait store.Wait) error {
	seq, err := store.Value[int64](tx.Row(`SELECT seq FROM notes WHERE ws = $1 ORDER BY seq LIMIT 1`))
	switch {
	case errors.Is(err, store.ErrNoRows):
		return wait.ParkInLine([]string{"notes"})
	case err != nil:
		return err
	case k.onTurn != nil:
		return k.onTurn()
	}
	return tx.Exec(`DELETE FROM notes WHERE ws = $1 AND seq = $2`, seq)
}

// PostgreSQL is left out, since the notifications of other tests on its server would add runs.
func TestALineIsServedInOrderWithThreeRunsForEach(t *testing.T) {
	t.Parallel()
	ws := openWorkspace(t, engines["sqlite"](t), "a")
	takers := make([]*taker, 30)
	for i := range takers {
		takers[i] = joinLine(t, ws, nil)
	}
	for i, k := range takers {
		must(t, ws.Write(t.Context(), addNote("one")))
		must(t, <-k.done)
		// It joins, finds that the one before it has left nothing, and takes its own.
		if k.runs > 3 {
			t.Errorf("taker %d ran %d times", i, k.runs)
		}
	}
}

// Another process hears of a topic once, however often a commit has notified it.
//
// The test runs alone, since the notifications of others on its server would change who runs first.
func TestOneNotificationServesALineForAsLongAsSomethingIsLeft(t *testing.T) {
	open := engines["postgres"](t)
	ws := openWorkspace(t, open, "a")

	errCannot := errors.New("it cannot take a note")
	failing := joinLine(t, ws, func() error { return errCannot })
	joinLine(t, ws, func() error { return store.Park(0, "something else") })
	var canceling *taker
	canceling = joinLine(t, ws, func() error {
		canceling.cancel()
		return store.Park(0, "notes")
	})
	left := joinLine(t, ws, nil)
	takers := []*taker{joinLine(t, ws, nil), joinLine(t, ws, nil), joinLine(t, ws, nil)}
	left.cancel()
	<-left.done

	must(t, openWorkspace(t, open, "a").Write(t.Context(), func(tx *store.Tx) error {
		return errors.Join(insertQuietly(tx), insertQuietly(tx), addNote("third")(tx))
	}))
	for _, k := range takers {
		must(t, <-k.done)
	}
	if err := <-failing.done; !errors.Is(err, errCannot) {
		t.Errorf("the taker that fails got %v", err)
	}
	if err := <-canceling.done; !errors.Is(err, context.Canceled) {
		t.Errorf("the taker that cancels got %v", err)
	}
}
