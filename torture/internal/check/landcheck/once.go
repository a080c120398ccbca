package landcheck

import (
	"context"
	"slices"
	"strings"
)

// checkOnce checks that at most one commit of the target names a task or changes its file, that the
// store has that very commit as the task's landing, and that the target ends with the chain's last work.
func (ck *checker) checkOnce(ctx context.Context) error {
	landings, err := ck.repo.landings(ctx)
	if err != nil {
		return err
	}
	for _, j := range ck.Jobs {
		chain := ck.tasks.Chain(j.Task)
		commits := slices.Clone(landings[j.File])
		for _, t := range chain {
			commits = append(commits, landings[t.ID]...)
		}
		slices.Sort(commits)
		ck.checkLanding(ctx, j, chain, slices.Compact(commits))
	}
	return nil
}

// checkLanding compares a chain with the commits that have landed any of it.
func (ck *checker) checkLanding(ctx context.Context, j Job, chain []Task, commits []string) {
	if len(commits) > 1 {
		ck.violate(Once, "task %.8s has landed in %d commits: %.12s", j.Task, len(commits), commits)
		return
	}
	landed := strings.Join(commits, "")
	var last Task
	for _, t := range chain {
		if t.Status != "completed" {
			continue
		}
		last = t
		if t.Landed != landed {
			ck.violate(Once, "task %.8s counts as landed in %.12q, but the target has it in %.12q", t.ID, t.Landed, landed)
		}
	}
	if landed != "" && !ck.repo.hasWorkOf(ctx, target, j.File, last.ID) {
		ck.violate(Once, "%s on the target is not the last completed work of task %.8s", j.File, j.Task)
	}
}

// landings returns the commits of the target by the paths that they change, and by the ids in their trailers.
func (r Repository) landings(ctx context.Context) (map[string][]string, error) {
	lines, err := r.git(ctx, "log", "--name-only", "--no-renames",
		"--format=commit %H%n%(trailers:key=Coord-Task,valueonly)", r.Start+".."+target)
	landings := map[string][]string{}
	var commit string
	for _, line := range lines {
		if id, isCommit := strings.CutPrefix(line, "commit "); isCommit {
			commit = id
			continue
		}
		landings[line] = append(landings[line], commit)
	}
	return landings, err
}

// checkAllLanded checks that no job is left which could complete or land.
func (ck *checker) checkAllLanded() {
	for _, j := range ck.tasks.Outstanding(ck.Jobs) {
		ck.violate(Once, "%s could land, but has not: %s", j.File, ck.tasks.Chain(j.Task))
	}
}
