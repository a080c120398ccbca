package model

import (
	"strings"
	"time"
)

// object is a JSON object.
type object = map[string]any

// reply is one answer of the model: a tool call if it has one, and otherwise text.
type reply struct {
	id   string
	text string
	call *toolCall

	tokens    Tokens
	reasoning int64 // the part of the output that was reasoning
}

// An api is one vendor's wire format. Each is spoken by one of the four editors, so it
// also knows the names of that editor's tools.
type api struct {
	// editor names the editor that speaks it.
	editor string
	// writesCache is set if that editor reads a count of the tokens that were written to the cache.
	writesCache bool
	// stream returns the server-sent events of a reply.
	stream func(reply) []object
	// unstreamed returns the fixed answer to a request that does not ask for a stream. The
	// editors ask for one in every request that a step answers. It is nil if they always do.
	unstreamed func(reply) object
	// refuse returns an error. The time is when a usage limit ends.
	refuse func(cause, time.Time) refusal
	// shell returns the name and the arguments of the editor's tool that runs a command.
	shell func(command string) (string, Args)
	// write returns the name and the arguments of the editor's tool that creates a file.
	write func(path, content string) (string, Args)
}

// apiForPath returns the API that a URL's path belongs to, or nil.
func apiForPath(path string) *api {
	switch {
	case strings.HasSuffix(path, "/messages"):
		return &anthropicMessages
	case strings.HasSuffix(path, "/responses"):
		return &openAIResponses
	case strings.HasSuffix(path, "/chat/completions"):
		return &openAIChat
	case strings.HasSuffix(strings.ToLower(path), "generatecontent"):
		return &gemini
	}
	return nil
}

// anthropicMessages is the API that Claude Code speaks.
var anthropicMessages = api{
	editor:      "claude",
	writesCache: true,
	refuse:      refuseAsAnthropic,
	stream: func(r reply) []object {
		block := object{"type": "text", "text": ""}
		delta := object{"type": "text_delta", "text": r.text}
		reason := "end_turn"
		if r.call != nil {
			block = object{"type": "tool_use", "id": r.id, "name": r.call.name, "input": object{}}
			delta = object{"type": "input_json_delta", "partial_json": toJSON(r.call.args)}
			reason = "tool_use"
		}
		soFar := r.tokens
		soFar.Output = 1 // The whole output is known only at the end.
		message := object{
			"id":      "msg_" + r.id,
			"type":    "message",
			"role":    "assistant",
			"model":   "scripted",
			"content": []any{},
			"usage":   anthropicUsage(soFar),
		}
		return []object{
			{"type": "message_start", "message": message},
			{"type": "content_block_start", "index": 0, "content_block": block},
			{"type": "content_block_delta", "index": 0, "delta": delta},
			{"type": "content_block_stop", "index": 0},
			{"type": "message_delta", "delta": object{"stop_reason": reason}, "usage": anthropicUsage(r.tokens)},
			{"type": "message_stop"},
		}
	},
	unstreamed: func(r reply) object {
		return object{
			"id":          "msg_" + r.id,
			"type":        "message",
			"role":        "assistant",
			"model":       "scripted",
			"stop_reason": "end_turn",
			"content":     []object{{"type": "text", "text": "done"}},
			"usage":       anthropicUsage(r.tokens),
		}
	},
	shell: func(command string) (string, Args) { return "Bash", Args{"command": command} },
	write: func(path, content string) (string, Args) {
		return "Write", Args{"file_path": path, "content": content}
	},
}

// anthropicUsage reports the input apart from the cache.
func anthropicUsage(t Tokens) object {
	return object{
		"input_tokens":                t.Input,
		"output_tokens":               t.Output,
		"cache_read_input_tokens":     t.CacheRead,
		"cache_creation_input_tokens": t.CacheWrite,
	}
}

// openAIUsage reports the cache within the input, and reasoning within the output. OpenAI's two
// APIs differ only in their words for input and output.
func openAIUsage(r reply, input, output string) object {
	return object{
		input + "_tokens":          r.tokens.prompt(),
		input + "_tokens_details":  object{"cached_tokens": r.tokens.CacheRead, "cache_write_tokens": r.tokens.CacheWrite},
		output + "_tokens":         r.tokens.Output,
		output + "_tokens_details": object{"reasoning_tokens": r.reasoning},
		"total_tokens":             r.tokens.total(),
	}
}

