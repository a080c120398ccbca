package meter

import (
	"context"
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
)

// A reporter sends what a round finds to the bus. One batch is under way while the next is
// filled. After an error it must not be used again.
type reporter struct {
	bus   coordv1.DRPCUsageServiceClient
	store *store.Workspace

	next    batch
	sending errgroup.Group
}

// A batch is one call to the bus, and the progress that holds once that has answered.
type batch struct {
	records     []*coordv1.UsageRecord
	gaps        []*coordv1.UsageGap
	checkpoints []checkpoint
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
	r.sending.Go(func() error { return r.deliver(ctx, b) })
	return nil
}

// wait returns once no batch is under way, with the error of the one that has failed.
func (r *reporter) wait() error { return r.sending.Wait() }

func (r *reporter) deliver(ctx context.Context, b batch) error {
	if len(b.records)+len(b.gaps) > 0 {
		busCtx, cancel := context.WithTimeout(ctx, busTimeout)
		defer cancel()
		req := &coordv1.ReportUsageRequest{Caller: &coordv1.Caller{}, Records: b.records, Gaps: b.gaps}
		if _, err := r.bus.ReportUsage(busCtx, req); err != nil {
			return err
		}
	}
	return saveCheckpoints(ctx, r.store, b.checkpoints)
}
