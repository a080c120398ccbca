package night

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/torture/internal/check/landcheck"
	"github.com/agentcoord/coord/torture/internal/job"
)

// maxBacklog is the number of outstanding jobs from which the person sends no more.
const maxBacklog = 8

// A sentJob is a job with the id of its task.
type sentJob struct {
	job.Job

	task string
}

// shuffledBatches returns every kind of job, so that even a short run has them all. The jobs of a batch
// are sent together, so two rivals are mostly worked on at once.
func (p *person) shuffledBatches() [][]job.Job {
	rivals := func(kind job.Kind, folder string, n int) []job.Job {
		j := job.Job{Kind: kind, Path: fmt.Sprintf("%s/%d-%d", folder, len(p.jobs), n)}
		return []job.Job{j, j}
	}
	batches := [][]job.Job{
		{{Kind: job.Plain}, {Kind: job.Plain, Forgets: true}},
		{{Kind: job.Broken}},
		rivals(job.Clash, "lists", 1),
		rivals(job.Clash, "lists", 2),
		rivals(job.Seat, "seats", 1),
		rivals(job.Seat, "seats", 2),
	}
	if len(p.jobs) == 0 {
		for _, name := range []string{"staged", "edited", "deleted", "untracked", "ignored"} {
			batches = append(batches, []job.Job{{Kind: job.Intrude, Path: deskFolder + "/" + name}})
		}
	}
	p.rand.Shuffle(len(batches), func(i, j int) { batches[i], batches[j] = batches[j], batches[i] })
	return batches
}

// sendJobs sends the next batch. Every other one is followed by a job that depends on its last.
func (p *person) sendJobs(ctx context.Context) error {
	if len(p.batches) == 0 {
		p.batches = p.shuffledBatches()
	}
	batch := p.batches[0]
	p.batches = p.batches[1:]
	for _, j := range batch {
		if err := p.send(ctx, j, ""); err != nil {
			return err
		}
	}
	if len(p.batches)%2 == 1 {
		return nil
	}
	last := p.jobs[len(p.jobs)-1]
	return p.send(ctx, job.Job{Kind: job.Plain, Needs: last.Name}, last.task)
}

// send repeats a task under its key until that is acknowledged.
func (p *person) send(ctx context.Context, j job.Job, after string) error {
	j.Name = strconv.Itoa(len(p.jobs) + 1)
	description, err := json.Marshal(j)
	if err != nil {
		return err
	}
	args := []string{"task", "send", "anyone", string(description), "--key", "job-" + j.Name}
	if after != "" {
		args = append(args, "--after", after)
	}

	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var task struct{ ID string }
	var sendErr error
	err = retry.Until(ctx, time.Second, func() error {
		sendErr = p.Machine.JSON(ctx, &task, args...)
		return sendErr
	})
	if err != nil {
		return fmt.Errorf("send job %s: %w: %w", j.Name, err, sendErr)
	}

	p.log.Printf("person: task %s is %s", task.ID, description)
	p.jobs = append(p.jobs, sentJob{Job: j, task: task.ID})
	sent := landcheck.Job{Task: task.ID, After: after, File: j.File(), Obstructed: j.Kind == job.Intrude}
	p.journal.Jobs = append(p.journal.Jobs, sent)
	return nil
}
