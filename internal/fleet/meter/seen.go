package meter

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// An event is what the meter needs of one hook. Times in this package are in Unix milliseconds.
type event struct {
	at           int64
	kind         editors.Kind
	host         string
	editor       string
	process      process
	conversation string
	transcript   string
	// size is that of the transcript at a prompt.
	size int64
	// agentID and agentName are empty if the bus has not said them.
	agentName string
	agentID   string
	subagent  bool
	// failed says that the model's API has refused a request.
	failed bool
}

func newEvent(req *coordv1.HookRequest, turn *coordv1.ReportTurnResponse, now time.Time) event {
	origin := req.GetCaller().GetOrigin()
	hook := req.GetEvent()
	ev := event{
		at:           now.UnixMilli(),
		kind:         editors.Kind(hook.GetKind()),
		host:         origin.GetHost(),
		editor:       origin.GetClient(),
		process:      editorOf(origin),
		conversation: origin.GetConversation(),
		transcript:   hook.GetTranscript(),
		agentID:      turn.GetAgentId(),
		agentName:    turn.GetName(),
		subagent:     hook.GetSubagent(),
		failed:       hook.GetFailure() != nil,
	}
	if ev.kind == editors.Prompt && filepath.IsAbs(ev.transcript) {
		if info, err := os.Stat(ev.transcript); err == nil {
			ev.size = info.Size()
		}
	}
	return ev
}

// conversationID is the same for all events of a conversation, also after it was resumed.
func (ev event) conversationID() string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", ev.host, ev.editor, ev.conversation)))
}

// seen is what the hooks of one conversation have said.
type seen struct {
	Editor       string `json:"editor"`
	Conversation string `json:"conversation"`
	// Transcripts are all the paths that they have named.
	Transcripts []string `json:"transcripts,omitempty"`
	// Names has those of its agents, by id.
	Names map[string]string `json:"names,omitempty"`
	// Stints has at least one, and ends with the present one.
	Stints []stint `json:"stints"`

	// WorkedAt is the time of the last hook that was part of a turn.
	WorkedAt int64 `json:"worked_at,omitempty"`
	// InTurn says that the latest turn has not ended.
	InTurn bool `json:"in_turn,omitempty"`
	// Ended says that the last hook has closed the conversation.
	Ended bool `json:"ended,omitempty"`
	// Process is the editor's.
	Process process `json:"process"`
}

// A process is a [coordv1.Process] as it is stored.
type process struct {
	PID     int32 `json:"pid"`
	Started int64 `json:"started"`
}

// editorOf returns the process that has run a hook.
func editorOf(origin *coordv1.Origin) process {
	editor := proc.EditorOf(origin)
	return process{PID: editor.GetPid(), Started: editor.GetStarted()}
}

func (p process) isAlive() bool { return proc.Alive(&coordv1.Process{Pid: p.PID, Started: p.Started}) }

// apply takes in the conversation's next event.
func (s *seen) apply(ev event) {
	s.Editor = ev.editor
	s.Conversation = ev.conversation
	s.Process = ev.process
	s.Ended = ev.kind == editors.End
	if filepath.IsAbs(ev.transcript) && !slices.Contains(s.Transcripts, ev.transcript) {
		s.Transcripts = append(s.Transcripts, ev.transcript)
	}
	s.applyAgent(ev)

	switch {
	case ev.kind == editors.Start:
	case ev.kind == editors.End:
		s.InTurn = false
	case ev.kind == editors.Prompt && !ev.subagent:
		s.addStint(stint{
			From:       ev.at,
			AgentID:    s.present().AgentID,
			Turn:       ev.at,
			Transcript: slices.Index(s.Transcripts, ev.transcript),
			Offset:     ev.size,
		})
		s.WorkedAt = ev.at
		s.InTurn = true
	case ev.kind == editors.Stop || ev.kind == editors.Idle:
		s.WorkedAt = ev.at
		s.InTurn = false
		if ev.failed {
			s.present().AnsweredAt = 0
		} else if ev.kind == editors.Stop {
			s.present().AnsweredAt = ev.at
		}
	default:
		s.WorkedAt = ev.at
	}
}

// applyAgent notes whose conversation it is from the event on.
func (s *seen) applyAgent(ev event) {
	if ev.agentName != "" {
		if s.Names == nil {
			s.Names = map[string]string{}
		}
		s.Names[ev.agentID] = ev.agentName
	}

	switch {
	case len(s.Stints) == 0:
		s.addStint(stint{From: ev.at, AgentID: ev.agentID})
	case ev.agentID == "" || ev.agentID == s.present().AgentID:
	case s.present().AgentID == "":
		for i := range s.Stints {
			s.Stints[i].AgentID = ev.agentID
		}
	default:
		next := *s.present()
		next.From = ev.at
		next.AgentID = ev.agentID
		s.addStint(next)
	}
}
