package agent

import (
	"os"

	"cdr.dev/slog/v3"
	"storj.io/drpc"
)

func debugging() bool { return os.Getenv("COORD_DEBUG") != "" }

// traced logs each call while debugging. It stays out of the way otherwise, since
// the logger builds an entry before it looks at the level.
func traced(log slog.Logger, next drpc.Handler) drpc.Handler {
	if !debugging() {
		return next
	}
	return tracer{log, next}
}

type tracer struct {
	log  slog.Logger
	next drpc.Handler
}

func (t tracer) HandleRPC(stream drpc.Stream, name string) error {
	t.log.Debug(stream.Context(), "call", slog.F("rpc", name))
	return t.next.HandleRPC(stream, name)
}
