package merge

import (
	"context"

	"github.com/agentcoord/coord/internal/bus/usage"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/jobs"
	"github.com/agentcoord/coord/internal/store/rows"
)

// addResponses takes the responses of models that we lack, or have smaller counts of. Their
// sums are left out, since storing a response adds it to ours.
func (p *plan) addResponses(ctx context.Context) error {
	var batch usage.Responses
	flush := func() error {
		var news usage.Responses
		err := p.ours.ws.Read(ctx, func(q store.Querier) (err error) {
			news, err = batch.News(q)
			return err
		})
		batch = nil
		if err != nil || len(news) == 0 {
			return err
		}
		p.added += int64(len(news))
		return p.addStep(ctx, news)
	}

	err := p.theirs.eachRow(ctx, p.theirs.schema["usage_responses"], "", nil, func(r rows.Row) error {
		batch = append(batch, usage.ResponseOf(r))
		if len(batch) < jobs.StepRows {
			return nil
		}
		return flush()
	})
	if err != nil || batch == nil {
		return err
	}
	return flush()
}

// addUsageGaps takes the later word on each transcript that could not be counted in full.
func (p *plan) addUsageGaps(ctx context.Context) error {
	reportedAt := map[string]int64{}
	err := p.ours.eachRow(ctx, p.ours.schema["usage_gaps"].WithColumns("id", "at"), "", nil, func(r rows.Row) error {
		reportedAt[r.Text("id")] = r.Int("at")
		return nil
	})
	if err != nil {
		return err
	}

	return p.theirs.eachRow(ctx, p.theirs.schema["usage_gaps"], "", nil, func(r rows.Row) error {
		if r.Int("at") <= reportedAt[r.Text("id")] {
			return nil
		}
		remove := rows.Remove("usage_gaps", r.Pick("id"))
		return p.batch.Add(ctx, remove, rows.Add("usage_gaps", p.importRow("usage_gaps", r)))
	})
}
