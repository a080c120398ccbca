package web

import (
	"bytes"
	"encoding/json"
	"net/http"
	"time"

	"github.com/agentcoord/coord/internal/text/userjson"
	"github.com/agentcoord/coord/internal/ui/overview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// writeTimeout ends the stream of a browser that has stopped reading.
const writeTimeout = 30 * time.Second

// event is one line of the stream. Each tells the page to load its view again,
// so there is no place to resume from, and a flood costs it no more than a trickle.
type event struct {
	// Overview is left out while it stays the same.
	Overview json.RawMessage `json:"overview,omitempty"`
	// Error ends the stream.
	Error string `json:"error,omitempty"`
}

// serveEvents writes lines of JSON rather than server-sent events, since a
// browser's EventSource cannot send a token.
func serveEvents(v *request) error {
	v.w.Header().Set("Content-Type", "application/x-ndjson")
	v.w.Header().Set("X-Accel-Buffering", "no") // An nginx in front of a hub would hold lines back.
	var last json.RawMessage
	source := overview.Source{Conn: v.Conn, Person: v.ReadOnly == "", Home: v.Home}
	err := source.Watch(v.r.Context(), func(o *coordv1.Overview) error {
		var e event
		if now := userjson.Snake(o); !bytes.Equal(now, last) {
			e.Overview = now
			last = now
		}
		return v.send(e)
	})
	if last == nil {
		return err // Nothing has been written, so the status can still say it.
	}
	_ = v.send(event{Error: err.Error()}) // It fails if the browser has gone.
	return nil
}

func (v *request) send(e event) error {
	control := http.NewResponseController(v.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // A wrapped writer may have none.
	if err := json.NewEncoder(v.w).Encode(e); err != nil {
		return err
	}
	return control.Flush()
}
