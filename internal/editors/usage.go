package editors

import (
	"bytes"
	"errors"
	"time"

	fastjson "github.com/segmentio/encoding/json"
)

// UsageFormat is how the counts of tokens are read from an editor's transcripts. A transcript
// is either JSON Lines, for ReadLine, or a SQLite database, for Query.
type UsageFormat struct {
	// ReadLine returns the responses in one line, of which most lines have none. Long strings
	// and arrays in the line have been emptied. It fails if the line should have counts
	// and they cannot all be read.
	ReadLine func(line []byte) ([]Response, error)
	// SubagentDir returns the folder below which a conversation's subagents have their
	// transcripts. It is not needed if their hooks name those.
	SubagentDir func(transcript, conversation string) string
	// Archived returns where a transcript is once the user has archived its conversation.
	Archived func(transcript string) string

	// Query selects the responses of the conversation ?1 and its subagents that have changed
	// after the time ?2, in the order of that change. Its columns are the time of the change, and
	// then the fields of a [Response], up to its cost.
	Query string
}

// IsKnown reports whether the editor's usage can be read at all.
func (f UsageFormat) IsKnown() bool { return f.ReadLine != nil || f.Query != "" }

// Response is what one answer of a model has used.
type Response struct {
	// ID is the same in each copy of the response, such as that in a fork's transcript.
	ID    string
	Model string
	// At is in Unix milliseconds, or 0 if the transcript does not say.
	At int64

	// The four counts are disjoint, and reasoning counts as output.
	Input      int64
	Output     int64
	CacheRead  int64
	CacheWrite int64

	// CostUSD is the editor's own figure, or 0 if it has none.
	CostUSD float64
	// Replaces says that the last copy has the right counts. Otherwise the largest has.
	Replaces bool
	// IsInterrupt says that the person has cut it off, so that its turn may have no counts.
	// That is for an editor whose hooks do not tell.
	IsInterrupt bool
}

var (
	errNoCounts      = errors.New("a response has no counts of tokens where they are expected")
	errUnknownCounts = errors.New("a response has used more tokens than its known counts add up to")
	errTwoValues     = errors.New("a line has more than one value")
)

// MayBePrompt reports whether a line of JSON may be a prompt. A subagent's transcript has one
// even if its model has never answered.
func MayBePrompt(line []byte) bool { return bytes.Contains(line, []byte(`"user"`)) }

// decodeIfType decodes a line into v if its "type" is that word, and reports whether it is.
// TypeOf points into v. A line that lacks the word, as most do, is not parsed.
func decodeIfType(line []byte, word string, v any, typeOf *string) (bool, error) {
	if !bytes.Contains(line, []byte(`"`+word+`"`)) {
		return false, nil
	}
	rest, err := fastjson.Parse(line, v, fastjson.DontMatchCaseInsensitiveStructFields)
	if err == nil && len(rest) > 0 {
		return false, errTwoValues
	}
	if err == nil {
		return *typeOf == word, nil
	}

	// A line of another type may have the same keys, with other meanings.
	var other struct {
		Type any `json:"type"`
	}
	if fastjson.Unmarshal(line, &other) == nil && other.Type != word {
		return false, nil
	}
	return false, err
}

// unixMilli returns a time in RFC 3339 as [Response.At] has it.
func unixMilli(text string) int64 {
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return 0
	}
	return at.UnixMilli()
}
