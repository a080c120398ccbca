package web

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/text/userjson"
	"github.com/agentcoord/coord/internal/ui/overview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// writeTimeout ends the stream of a browser that has stopped reading.
	writeTimeout = 30 * time.Second
	// latestCount is how many messages the first view shows, and latestLength how many characters of each.
	latestCount  = 8
	latestLength = 300
)

// event is one line of the stream. Each tells the page to load its view again,
// so there is no place to resume from, and a flood costs it no more than a trickle.
type event struct {
	// Overview and Latest are all that the first view needs. Each is left out while it stays the same.
	Overview json.RawMessage `json:"overview,omitempty"`
	Latest   json.RawMessage `json:"latest,omitempty"`
	// Error ends the stream.
	Error string `json:"error,omitempty"`
}

// serveEvents writes lines of JSON rather than server-sent events, since a
// browser's EventSource cannot send a token.
func serveEvents(v *request) error {
	if err := checkLink(v.r.Context(), v.Conn); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "application/x-ndjson")
	v.w.Header().Set("X-Accel-Buffering", "no") // An nginx in front of a hub would hold lines back.
	var sent event
	source := overview.Source{Conn: v.Conn, Person: v.ReadOnly == "", Home: v.Home}
	err := source.Watch(v.r.Context(), func(o *coordv1.Overview) error {
		latest, err := v.latestMessages()
		if err != nil {
			return err
		}
		return v.send(event{Overview: ifChanged(&sent.Overview, o), Latest: ifChanged(&sent.Latest, latest)})
	})
	if sent.Overview == nil {
		return err // Nothing has been written, so the status can still say it.
	}
	_ = v.send(event{Error: err.Error()}) // It fails if the browser has gone.
	return nil
}

// latestMessages returns the start of each of the last things that were said.
func (v *request) latestMessages() (*coordv1.HistoryResponse, error) {
	req := &coordv1.HistoryRequest{Filter: &coordv1.HistoryFilter{WithoutNotices: true}, Limit: latestCount}
	resp, err := coordv1.NewDRPCMessageServiceClient(v.Conn).History(v.r.Context(), req)
	for _, m := range resp.GetMessages() {
		m.Text = fmt.Sprintf("%.*s", latestLength, m.GetText())
	}
	return resp, err
}

// ifChanged returns the JSON of now, and keeps it in last. It returns nil if that is there already.
func ifChanged(last *json.RawMessage, now proto.Message) json.RawMessage {
	encoded := userjson.Snake(now)
	if bytes.Equal(encoded, *last) {
		return nil
	}
	*last = encoded
	return encoded
}

func (v *request) send(e event) error {
	control := http.NewResponseController(v.w)
	_ = control.SetWriteDeadline(time.Now().Add(writeTimeout)) // A wrapped writer may have none.
	if err := json.NewEncoder(v.w).Encode(e); err != nil {
		return err
	}
	return control.Flush()
}
