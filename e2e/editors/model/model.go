// Package model is a language model that follows a script, so that real editors
// can be driven offline. It speaks the Anthropic Messages, OpenAI Responses,
// OpenAI Chat and Gemini APIs on one loopback port, and records what it is sent.
package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Model serves any number of conversations, each with a script of its own.
type Model struct {
	// URL is the server's base address.
	URL string

	t      *testing.T
	lastID atomic.Int64 // numbers the replies

	mu       sync.Mutex
	chats    []*Chat
	charges  []Charge
	reflexes []Step
	// taskRequests holds those that belong to a task, by editor.
	taskRequests map[string][]Request
}

// Start runs a model until the test ends.
func Start(t *testing.T) *Model {
	m := &Model{t: t, taskRequests: map[string][]Request{}}
	server := httptest.NewServer(http.HandlerFunc(m.serve))
	t.Cleanup(func() {
		server.CloseClientConnections() // This ends the steps that hang.
		server.Close()
	})
	m.URL = server.URL
	return m
}

// Script returns a conversation that answers each request with the next step,
// and with "done" after the last. A request belongs to it if it holds its Prompt.
func (m *Model) Script(steps ...Step) *Chat {
	return m.add(&Chat{steps: steps})
}

// ScriptTask is [Model.Script] for a task that any agent may be given, after any other. Put its
// Prompt in the task's text. A request that holds the prompt of no conversation belongs to the
// task whose prompt comes last in it.
func (m *Model) ScriptTask(steps ...Step) *Chat {
	return m.ScriptTaskWith("", steps...)
}

// ScriptTaskWith is [Model.ScriptTask] for a task whose text coord writes. Its Prompt is the given
// part of that text, which must need no escape in JSON.
func (m *Model) ScriptTaskWith(prompt string, steps ...Step) *Chat {
	return m.add(&Chat{Prompt: prompt, steps: steps, isTask: true})
}

// Whenever has the model take a step in any chat, ahead of its script, for each request for which
// holds is true. That is for news that can come at any time.
func (m *Model) Whenever(holds func(Request) bool, step Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reflexes = append(m.reflexes, step.While(holds))
}

// TaskTranscript is [Chat.Transcript] for all the tasks that went to one editor.
func (m *Model) TaskTranscript(editor string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return transcript(m.taskRequests[editor])
}

// chooseStep records a request in its chat, and returns the step that answers it.
func (m *Model) chooseStep(chat *Chat, req Request) Step {
	m.mu.Lock()
	reflexes := m.reflexes
	if chat.isTask {
		m.taskRequests[req.Editor] = append(m.taskRequests[req.Editor], req)
	}
	m.mu.Unlock()

	req = chat.record(req)
	for _, step := range reflexes {
		if step.repeats(req) {
			return step
		}
	}
	return chat.nextStep(req)
}

// add gives a chat a prompt if it has none, and starts to serve it.
func (m *Model) add(c *Chat) *Chat {
	m.mu.Lock()
	defer m.mu.Unlock()
	c.Prompt = cmp.Or(c.Prompt, fmt.Sprintf("Follow script %03d", len(m.chats)+1))
	c.t = m.t
	c.changed = make(chan struct{})
	m.chats = append(m.chats, c)
	return c
}

// findChat returns the chat that a request belongs to, or nil. Among conversations it goes by the
// prompt that comes first, since a lead agent's requests also hold the prompts that it hands to others.
func (m *Model) findChat(body []byte) *Chat {
	m.mu.Lock()
	defer m.mu.Unlock()
	var conversation, task *Chat
	earliest := len(body)
	latest := -1
	for _, c := range m.chats {
		if c.isTask {
			if at := bytes.LastIndex(body, []byte(c.Prompt)); at > latest {
				task = c
				latest = at
			}
		} else if at := bytes.Index(body, []byte(c.Prompt)); at >= 0 && at < earliest {
			conversation = c
			earliest = at
		}
	}
	return cmp.Or(conversation, task)
}

// serve answers one request of an editor with the next step of its conversation.
func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	var payload map[string]any
	api := apiForPath(r.URL.Path)
	if api == nil || json.Unmarshal(body, &payload) != nil {
		http.NotFound(w, r)
		return
	}
	// Gemini asks for a stream in the path, and the others in the body.
	streams := payload["stream"] == true || strings.Contains(r.URL.Path, ":stream")
	if !streams && api.unstreamed == nil {
		http.Error(w, "the scripted model only streams this API", http.StatusBadRequest)
		return
	}

	req := newRequest(payload)
	req.Editor = api.editor
	chat := m.findChat(body)
	step := Say("done")
	// A request without tools asks for a title or the like, and takes no step.
	side := len(req.Tools) == 0
	if chat != nil && !side {
		step = m.chooseStep(chat, req)
	}
	if step.beforeReply != nil {
		step.beforeReply()
	}
	if step.hang || r.Context().Err() != nil {
		<-r.Context().Done()
		return
	}
	if step.failure != 0 {
		api.refuse(step.failure, step.reset).write(w)
		return
	}

	out := m.newReply(api, step, req)
	m.charge(Charge{Tokens: out.tokens, Editor: api.editor, Chat: chat, Side: side})
	if streams {
		writeEvents(w, api.stream(out))
	} else {
		writeJSON(w, http.StatusOK, api.unstreamed(out))
	}
}

// newReply returns what a step answers, with an id and counts of its own.
func (m *Model) newReply(a *api, step Step, req Request) reply {
	n := m.lastID.Add(1)
	out := reply{id: fmt.Sprintf("call_%d", n), text: step.text}
	out.tokens, out.reasoning = tokensOf(n, a)
	if step.makeCall != nil {
		out.call = step.makeCall(a, req)
	}
	return out
}

func writeJSON(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, toJSON(body))
}

// writeEvents writes server-sent events. A nil event is the [DONE] that ends a stream.
func writeEvents(w http.ResponseWriter, events []object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			_, _ = fmt.Fprintf(w, "event: %s\n", name)
		}
		data := "[DONE]"
		if event != nil {
			data = toJSON(event)
		}
		_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	}
}

func toJSON(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // The script holds a value that is not JSON.
	}
	return string(data)
}
