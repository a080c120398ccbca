package supervisor

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Phase is what a supervisor is doing.
type Phase string

// The phases. The last two are final.
const (
	Running    Phase = "running"
	BackingOff Phase = "resting" // between a crash and the next run
	Exited     Phase = "exited"  // the command exited with status 0, or its pane was closed
	GaveUp     Phase = "gave_up" // the command cannot be started, or crashes too often
)

// State is what a supervisor writes to the state file in its folder.
type State struct {
	Phase Phase `json:"phase"`
	// Runs counts the starts of the command, of which the last was at StartedAt.
	Runs      int       `json:"runs"`
	StartedAt time.Time `json:"started_at"`
	// Reason says how the last run ended, and Output has its last lines.
	Reason string `json:"reason,omitempty"`
	Output string `json:"output,omitempty"`

	// Dir is the folder that the command runs in.
	Dir string `json:"dir,omitempty"`
	// Self is the supervisor's process, and Command that of the latest run.
	Self    *coordv1.Process `json:"self"`
	Command *coordv1.Process `json:"command,omitempty"`
}

// Live reports whether the command runs, or will run again.
func (s State) Live() bool { return s.Phase == Running || s.Phase == BackingOff }

// cleanExit is the reason of a command that has ended by itself, and has not failed.
const cleanExit = "exited with status 0"

// ExitedCleanly reports whether the command has ended by itself with status 0.
func (s State) ExitedCleanly() bool { return s.Phase == Exited && s.Reason == cleanExit }

func (s State) isFinal() bool { return s.Phase == Exited || s.Phase == GaveUp }

// ReadState returns the state of the supervisor in dir. One that was killed before it could
// write its final state, or that never wrote any, is reported as [Exited].
func ReadState(dir string) State {
	s := readStateFile(dir)
	if s.isFinal() || proc.Alive(s.Self) {
		return s
	}

	// It may have written its final state between the read and the check of its process.
	s = readStateFile(dir)
	if !s.isFinal() {
		s.Phase = Exited
		s.Reason = "exited: its tmux pane is gone"
	}
	return s
}

func statePath(dir string) string { return filepath.Join(dir, "state.json") }

// readStateFile returns the zero State if the file is missing or damaged.
func readStateFile(dir string) State {
	data, err := os.ReadFile(statePath(dir))
	if err != nil {
		return State{}
	}
	var s State
	if err := json.Unmarshal(data, &s); err != nil {
		return State{}
	}
	return s
}

func writeStateFile(dir string, s State) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return renameio.WriteFile(statePath(dir), data, 0o600, renameio.WithTempDir(dir))
}
