package usage

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/agentcoord/coord/internal/bus/tasks"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// MaxBatch is how many records and gaps one report can have.
const MaxBatch = 5000

// maxAheadMs is how far a response's time may be ahead of the bus's clock. Beyond that it is taken for wrong.
const maxAheadMs = 60_000

// unknown stands for an agent, a model or an editor that a record does not name.
const unknown = "unknown"

// ReportUsage implements [coordv1.DRPCUsageServiceServer]. It acts for no agent, so that it is no
// sign of life and no pause stops it. It needs no key, since a repeat changes nothing.
func (s *Service) ReportUsage(ctx context.Context, req *coordv1.ReportUsageRequest) (*coordv1.ReportUsageResponse, error) {
	size := len(req.GetRecords()) + len(req.GetGaps())
	if size > MaxBatch {
		return nil, errcode.TooLarge.Errorf("a report has at most %d records; split it", MaxBatch)
	}
	reader := digestOf(req.GetReader())
	resp := &coordv1.ReportUsageResponse{}
	if size == 0 {
		return resp, s.ws.Read(ctx, func(q store.Querier) (err error) {
			resp.Serial, err = lastSerial(q, reader)
			return err
		})
	}

	r := newReport(req)
	return resp, s.ws.Write(ctx, func(tx *store.Tx) (err error) {
		if err := r.save(tx); err != nil {
			return err
		}
		resp.Serial, err = acknowledge(tx, reader, req.GetPrevious(), req.GetSerial())
		return err
	})
}

// A report is a request in the form that is stored. All that needs no store is done before the
// writer is taken.
type report struct {
	readings []reading
	gaps     []gap
	// names are by account.
	names map[string]string
}

// A reading is a response whose task has yet to be found.
type reading struct {
	Response

	turnStartedAt int64
}

// newReport makes a gap of a record that cannot be right. To refuse it would stop the count of
// all that follows in its transcript.
func newReport(req *coordv1.ReportUsageRequest) report {
	r := report{names: map[string]string{}}
	for agentID, name := range req.GetAgentNames() {
		r.names[label(agentID)] = label(name)
	}
	for _, record := range req.GetRecords() {
		switch next := newReading(record); {
		case record.GetId() == "" || !next.Plausible():
			r.gaps = append(r.gaps, newGap(&coordv1.UsageGap{
				Id:      "implausible " + record.GetAgentId(),
				AgentId: record.GetAgentId(),
				Editor:  record.GetEditor(),
				Reason:  "a response has no id, or counts that cannot be right",
			}))
		case next.Counts != Counts{}:
			r.readings = append(r.readings, next)
		}
	}
	for _, g := range req.GetGaps() {
		r.gaps = append(r.gaps, newGap(g))
	}
	return r
}

func newReading(record *coordv1.UsageRecord) reading {
	r := Response{
		Digest:   digestOf(record.GetId()),
		At:       record.GetAt(),
		Account:  label(record.GetAgentId()),
		Editor:   label(record.GetEditor()),
		Model:    label(record.GetModel()),
		replaces: record.GetReplaces(),
		Counts: Counts{
			Input:      record.GetInput(),
			Output:     record.GetOutput(),
			CacheRead:  record.GetCacheRead(),
			CacheWrite: record.GetCacheWrite(),
		},
	}
	if cost := record.GetCostUsd() * 1e9; cost > 0 && cost <= maxNanodollars {
		r.Nanodollars = int64(math.Round(cost))
	}
	return reading{Response: r, turnStartedAt: record.GetTurnStartedAt()}
}

// label makes a name from a transcript fit to be stored and shown.
func label(name string) string { return cmp.Or(shortLine(name, names.MaxLen), unknown) }

// shortLine returns at most limit characters of a text, with no control characters.
func shortLine(text string, limit int) string {
	line := terminal.CleanLine(text)
	if len(line) <= limit {
		return line
	}
	characters := []rune(line)
	return string(characters[:min(limit, len(characters))])
}

func (r report) save(tx *store.Tx) error {
	holds, err := r.loadHolds(tx)
	if err != nil {
		return err
	}
	batch := make(Responses, len(r.readings))
	for i, next := range r.readings {
		if next.At <= 0 || next.At > tx.Now()+maxAheadMs {
			next.At = tx.Now()
		}
		next.TaskID = next.taskAmong(holds[next.Account])
		next.StoredAt = tx.Now()
		batch[i] = next.Response
	}
	if err := batch.Apply(tx); err != nil {
		return err
	}

	for _, g := range r.gaps {
		if err := g.save(tx); err != nil {
			return err
		}
	}
	for account, name := range r.names {
		if err := nameAccount(tx, account, name); err != nil {
			return err
		}
	}
	return nil
}

// loadHolds opens the readings' accounts, and returns for each the holds that can bear on them.
func (r report) loadHolds(tx *store.Tx) (map[string][]tasks.Hold, error) {
	earliest := map[string]int64{}
	for _, next := range r.readings {
		if since, seen := earliest[next.Account]; !seen || next.turnStart() < since {
			earliest[next.Account] = next.turnStart()
		}
	}

	holds := map[string][]tasks.Hold{}
	for account, since := range earliest {
		agentID, err := openAccount(tx, account)
		if err != nil {
			return nil, err
		}
		holds[account], err = tasks.HoldsSince(tx, agentID, since)
		if err != nil {
			return nil, err
		}
		slices.SortFunc(holds[account], func(a, b tasks.Hold) int {
			return cmp.Or(cmp.Compare(b.BeganAt, a.BeganAt), cmp.Compare(b.EndedAt, a.EndedAt))
		})
	}
	return holds, nil
}

// turnStart returns when the response's turn began, or its own time if that is not known.
func (r reading) turnStart() int64 {
	if r.turnStartedAt > 0 {
		return min(r.turnStartedAt, r.At)
	}
	return r.At
}

// taskAmong returns the task that a response belongs to, or "". That is the last one that its
// agent had taken up and still held at some time in the turn. One that waited counts only if
// there is no other. The holds must start with the latest.
func (r reading) taskAmong(holds []tasks.Hold) string {
	var waiting string
	for _, hold := range holds {
		if hold.BeganAt > r.At || hold.EndedAt < r.turnStart() {
			continue
		}
		if !hold.Waiting {
			return hold.TaskID
		}
		waiting = cmp.Or(waiting, hold.TaskID)
	}
	return waiting
}
