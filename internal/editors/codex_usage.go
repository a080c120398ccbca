package editors

import (
	"cmp"
	"path/filepath"
)

// The hooks of a subagent of Codex name that subagent's own transcript.
var codexUsage = UsageFormat{
	ReadLine: readCodexUsage,
	Archived: codexArchivedTranscript,
}

// codexArchivedTranscript returns where Codex moves sessions/YEAR/MONTH/DAY/NAME to.
func codexArchivedTranscript(transcript string) string {
	home := filepath.Join(filepath.Dir(transcript), "../../../..")
	return filepath.Join(home, "archived_sessions", filepath.Base(transcript))
}

// readCodexUsage reads a line of Codex's. It passes over the events of type token_count, which
// repeat after an error, and whose totals a fork inherits.
func readCodexUsage(line []byte) ([]Response, error) {
	var in struct {
		Type      string `json:"type"`
		Timestamp string `json:"timestamp"`
		Payload   struct {
			Response string `json:"response_id"`
			Thread   string `json:"thread_id"`
			Model    string `json:"model"`
			Usage    struct {
				// Input includes the cache, and output includes reasoning.
				Input      *int64 `json:"input_tokens"`
				Output     *int64 `json:"output_tokens"`
				CacheRead  int64  `json:"cached_input_tokens"`
				CacheWrite int64  `json:"cache_write_input_tokens"`
			} `json:"usage"`
		} `json:"payload"`
	}
	if ok, err := decodeIfType(line, "token_usage_record", &in, &in.Type); !ok {
		return nil, err
	}
	usage := in.Payload.Usage
	if usage.Input == nil || usage.Output == nil {
		return nil, errNoCounts
	}
	return []Response{{
		// A provider need not give its responses an id.
		ID:         cmp.Or(in.Payload.Response, in.Payload.Thread+in.Timestamp),
		Model:      in.Payload.Model,
		At:         unixMilli(in.Timestamp),
		Input:      *usage.Input - usage.CacheRead - usage.CacheWrite,
		Output:     *usage.Output,
		CacheRead:  usage.CacheRead,
		CacheWrite: usage.CacheWrite,
	}}, nil
}