// openAIResponses is the API that Codex speaks.
var openAIResponses = api{
	editor:      "codex",
	writesCache: true,
	refuse:      refuseAsOpenAI,
	stream: func(r reply) []object {
		content := []object{{"type": "output_text", "text": r.text}}
		item := object{"type": "message", "role": "assistant", "id": "msg_" + r.id, "content": content}
		switch c := r.call; {
		case c == nil: // The reply is the message.
		case c.code != "":
			item = object{"type": "custom_tool_call", "call_id": r.id, "name": "exec", "input": c.code}
		default:
			item = object{"type": "function_call", "call_id": r.id, "name": c.name, "arguments": toJSON(c.args)}
			if end := strings.LastIndex(c.name, "__"); end >= 0 {
				item["namespace"] = c.name[:end]
				item["name"] = c.name[end+len("__"):]
			}
		}
		return []object{
			{"type": "response.created", "response": object{"id": "resp_" + r.id}},
			{"type": "response.output_item.done", "item": item},
			{"type": "response.completed", "response": object{"id": "resp_" + r.id, "usage": openAIUsage(r, "input", "output")}},
		}
	},
	shell: func(command string) (string, Args) { return "exec_command", Args{"cmd": command} },
	write: func(path, content string) (string, Args) {
		added := "+" + strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
		patch := "*** Begin Patch\n*** Add File: " + path + "\n" + added + "\n*** End Patch"
		return "exec_command", Args{"cmd": "apply_patch <<'EOF'\n" + patch + "\nEOF"}
	},
}

// openAIChat is the API that opencode speaks.
var openAIChat = api{
	editor: "opencode",
	refuse: refuseAsOpenAI,
	stream: func(r reply) []object {
		delta := object{"role": "assistant", "content": r.text}
		reason := "stop"
		if r.call != nil {
			function := object{"name": r.call.name, "arguments": toJSON(r.call.args)}
			call := object{"index": 0, "id": r.id, "type": "function", "function": function}
			delta = object{"role": "assistant", "tool_calls": []object{call}}
			reason = "tool_calls"
		}
		return []object{
			{"id": r.id, "choices": []object{{"index": 0, "delta": delta}}},
			{"id": r.id, "choices": []object{{"index": 0, "delta": object{}, "finish_reason": reason}}},
			{"id": r.id, "choices": []object{}, "usage": openAIUsage(r, "prompt", "completion")},
			nil, // This is sent as [DONE].
		}
	},
	shell: func(command string) (string, Args) {
		return "bash", Args{"command": command, "description": "scripted"}
	},
	write: func(path, content string) (string, Args) { return "write", Args{"filePath": path, "content": content} },
}

// gemini is the API that Gemini CLI speaks.
var gemini = api{
	editor: "gemini",
	refuse: refuseAsGoogle,
	stream: func(r reply) []object {
		if r.call != nil {
			return []object{geminiResponse(r, object{"functionCall": object{"name": r.call.name, "args": r.call.args}})}
		}
		return []object{geminiResponse(r, object{"text": r.text})}
	},
	unstreamed: func(r reply) object { return geminiResponse(r, object{"text": "{}"}) },
	shell:      func(command string) (string, Args) { return "run_shell_command", Args{"command": command} },
	write: func(path, content string) (string, Args) {
		return "write_file", Args{"file_path": path, "content": content}
	},
}

// geminiResponse returns a finished response that has one part. It reports the cache within the
// input, and reasoning apart from the output.
func geminiResponse(r reply, part object) object {
	return object{
		"candidates": []object{{"content": object{"role": "model", "parts": []object{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount":        r.tokens.prompt(),
			"cachedContentTokenCount": r.tokens.CacheRead,
			"candidatesTokenCount":    r.tokens.Output - r.reasoning,
			"thoughtsTokenCount":      r.reasoning,
			"totalTokenCount":         r.tokens.total(),
		},
	}
}
