package editors

import "path/filepath"

var geminiUsage = UsageFormat{
	ReadLine:    readGeminiUsage,
	SubagentDir: geminiSubagentDir,
}

// geminiSubagentDir returns a folder beside the transcript.
func geminiSubagentDir(transcript, conversation string) string {
	return filepath.Join(filepath.Dir(transcript), conversation)
}

// readGeminiUsage reads a line of Gemini CLI's, which writes a message again at each change.
// The lines that rewind or patch a conversation take back no tokens.
func readGeminiUsage(line []byte) ([]Response, error) {
	var in struct {
		Type      string `json:"type"`
		ID        string `json:"id"`
		Timestamp string `json:"timestamp"`
		Model     string `json:"model"`
		Tokens    *struct {
			// Input includes what was cached. Thoughts and the prompts of the API's own tools are apart.
			Input    *int64 `json:"input"`
			Output   *int64 `json:"output"`
			Cached   int64  `json:"cached"`
			Thoughts int64  `json:"thoughts"`
			Tool     int64  `json:"tool"`
			Total    int64  `json:"total"`
		} `json:"tokens"`
	}
	if ok, err := decodeIfType(line, "gemini", &in, &in.Type); !ok {
		return readGeminiInterrupt(line), err
	}
	tokens := in.Tokens
	if tokens == nil { // The editor wrote this itself, or a later line has the counts.
		return nil, nil
	}
	if tokens.Input == nil || tokens.Output == nil {
		return nil, errNoCounts
	}
	responses := []Response{{
		ID:        in.ID,
		Model:     in.Model,
		At:        unixMilli(in.Timestamp),
		Input:     *tokens.Input - tokens.Cached + tokens.Tool,
		Output:    *tokens.Output + tokens.Thoughts,
		CacheRead: tokens.Cached,
		Replaces:  true,
	}}
	if tokens.Total > *tokens.Input+*tokens.Output+tokens.Thoughts+tokens.Tool {
		return responses, errUnknownCounts
	}
	return responses, nil
}

// readGeminiInterrupt reads the note of an interrupt, after which the turn ends with the usual hook.
func readGeminiInterrupt(line []byte) []Response {
	var in struct {
		Type    string `json:"type"`
		ID      string `json:"id"`
		Content string `json:"content"`
	}
	if ok, _ := decodeIfType(line, "info", &in, &in.Type); !ok || in.Content != "Request cancelled." {
		return nil
	}
	return []Response{{ID: in.ID, IsInterrupt: true}}
}
