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
	seen     seen
	progress progress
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
	s, err := store.JSONValue[seen](tx.Row(`SELECT seen FROM local_transcripts WHERE ws = $1 AND id = $2`, id))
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

// loadConversations returns those in a scope. The oldest comes first, so that a response which
// a fork has copied goes to the agent that it was given to.
func loadConversations(ctx context.Context, ws *store.Workspace, s scope) (all []*conversation, err error) {
	from := int64(untilRead)
	if s == watched {
		from = time.Now().UnixMilli()
	}
	err = ws.Read(ctx, func(q store.Querier) (err error) {
		all, err = store.Collect(q.Query(`SELECT id, last_seen, watch_until, seen, progress FROM local_transcripts
			WHERE ws = $1 AND watch_until >= $2 ORDER BY first_seen`, from), scanConversation)
		return err
	})
	return all, err
}

func scanConversation(row store.Row) (*conversation, error) {
	var c conversation
	var watchUntil int64
	var seenText string
	if err := row.Scan(&c.id, &c.lastSeen, &watchUntil, &seenText, &c.storedProgress); err != nil {
		return nil, err
	}
	c.isActive = watchUntil == untilRead
	c.progress.Files = map[string]*fileProgress{}
	if err := json.Unmarshal([]byte(seenText), &c.seen); err != nil {
		return nil, err
	}
	return &c, json.Unmarshal([]byte(c.storedProgress), &c.progress)
}

// A checkpoint is what to store of a conversation once the bus has all that was read of it.
type checkpoint struct {
	id       string
	progress string
	// quietSince is the time of its last hook if it is no longer active, and otherwise 0.
	quietSince int64
}

// checkpoint returns the checkpoint after a read that began at that time, and whether it has any news.
func (c *conversation) checkpoint(began time.Time) (_ checkpoint, isNews bool, _ error) {
	text, err := json.Marshal(c.progress)
	point := checkpoint{id: c.id, progress: string(text)}
	if c.isActive && began.Sub(time.UnixMilli(c.lastSeen)) >= activeFor {
		point.quietSince = c.lastSeen
	}
	return point, point.progress != c.storedProgress || point.quietSince != 0, err
}

func saveCheckpoints(ctx context.Context, ws *store.Workspace, points []checkpoint) error {
	if len(points) == 0 {
		return nil
	}
	return ws.Write(ctx, func(tx *store.Tx) error {
		for _, point := range points {
			// A hook that came during the read keeps the conversation active.
			err := tx.Exec(`UPDATE local_transcripts
				SET progress = $3, watch_until = CASE WHEN last_seen = $4 THEN last_seen + $5 ELSE watch_until END
				WHERE ws = $1 AND id = $2`, point.id, point.progress, point.quietSince, watchedFor.Milliseconds())
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// forgetOld removes the conversations that have been quiet for [keptFor]. Most daemons find
// none, and then write nothing.
func forgetOld(ctx context.Context, ws *store.Workspace) error {
	const old = `FROM local_transcripts WHERE ws = $1 AND watch_until < $2`
	before := time.Now().Add(-keptFor).UnixMilli()
	var count int64
	err := ws.Read(ctx, func(q store.Querier) error { return q.Row(`SELECT count(*) `+old, before).Scan(&count) })
	if err != nil || count == 0 {
		return err
	}
	return ws.Write(ctx, func(tx *store.Tx) error { return tx.Exec(`DELETE `+old, before) })
}
