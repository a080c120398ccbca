package identity

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"strings"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Request is what a call asks for. [Write] takes a call under a known key for a
// retry only if it asks for the same as the first.
type Request struct {
	// Message is the request as its service gets it, after any masking. Its digest
	// thus says no more of a masked value than the stored text does.
	Message proto.Message
	// Alternative returns the request as it would be with masking switched the
	// other way, as that may have been at the first try.
	Alternative func(store.Querier) (proto.Message, error)
}

type requestKey struct{}

// WithRequest tells the writes under ctx which request they serve.
func WithRequest(ctx context.Context, req Request) context.Context {
	return context.WithValue(ctx, requestKey{}, req)
}

// attempt is one try at a write that has a key. The zero value has none.
type attempt struct {
	key     string
	request Request
	// digest is empty for a write that serves no request.
	digest string
}

func newAttempt(ctx context.Context, key string) attempt {
	a := attempt{key: key}
	if req, ok := ctx.Value(requestKey{}).(Request); ok && key != "" {
		a.request = req
		a.digest = digest(req.Message)
	}
	return a
}

// isRetryOf reports whether the attempt asks for the same as the request with the
// stored digest. A result without a digest holds for any request.
func (a attempt) isRetryOf(q store.Querier, stored string) (bool, error) {
	if stored == "" || a.digest == "" || stored == a.digest {
		return true, nil
	}
	alternative, err := a.request.Alternative(q)
	if err != nil {
		return false, err
	}
	return stored == digest(alternative), nil
}

// variesBetweenTries reports whether a field of a request says how a try came about,
// and not what is asked for. Clients work these out anew for each try.
func variesBetweenTries(field protoreflect.FieldDescriptor) bool {
	switch field.Name() {
	case "caller", "wait_ms", "context_hash", "trace_id", "held_ids", "environ", "check_wait_ms":
		return true
	case "work", "check", "landed":
		// The daemon adds these to an update. In a report they are what is asked for.
		return field.ContainingMessage().Name() == "UpdateTaskRequest"
	default:
		return false
	}
}

// digest returns a short hash that is equal for requests that ask for the same.
func digest(req proto.Message) string {
	content := req.ProtoReflect().New()
	req.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if variesBetweenTries(field) {
			return true
		}
		if nested, ok := value.Interface().(protoreflect.Message); ok {
			if document, ok := nested.Interface().(*coordv1.Json); ok {
				value = protoreflect.ValueOfMessage(canonicalJSON(document).ProtoReflect())
			}
		}
		content.Set(field, value)
		return true
	})
	// A message that was decoded can be encoded, so there is no error.
	data, _ := proto.MarshalOptions{Deterministic: true}.Marshal(content.Interface())
	sum := sha256.Sum256(data)
	return base64.RawStdEncoding.EncodeToString(sum[:12])
}

// canonicalJSON removes the spacing and the order of keys from JSON, since a model or
// a library that writes a value twice need not keep them.
func canonicalJSON(document *coordv1.Json) *coordv1.Json {
	decoder := json.NewDecoder(strings.NewReader(document.GetText()))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return document // Its service is going to refuse it.
	}
	text, err := json.Marshal(value)
	if err != nil {
		return document
	}
	return &coordv1.Json{Text: string(text)}
}
