package supervisor

// This file has the command go on with its conversation. The daemon learns of that from hooks and
// leaves it in a file, where the supervisor finds it before each run, with or without a daemon.

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/proc"
)

// rerunSignal has a supervisor end its command, and run it again afresh.
const rerunSignal = syscall.SIGUSR1

// A Bookmark is the conversation that the next run goes on with. The zero value means none.
type Bookmark struct {
	editors.Conversation

	// SeenAt is when a hook last showed that the editor had it open.
	SeenAt time.Time `json:"seen_at,omitzero"`
}

func bookmarkPath(dir string) string { return filepath.Join(dir, "conversation.json") }

// SetBookmark replaces the bookmark of the supervisor in dir.
func SetBookmark(dir string, b Bookmark) error {
	if b.ID == "" {
		return os.RemoveAll(bookmarkPath(dir))
	}
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return renameio.WriteFile(bookmarkPath(dir), data, 0o600, renameio.WithTempDir(dir))
}

// ReadBookmark returns the zero Bookmark if the file is missing or damaged.
func ReadBookmark(dir string) Bookmark { return readJSON[Bookmark](bookmarkPath(dir)) }

// Rerun has the supervisor in dir end its command and start it afresh, and waits until it has.
func Rerun(ctx context.Context, dir string) error {
	before := ReadState(dir)
	if before.Phase != Running || !proc.Alive(before.Self) {
		return errors.New("its command is not running")
	}
	if err := SetBookmark(dir, Bookmark{}); err != nil {
		return err
	}
	if err := syscall.Kill(int(before.Self.GetPid()), rerunSignal); err != nil {
		return err
	}
	if !waitUntil(ctx, func() bool { return readStateFile(dir).Runs > before.Runs }) {
		return errors.New("its supervisor does not answer")
	}
	return nil
}

// nextCommand returns the command line of the next run, and notes in the state what it resumes.
func (s *supervisor) nextCommand() []string {
	s.state.Resumed = ""
	s.state.WhyAfresh = ""
	bookmark := ReadBookmark(s.dir)
	editor, err := editors.ByName(s.launch.Editor)
	if err != nil || bookmark.ID == "" {
		return s.launch.Argv
	}
	if why := s.abandoned[bookmark.ID]; why != "" {
		s.state.WhyAfresh = why
		return s.launch.Argv
	}

	argv, err := editor.ResumeCommand(s.launch.Argv, bookmark.Conversation, s.launch.Env.Get)
	if err != nil {
		s.state.WhyAfresh = err.Error()
		return s.launch.Argv
	}
	s.state.Resumed = bookmark.ID
	return argv
}

// refusedToResume reports whether the last run failed by itself, before any hook had shown its conversation.
func (s *supervisor) refusedToResume(exit *os.ProcessState) bool {
	const firstSignalStatus = 128 // A wrapper adds this to the signal that has killed its child.
	wasKilled := !exit.Exited() || exit.ExitCode() > firstSignalStatus
	hasOpened := ReadBookmark(s.dir).SeenAt.After(s.state.StartedAt)
	return s.state.Resumed != "" && !wasKilled && !hasOpened && time.Since(s.state.StartedAt) < stableAfter
}

// abandonConversation keeps later runs from resuming what the last one has. Why is a clause.
func (s *supervisor) abandonConversation(why string) { s.abandoned[s.state.Resumed] = why }
