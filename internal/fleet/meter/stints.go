package meter

import "slices"

// maxStints is how many stints a conversation remembers. A response is nearly always read
// within its own stint or the next.
const maxStints = 32

// A stint is a stretch of a conversation with one agent and one turn. It lasts until the next.
type stint struct {
	From    int64  `json:"from"`
	AgentID string `json:"agent_id,omitempty"`
	// Turn is when the turn began, or 0 if no prompt was seen.
	Turn int64 `json:"turn,omitempty"`
	// Transcript is an index of [seen.Transcripts], and Offset is where the turn begins in that file.
	Transcript int   `json:"transcript,omitempty"`
	Offset     int64 `json:"offset,omitempty"`
	// AnsweredAt is when the turn ended with an answer of the model. It is 0 for one that goes
	// on, was interrupted, or has failed.
	AnsweredAt int64 `json:"answered_at,omitempty"`
}

func (s *seen) addStint(next stint) {
	s.Stints = append(s.Stints, next)
	s.Stints = s.Stints[max(len(s.Stints)-maxStints, 0):]
}

func (s *seen) present() *stint { return &s.Stints[len(s.Stints)-1] }

// stintAt returns the stint of a time. The history from before the first goes to that one's agent.
func (s *seen) stintAt(at int64) stint {
	for _, candidate := range slices.Backward(s.Stints) {
		if candidate.From <= at {
			return candidate
		}
	}
	return stint{AgentID: s.Stints[0].AgentID}
}

// stintOfLine returns the stint in which the line at an offset was written. It is zero if that
// is not known, as for a subagent's transcript.
func (s *seen) stintOfLine(path string, offset int64) stint {
	transcript := slices.Index(s.Transcripts, path)
	if transcript < 0 {
		return stint{}
	}
	for _, candidate := range slices.Backward(s.Stints) {
		if candidate.Transcript == transcript && candidate.Offset <= offset {
			return candidate
		}
	}
	return stint{}
}
