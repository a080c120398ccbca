package meter

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// maxBatch is the most records in one call. Larger batches are stored faster, and hold up other writes for longer.
	maxBatch = 3000
	// maxCheckpoints is the most conversations that end in one batch, each with at most one gap.
	maxCheckpoints = 500
	// busTimeout is how long a batch waits for a hub that may be away.
	busTimeout = 20 * time.Second
	// askTimeout is how long a round waits for its first answer, which costs the bus no write.
	askTimeout = 5 * time.Second
)

// A reporter sends what a round finds to the bus. One batch is under way while the next is
// filled. After an error it must not be used again.
type reporter struct {
	bus   coordv1.DRPCUsageServiceClient
	store *store.Workspace
	// reader is a digest of [Options.Name], and serial the number of the last batch that was sent.
	reader string
	serial int64

	next    batch
	sending errgroup.Group
}

// A batch is one call to the bus, and the progress that holds once that has answered.
type batch struct {
	previous    int64
	serial      int64
	records     []*coordv1.UsageRecord
	gaps        []*coordv1.UsageGap
	names       map[string]string
	checkpoints []checkpoint
}

func (b batch) hasNews() bool { return len(b.records)+len(b.gaps) > 0 }

// newReporter asks the bus for the last batch that it has. It may have lost later ones, as after
// a forced unlink or a hub's restore. Their conversations are then marked to be read again.
func (m *Meter) newReporter(ctx context.Context) (*reporter, error) {
	r := &reporter{bus: m.bus, store: m.opts.Store, reader: fmt.Sprintf("%.16x", sha256.Sum256([]byte(m.opts.Name)))}
	busCtx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	resp, err := r.bus.ReportUsage(busCtx, &coordv1.ReportUsageRequest{Reader: r.reader})
	if err != nil {
		return nil, err
	}
	r.serial = resp.GetSerial()
	return r, markLost(ctx, r.store, r.serial)
}

// addRecord adds a record. Editors write one response on several lines in a row, and those become one record.
func (r *reporter) addRecord(ctx context.Context, record *coordv1.UsageRecord) error {
	records := r.next.records
	if len(records) > 0 && records[len(records)-1].GetId() == record.GetId() {
		mergeCopy(records[len(records)-1], record)
		return nil
	}
	if len(records) == maxBatch {
		if err := r.send(ctx); err != nil {
			return err
		}
	}
	r.next.records = append(r.next.records, record)
	return nil
}

func (r *reporter) addGap(gap *coordv1.UsageGap) { r.next.gaps = append(r.next.gaps, gap) }

// addNames adds the names of agents, by id.
func (r *reporter) addNames(names map[string]string) {
	if r.next.names == nil {
		r.next.names = map[string]string{}
	}
	maps.Copy(r.next.names, names)
}

// addCheckpoint has a checkpoint stored once the bus has all that was added before it.
func (r *reporter) addCheckpoint(ctx context.Context, point checkpoint) error {
	r.next.checkpoints = append(r.next.checkpoints, point)
	if len(r.next.checkpoints) < maxCheckpoints {
		return nil
	}
	return r.send(ctx)
}

// send waits for the batch that is under way, and starts the next.
func (r *reporter) send(ctx context.Context) error {
	if err := r.wait(); err != nil {
		return err
	}
	b := r.next
	r.next = batch{}
	b.previous = r.serial
	if b.hasNews() {
		// With the clock, no number is used twice, even by way of two buses.
		r.serial = max(r.serial+1, time.Now().UnixMilli())
	}
	b.serial = r.serial
	r.sending.Go(func() error { return r.deliver(ctx, b) })
	return nil
}

// wait returns once no batch is under way, with the error of the one that has failed.
func (r *reporter) wait() error { return r.sending.Wait() }

func (r *reporter) deliver(ctx context.Context, b batch) error {
	if b.hasNews() {
		busCtx, cancel := context.WithTimeout(ctx, busTimeout)
		defer cancel()
		req := &coordv1.ReportUsageRequest{
			Reader:     r.reader,
			Serial:     b.serial,
			Previous:   b.previous,
			Records:    b.records,
			Gaps:       b.gaps,
			AgentNames: b.names,
		}
		if _, err := r.bus.ReportUsage(busCtx, req); err != nil {
			return err
		}
	}
	return saveCheckpoints(ctx, r.store, b.serial, b.checkpoints)
}
