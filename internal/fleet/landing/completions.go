package landing

// This file keeps which completions have been looked at, with auto on or off. So a new daemon finds
// those that the last one missed, and lands nothing that completed before auto was set or was canceled since.
//
// Each has an empty file of its own. The time of the latest would not do, as they are told in any order.

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"cdr.dev/slog/v3"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxMissedAge is how long ago a task can have completed for a new daemon to land it unasked.
const maxMissedAge = 12 * time.Hour

func isRecent(completedAt int64) bool { return time.Since(time.UnixMilli(completedAt)) < maxMissedAge }

func (s *Service) completionsDir() string {
	return filepath.Join(s.opts.Workspace.Dir(), "completions")
}

// completionFile has a name that starts with the time of the completion.
func (s *Service) completionFile(task *coordv1.Task) string {
	return filepath.Join(s.completionsDir(), fmt.Sprintf("%d-%s", task.GetCompletedAt(), url.PathEscape(task.GetId())))
}

// wasMissed reports whether a task has completed lately, and has not been looked at.
func (s *Service) wasMissed(task *coordv1.Task) bool {
	_, err := os.Stat(s.completionFile(task))
	return isRecent(task.GetCompletedAt()) && errors.Is(err, os.ErrNotExist)
}

func (s *Service) noteCompletion(ctx context.Context, task *coordv1.Task) {
	err := os.MkdirAll(s.completionsDir(), 0o700)
	if err == nil {
		err = os.WriteFile(s.completionFile(task), nil, 0o600)
	}
	if err != nil {
		s.opts.Log.Warn(ctx, "cannot note a completion", slog.Error(err))
	}
}

// forgetOldCompletions removes the files of the completions that are too old to count as missed.
func (s *Service) forgetOldCompletions() {
	files, _ := os.ReadDir(s.completionsDir()) // It is absent until the first completion.
	for _, file := range files {
		digits, _, _ := strings.Cut(file.Name(), "-")
		if completedAt, err := strconv.ParseInt(digits, 10, 64); err == nil && !isRecent(completedAt) {
			_ = os.Remove(filepath.Join(s.completionsDir(), file.Name())) // The next daemon tries again.
		}
	}
}
