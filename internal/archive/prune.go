package archive

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/identity"
	"github.com/agentcoord/coord/internal/messaging"
	"github.com/agentcoord/coord/internal/search"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	defaultDays = 7
	maxDays     = 365
)

// ofOrphans ends a query for the cursors c of the names a that nobody answers to.
const ofOrphans = ` FROM cursors c JOIN agents a ON a.ws = c.ws AND a.id = c.agent_id
	WHERE c.ws = $1 AND a.registered_at = 0 AND NOT a.person
	AND NOT EXISTS (SELECT 1 FROM sessions s WHERE s.ws = $1 AND s.agent_id = a.id AND s.link > '')`

const (
	orphanInboxes = ofOrphans + ` AND c.stream LIKE '@%' AND c.stream IN (SELECT name FROM streams WHERE ws = $1 AND total > 0)`
	orphanMembers = ofOrphans + ` AND c.member AND c.stream LIKE '#%' AND c.stream <> '#general'`
)

// Prune implements [coordv1.DRPCArchiveServiceServer].
func (s *Service) Prune(ctx context.Context, req *coordv1.PruneRequest) (*coordv1.PruneResponse, error) {
	days := float64(defaultDays)
	if req.OlderThanDays != nil {
		days = req.GetOlderThanDays()
	}
	if days <= 0 || days > maxDays || math.IsNaN(days) {
		return nil, errcode.Invalid.Errorf("the age must be above 0 and at most %d days, not %v", maxDays, days)
	}
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.PruneResponse, error) {
		cutoff := tx.Now() - int64(days*float64((24*time.Hour).Milliseconds()))
		p := &plan{PruneResponse: &coordv1.PruneResponse{DryRun: req.GetDryRun(), Cutoff: cutoff, OlderThanDays: days, Removed: &coordv1.Pruned{}}}
		if err := p.make(tx, req.GetKeepOrphanInboxes()); err != nil || req.GetDryRun() {
			return p.PruneResponse, err
		}
		r := p.GetRemoved()
		total := r.GetRoomMessages() + r.GetStatusEntries() + r.GetInboxMessages()
		return p.PruneResponse, errors.Join(tx.Roomy(func() error { return p.apply(tx) }), me.Record(tx, "message.prune", "", fmt.Sprint(total)))
	})
}

// Forget deletes the messages from before cutoff for good, archived or not.
func Forget(tx *store.Tx, cutoff int64) error {
	p := &plan{PruneResponse: &coordv1.PruneResponse{Cutoff: cutoff, Removed: &coordv1.Pruned{}}}
	if err := p.make(tx, true); err != nil {
		return err
	}
	if len(p.cutoffs) > 0 {
		if err := p.apply(tx); err != nil {
			return err
		}
	}
	deleted, err := tx.Update(`DELETE FROM archived_messages WHERE ws = $1 AND ts <= $2`, cutoff)
	if deleted == 0 || err != nil {
		return err
	}
	return errors.Join(search.Reset(tx), // or their words would stay
		tx.Exec(`DELETE FROM archived_unread WHERE ws = $1 AND NOT EXISTS (SELECT 1 FROM archived_messages m
			WHERE m.ws = $1 AND m.stream = archived_unread.stream AND m.seq > archived_unread.after_seq AND m.seq <= archived_unread.upto_seq)`))
}

// plan is what a prune will do, and its result.
type plan struct {
	*coordv1.PruneResponse

	cutoffs map[string]int64 // by stream, for those that lose messages
	unread  []unread
}

// unread is a range of archived messages that an agent had not read.
type unread struct {
	messaging.Range

	agentID, stream string
}

func (p *plan) make(q store.Querier, keepOrphans bool) error {
	var err error
	list := func(query string) []string {
		all, e := store.Collect(q.Query(query), store.Value[string])
		err = errors.Join(err, e)
		slices.Sort(all)
		return all
	}
	var whole []string
	if !keepOrphans {
		whole, p.Removed.OrphanInboxes = list(`SELECT c.stream`+orphanInboxes), list(`SELECT DISTINCT a.name`+orphanInboxes)
	}
	p.Removed.OrphanMembers = list(`SELECT DISTINCT a.name` + orphanMembers)
	p.cutoffs = map[string]int64{}
	for _, stream := range list(`SELECT name FROM streams WHERE ws = $1 AND total > 0`) {
		cutoff := p.GetCutoff()
		if slices.Contains(whole, stream) {
			cutoff = math.MaxInt64
		}
		err = errors.Join(err, p.addStream(q, stream, cutoff))
	}
	slices.Sort(p.GetCursorsAdjusted())
	p.CursorsAdjusted = slices.Compact(p.GetCursorsAdjusted())
	return err
}

