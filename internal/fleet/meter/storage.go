package meter

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"time"

	"github.com/agentcoord/coord/internal/store"
)

const (
	// activeFor is how long after its last hook a conversation is read unasked. A subagent
	// in the background can write its last response that late, and fires no hook for it.
	activeFor = 2 * time.Minute
	// watchedFor is how long after its last hook it is read by a call that asks for a round.
	watchedFor = 24 * time.Hour
	// keptFor is how long after that it is remembered. One that is resumed later is read from its start.
	keptFor = 90 * 24 * time.Hour

	// untilRead is the watch_until of an active conversation.
	untilRead = math.MaxInt64
	// lostBatch is the batch of a conversation whose counts the bus may have lost.
	lostBatch = -1
)

// A scope says which conversations a round reads.
type scope int

const (
	// active are those with a recent hook, and those that have not been reported since.
	active scope = iota
	// watched adds those that have been quiet for less than [watchedFor].
	watched
)

// A conversation is one row of the table.
type conversation struct {
	id       string
	lastSeen int64
	isActive bool
	// isLost says that the bus may lack what it was told, and isReported that this round tells it something.
	isLost     bool
	isReported bool
	seen       seen
	progress   progress
	// storedProgress is the text that progress was read from.
	storedProgress string
}

// saveEvents applies events to their conversations, which become active.
func saveEvents(ctx context.Context, ws *store.Workspace, events []event) error {
	byConversation := map[string][]event{}
	for _, ev := range events {
		id := ev.conversationID()
		byConversation[id] = append(byConversation[id], ev)
	}
	return ws.Write(ctx, func(tx *store.Tx) error {
		for id, own := range byConversation {
			if err := applyEvents(tx, id, own); err != nil {
				return err
			}
		}
		return nil
	})
}

func applyEvents(tx *store.Tx, id string, events []event) error {
	s, err := loadSeen(tx, id)
	if err != nil && !errors.Is(err, store.ErrNoRows) {
		return err
	}
	for _, ev := range events {
		s.apply(ev)
	}
	text, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO local_transcripts (ws, id, first_seen, last_seen, watch_until, seen, progress)
		VALUES ($1, $2, $3, $4, $5, $6, '{}')
		ON CONFLICT (ws, id) DO UPDATE
		SET last_seen = excluded.last_seen, watch_until = excluded.watch_until, seen = excluded.seen`,
		id, events[0].at, events[len(events)-1].at, int64(untilRead), string(text))
}

func loadSeen(q store.Querier, id string) (seen, error) {
	return store.JSONValue[seen](q.Row(`SELECT seen FROM local_transcripts WHERE ws = $1 AND id = $2`, id))
}

// hasConversations reports whether any hook has been seen.
func hasConversations(ctx context.Context, ws *store.Workspace) (bool, error) {
	return anyMatch(ctx, ws, `TRUE`)
}

// anyMatch reports whether any conversation meets a condition.
func anyMatch(ctx context.Context, ws *store.Workspace, condition string, args ...any) (found bool, err error) {
	err = ws.Read(ctx, func(q store.Querier) error {
		return q.Row(`SELECT EXISTS (SELECT 1 FROM local_transcripts WHERE ws = $1 AND `+condition+`)`, args...).Scan(&found)
	})
	return found, err
}

// loadConversations returns those in a scope. The oldest comes first, so that a response which
// a fork has copied goes to the agent that it was given to.
func loadConversations(ctx context.Context, ws *store.Workspace, s scope) (all []*conversation, err error) {
	from := int64(untilRead)
	if s == watched {
		from = time.Now().UnixMilli()
	}
	err = ws.Read(ctx, func(q store.Querier) (err error) {
		all, err = store.Collect(q.Query(`SELECT id, last_seen, watch_until, batch, seen, progress FROM local_transcripts
			WHERE ws = $1 AND watch_until >= $2 ORDER BY first_seen`, from), scanConversation)
		return err
	})
	return all, err
}

func scanConversation(row store.Row) (*conversation, error) {
	var c conversation
	var watchUntil, batch int64
	var seenText string
	if err := row.Scan(&c.id, &c.lastSeen, &watchUntil, &batch, &seenText, &c.storedProgress); err != nil {
		return nil, err
	}
	c.isActive = watchUntil == untilRead
	c.isLost = batch == lostBatch
	c.progress.Files = map[string]*fileProgress{}
	if err := json.Unmarshal([]byte(seenText), &c.seen); err != nil {
		return nil, err
	}
	if err := json.Unmarshal([]byte(c.storedProgress), &c.progress); err != nil {
		return nil, err
	}
	for _, file := range c.progress.Files {
		file.Lost = file.Lost || c.isLost
	}
	return &c, nil
}

// A checkpoint is what to store of a conversation once the bus has all that was read of it.
type checkpoint struct {
	id         string
	progress   string
	isReported bool
	// quietSince is the time of its last hook if it is no longer active, and otherwise 0.
	quietSince int64
}

// checkpoint returns the checkpoint after a read that began at that time, and whether it has any news.
func (c *conversation) checkpoint(began time.Time) (_ checkpoint, isNews bool, _ error) {
	text, err := json.Marshal(c.progress)
	point := checkpoint{id: c.id, progress: string(text), isReported: c.isReported}
	if c.isActive && began.Sub(time.UnixMilli(c.lastSeen)) >= activeFor {
		point.quietSince = c.lastSeen
	}
	return point, point.progress != c.storedProgress || point.isReported || point.quietSince != 0, err
}

// saveCheckpoints stores those of the batch with that number.
func saveCheckpoints(ctx context.Context, ws *store.Workspace, serial int64, points []checkpoint) error {
	if len(points) == 0 {
		return nil
	}
	return ws.Write(ctx, func(tx *store.Tx) error {
		for _, point := range points {
			// A hook that came during the read keeps the conversation active.
			err := tx.Exec(`UPDATE local_transcripts
				SET progress = $3,
					watch_until = CASE WHEN last_seen = $4 THEN last_seen + $5 ELSE watch_until END,
					batch = CASE WHEN $6 THEN $7 ELSE batch END
				WHERE ws = $1 AND id = $2`, point.id, point.progress, point.quietSince, watchedFor.Milliseconds(), point.isReported, serial)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// markLost has the conversations read again that were reported after the batch with that number.
func markLost(ctx context.Context, ws *store.Workspace, serial int64) error {
	const later = `batch > $2`
	if found, err := anyMatch(ctx, ws, later, serial); !found {
		return err
	}
	return ws.Write(ctx, func(tx *store.Tx) error {
		return tx.Exec(`UPDATE local_transcripts SET batch = $3, watch_until = $4 WHERE ws = $1 AND `+later,
			serial, lostBatch, int64(untilRead))
	})
}

// forgetOld removes the conversations that have been quiet for [keptFor]. Most daemons find
// none, and then write nothing.
func forgetOld(ctx context.Context, ws *store.Workspace) error {
	const old = `watch_until < $2`
	before := time.Now().Add(-keptFor).UnixMilli()
	if found, err := anyMatch(ctx, ws, old, before); !found {
		return err
	}
	return ws.Write(ctx, func(tx *store.Tx) error {
		return tx.Exec(`DELETE FROM local_transcripts WHERE ws = $1 AND `+old, before)
	})
}
