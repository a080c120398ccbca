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
	// EndedAt is when it reached a final phase, unless it was killed first.
	EndedAt time.Time `json:"ended_at,omitzero"`
	// Crashes are the latest ones, the oldest first.
	Crashes []Crash `json:"crashes,omitempty"`

	// Resumed is the id of the conversation that the last run was told to go on with. If there
	// was one and the run has started afresh, WhyAfresh is a clause that says why.
	Resumed   string `json:"resumed,omitempty"`
	WhyAfresh string `json:"why_afresh,omitempty"`

	// CanRerun says that the supervisor answers [Rerun]. It can be of an older release than the daemon.
	CanRerun bool `json:"can_rerun,omitempty"`

	// Dir is the folder that the command runs in.
	Dir string `json:"dir,omitempty"`
	// Self is the supervisor's process, and Command that of the latest run.
	Self    *coordv1.Process `json:"self"`
	Command *coordv1.Process `json:"command,omitempty"`
}

// A Crash is a run that has ended with an error.
type Crash struct {
	At     time.Time `json:"at"`
	Reason string    `json:"reason"`
}

// Live reports whether the command runs, or will run again.
func (s State) Live() bool { return s.Phase == Running || s.Phase == BackingOff }

// The reasons of the phase [Exited].
const (
	cleanExit  = "exited with status 0"
	paneClosed = "exited: its tmux pane was closed"
	terminated = "exited: it was told to end, as at a shutdown"
	vanished   = "exited: its tmux pane is gone, as after a reboot"
)

// ExitedCleanly reports whether the command has ended by itself with status 0.
func (s State) ExitedCleanly() bool { return s.Phase == Exited && s.Reason == cleanExit }

// WasEndedFromOutside reports whether the command was ended together with its supervisor.
func (s State) WasEndedFromOutside() bool { return s.Phase == Exited && s.Reason != cleanExit }

// PaneWasClosed reports whether that came from tmux alone.
func (s State) PaneWasClosed() bool { return s.Phase == Exited && s.Reason == paneClosed }

// NeverStarted reports whether the command could not be started at all.
func (s State) NeverStarted() bool { return s.Phase == GaveUp && s.Runs == 1 }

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
		s.Reason = vanished
	}
	return s
}

func statePath(dir string) string { return filepath.Join(dir, "state.json") }

// readStateFile returns the zero State if the file is missing or damaged.
func readStateFile(dir string) State { return readJSON[State](statePath(dir)) }

// readJSON returns the zero value if the file is missing or damaged.
func readJSON[T any](path string) T {
	var value, zero T
	data, err := os.ReadFile(path)
	if err != nil || json.Unmarshal(data, &value) != nil {
		return zero
	}
	return value
}

func writeStateFile(dir string, s State) error {
	data, err := json.Marshal(s)
	if err != nil {
		return err
	}
	return renameio.WriteFile(statePath(dir), data, 0o600, renameio.WithTempDir(dir))
}
