package editors

import (
	"fmt"
	"path/filepath"
	"strings"
)

var claudeUsage = UsageFormat{
	ReadLine:    readClaudeUsage,
	SubagentDir: claudeSubagentDir,
}

// claudeSubagentDir returns a folder beside the transcript.
func claudeSubagentDir(transcript, _ string) string {
	return filepath.Join(strings.TrimSuffix(transcript, ".jsonl"), "subagents")
}

// claudeCounts is the usage that Anthropic's API reports. Its input leaves out the cache.
type claudeCounts struct {
	Input      *int64 `json:"input_tokens"`
	Output     *int64 `json:"output_tokens"`
	CacheRead  int64  `json:"cache_read_input_tokens"`
	CacheWrite int64  `json:"cache_creation_input_tokens"`

	// Iterations are the steps that the API took for the response. They have a type, and some a model.
	Iterations []claudeCounts `json:"iterations"`
	Type       string         `json:"type"`
	Model      string         `json:"model"`
}

// readClaudeUsage reads a line of Claude Code's, which writes one for each block of a response.
//
// It gives no cost. The editor's own figure is one sum for the conversation, written as the
// editor exits, and cannot be divided among tasks.
func readClaudeUsage(line []byte) ([]Response, error) {
	var in struct {
		Type      string `json:"type"`
		Timestamp string `json:"timestamp"`
		Message   struct {
			ID    string       `json:"id"`
			Model string       `json:"model"`
			Usage claudeCounts `json:"usage"`
		} `json:"message"`
	}
	if ok, err := decodeIfType(line, "assistant", &in, &in.Type); !ok {
		return nil, err
	}
	message := in.Message
	if message.Model == "<synthetic>" { // The editor wrote this itself, as it does for an error.
		return nil, nil
	}

	at := unixMilli(in.Timestamp)
	own, err := message.Usage.response(message.ID, message.Model, at)
	if err != nil {
		return nil, err
	}
	responses := []Response{own}
	for i, step := range message.Usage.Iterations {
		// An advisor is another model, whose tokens are not among the response's own.
		if step.Type != "advisor_message" {
			continue
		}
		advice, err := step.response(fmt.Sprintf("%s/%d", message.ID, i), step.Model, at)
		if err != nil {
			return nil, err
		}
		responses = append(responses, advice)
	}
	return responses, nil
}

func (c claudeCounts) response(id, model string, at int64) (Response, error) {
	if c.Input == nil || c.Output == nil {
		return Response{}, errNoCounts
	}
	return Response{
		ID:         id,
		Model:      model,
		At:         at,
		Input:      *c.Input,
		Output:     *c.Output,
		CacheRead:  c.CacheRead,
		CacheWrite: c.CacheWrite,
	}, nil
}
