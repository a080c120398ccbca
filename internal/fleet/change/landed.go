package change

import "context"

// TaskTrailer starts the line by which a landed commit names a task.
const TaskTrailer = "Coord-Task: "

// FindLanded returns the commit on a target that holds a task which has landed as landed. That is another
// commit if the target has been rebased since, and "" if it has been moved back.
func (r Repo) FindLanded(ctx context.Context, t Target, taskID, landed string) (string, error) {
	if landed == "" || r.Git.IsAncestor(ctx, landed, t.Tip) {
		return landed, nil
	}
	return r.Git.Run(ctx, "rev-list", "-1", "--basic-regexp", "--grep=^"+TaskTrailer+taskID+"$", t.Tip, "--")
}
