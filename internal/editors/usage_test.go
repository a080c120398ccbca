package editors_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/internal/editors"
)

func TestReadingUsage(t *testing.T) {
	const at = `"timestamp":"1970-01-01T01:00:01.500+01:00"`
	counted := editors.Response{ID: "r", Model: "m", At: 1500, Input: 1, Output: 20, CacheRead: 300, CacheWrite: 4000}
	for _, test := range []struct {
		name    string
		editor  string
		line    string
		want    []editors.Response
		wantErr bool
	}{{
		name: "input without the cache", editor: "claude",
		line: `{"type":"assistant",` + at + `,"message":{"id":"r","model":"m","usage":
			{"input_tokens":1,"output_tokens":20,"cache_read_input_tokens":300,"cache_creation_input_tokens":4000}}}`,
		want: []editors.Response{counted},
	}, {
		name: "an advisor", editor: "claude",
		line: `{"type":"assistant","message":{"id":"r","model":"m","usage":{"input_tokens":1,"output_tokens":2,"iterations":[
			{"type":"message","input_tokens":1,"output_tokens":2},
			{"type":"advisor_message","model":"wise","input_tokens":30,"output_tokens":40}]}}}`,
		want: []editors.Response{{ID: "r", Model: "m", Input: 1, Output: 2}, {ID: "r/1", Model: "wise", Input: 30, Output: 40}},
	}, {
		name: "its own words", editor: "claude",
		line: `{"type":"assistant","message":{"id":"r","model":"<synthetic>"}}`,
	}, {
		name: "the conversation's cost", editor: "claude",
		line: `{"type":"cost-state","totalCostUSD":3,"modelUsage":{"m":{"inputTokens":5}}}`,
	}, {
		name: "no counts", editor: "claude",
		line:    `{"type":"assistant","message":{"id":"r","model":"m"}}`,
		wantErr: true,
	}, {
		name: "input with the cache", editor: "codex",
		line: `{"type":"token_usage_record",` + at + `,"payload":{"response_id":"r","model":"m","usage":{"input_tokens":4301,
			"cached_input_tokens":300,"cache_write_input_tokens":4000,"output_tokens":20,"reasoning_output_tokens":5}}}`,
		want: []editors.Response{counted},
	}, {
		name: "no id", editor: "codex",
		line: `{"type":"token_usage_record","timestamp":"now","payload":{"thread_id":"t","usage":{"input_tokens":1,"output_tokens":2}}}`,
		want: []editors.Response{{ID: "tnow", Input: 1, Output: 2}},
	}, {
		name: "a running total", editor: "codex",
		line: `{"type":"event_msg","payload":{"type":"token_count","info":{"last_token_usage":{"input_tokens":1}}}}`,
	}, {
		name: "no counts", editor: "codex",
		line:    `{"type":"token_usage_record","payload":{"response_id":"r"}}`,
		wantErr: true,
	}, {
		name: "thoughts and tools apart", editor: "gemini",
		line: `{"type":"gemini","id":"r",` + at + `,"model":"m","tokens":{"input":301,"cached":300,"tool":6,"output":15,"thoughts":5}}`,
		want: []editors.Response{{ID: "r", Model: "m", At: 1500, Input: 7, Output: 20, CacheRead: 300, Replaces: true}},
	}, {
		name: "a count under another name", editor: "gemini",
		line:    `{"type":"gemini","id":"r","tokens":{"input":1,"output":2,"musings":4,"total":7}}`,
		want:    []editors.Response{{ID: "r", Input: 1, Output: 2, Replaces: true}},
		wantErr: true,
	}, {
		name: "counts still to come", editor: "gemini",
		line: `{"type":"gemini","id":"r","tokens":null}`,
	}, {
		name: "a copy in a setting", editor: "gemini",
		line: `{"$set":{"messages":[{"type":"gemini","id":"r","tokens":{"input":1,"output":1}}]}}`,
	}, {
		name: "no counts", editor: "gemini",
		line:    `{"type":"gemini","id":"r","tokens":{"prompt":1}}`,
		wantErr: true,
	}} {
		t.Run(test.editor+"/"+test.name, func(t *testing.T) {
			editor, err := editors.ByName(test.editor)
			if err != nil {
				t.Fatal(err)
			}
			got, err := editor.Usage.ReadLine([]byte(test.line))
			if diff := cmp.Diff(test.want, got); diff != "" || (err != nil) != test.wantErr {
				t.Errorf("got the error %v, and (-want +got):\n%s", err, diff)
			}
		})
	}
}