func (p *plan) addStream(q store.Querier, stream string, cutoff int64) error {
	runs, n, err := oldRuns(q, stream, cutoff)
	if err != nil || n == 0 {
		return err
	}
	p.cutoffs[stream] = cutoff
	switch {
	case messaging.IsRoom(stream):
		p.Removed.RoomMessages += n
	case stream == messaging.StatusStream:
		p.Removed.StatusEntries += n
	default:
		p.Removed.InboxMessages += n
	}
	readers, err := store.Collect(q.Query(`SELECT a.id, a.name, c.seq FROM agents a
		LEFT JOIN cursors c ON c.ws = a.ws AND c.agent_id = a.id AND c.stream = $2
		WHERE a.ws = $1 AND (c.seq IS NOT NULL OR $2 NOT LIKE '@%')`, stream), func(row store.Row) (r reader, err error) {
		err = row.Scan(&r.id, &r.name, &r.cursor)
		return r, err
	})
	for _, r := range readers {
		err = errors.Join(err, p.addReader(q, r, stream, runs))
	}
	return err
}

type reader struct {
	id, name string
	cursor   *int64
}

func (p *plan) addReader(q store.Querier, r reader, stream string, runs []messaging.Range) error {
	if r.cursor != nil && *r.cursor > runs[0].After {
		p.CursorsAdjusted = append(p.CursorsAdjusted, r.name)
	}
	ranges, err := messaging.Unread(q, r.id, stream)
	for _, open := range ranges {
		for _, run := range runs {
			if part, some := run.Within(open); some {
				p.unread = append(p.unread, unread{part, r.id, stream})
			}
		}
	}
	return err
}

// oldRuns returns the ranges of a stream that hold only messages up to cutoff.
// There can be several, since imported times need not follow the order.
func oldRuns(q store.Querier, stream string, cutoff int64) (runs []messaging.Range, n int64, _ error) {
	var previous int64
	for row, err := range q.Query(`SELECT seq, ts FROM messages WHERE ws = $1 AND stream = $2 ORDER BY seq`, stream) {
		var seq, ts int64
		if err == nil {
			err = row.Scan(&seq, &ts)
		}
		if err != nil {
			return nil, 0, err
		}
		if ts <= cutoff {
			runs, n = messaging.Extend(runs, messaging.Range{After: previous, Upto: seq}), n+1
		}
		previous = seq
	}
	return runs, n, nil
}

func (p *plan) apply(tx *store.Tx) error {
	errs := []error{
		tx.Exec(`INSERT INTO archived_members (ws, agent_id, stream) SELECT c.ws, c.agent_id, c.stream` + orphanMembers + ` ON CONFLICT DO NOTHING`),
		tx.Exec(`UPDATE cursors SET member = FALSE WHERE ws = $1 AND (agent_id, stream) IN (SELECT c.agent_id, c.stream` + orphanMembers + `)`),
	}
	for _, u := range p.unread {
		errs = append(errs, tx.Exec(`INSERT INTO archived_unread (ws, agent_id, stream, after_seq, upto_seq) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (ws, agent_id, stream, upto_seq) DO UPDATE SET after_seq = excluded.after_seq
			WHERE excluded.after_seq < archived_unread.after_seq`, u.agentID, u.stream, u.After, u.Upto))
	}
	const old = ` FROM messages WHERE ws = $1 AND stream = $2 AND ts <= $3`
	for stream, cutoff := range p.cutoffs {
		errs = append(errs,
			tx.Exec(`INSERT INTO archived_messages (`+columns+`) SELECT `+columns+old, stream, cutoff),
			tx.Exec(`DELETE`+old, stream, cutoff),
			messaging.Recount(tx, stream))
	}
	return errors.Join(errs...)
}
