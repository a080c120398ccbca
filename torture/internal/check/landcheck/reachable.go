package landcheck

import "context"

// checkReachable checks that each acknowledged completion is stored, and that each completed task has
// a commit with what its holder wrote, which no `git gc` would remove. The agents' branches and the
// reflogs do not count, since those move on and expire.
func (ck *checker) checkReachable(ctx context.Context) error {
	for _, id := range ck.Completed {
		if status := ck.tasks[id].Status; status != "completed" {
			ck.violate(Reachable, "the completion of task %.8s was acknowledged, but its status is %q", id, status)
		}
	}

	commits, err := ck.repo.git(ctx, "rev-list", "--glob=refs/coord", target)
	if err != nil {
		return err
	}
	reachable := setOf(commits)
	for _, j := range ck.Jobs {
		for _, t := range ck.tasks.Chain(j.Task) {
			switch {
			case t.Status != "completed":
			case !reachable[t.Work]:
				ck.violate(Reachable, "no lasting ref reaches the work of task %.8s, commit %.12q", t.ID, t.Work)
			case !ck.repo.hasWorkOf(ctx, t.Work, j.File, t.ID):
				ck.violate(Reachable, "the work of task %.8s lacks what its holder wrote to %s", t.ID, j.File)
			}
		}
	}
	return nil
}
