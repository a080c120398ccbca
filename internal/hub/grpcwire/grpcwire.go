// Package grpcwire serves a DRPC handler to gRPC clients, over net/http's HTTP/2.
// gRPC's own library would add megabytes and start-up time to every hook.
package grpcwire

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	contentType = "application/grpc"
	// A message comes after a flag for compression and its length.
	prefixSize = 5
	// The statuses that package errcode has no use for.
	canceled, unknown = 1, 2
)

// Wants reports whether r is a gRPC call.
func Wants(r *http.Request) bool {
	kind, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	return r.ProtoMajor == 2 && r.Method == http.MethodPost && (kind == contentType || kind == contentType+"+proto")
}

// Refuse answers a call with an error alone.
func Refuse(w http.ResponseWriter, err error) {
	w.Header().Set("Content-Type", contentType)
	setStatus(w.Header(), "", err)
	w.WriteHeader(http.StatusOK)
}

// Serve answers a call with h, or by itself if it is for reflection.
func Serve(w http.ResponseWriter, r *http.Request, h drpc.Handler) {
	ctx, cancel := withTimeout(r.Context(), r.Header.Get("Grpc-Timeout"))
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = r.Body.Close() })() // which ends a read
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Grpc-Accept-Encoding", "identity") // which a refusal of compression has to name
	w.WriteHeader(http.StatusOK)

	s := &stream{ctx: ctx, in: r.Body, out: w}
	var err error
	if rpc.Service(r.URL.Path) == "ServerReflection" {
		err = s.reflect()
	} else {
		err = h.HandleRPC(s, r.URL.Path)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = errcode.Timeout.Errorf("the call's deadline has passed")
	}
	setStatus(w.Header(), http.TrailerPrefix, err)
}

func withTimeout(ctx context.Context, header string) (context.Context, context.CancelFunc) {
	const maxDigits = 8
	units := map[string]time.Duration{"H": time.Hour, "M": time.Minute, "S": time.Second, "m": time.Millisecond, "u": time.Microsecond, "n": 1}
	digits := strings.TrimRight(header, "HMSmun")
	n, err := strconv.ParseUint(digits, 10, 32)
	unit := units[header[len(digits):]]
	if limit := time.Duration(n) * unit; err == nil && len(digits) <= maxDigits && unit != 0 && limit/unit == time.Duration(n) {
		return context.WithTimeout(ctx, limit)
	}
	return context.WithCancel(ctx)
}

func setStatus(h http.Header, prefix string, err error) {
	code := uint64(errcode.Of(err))
	if code == 0 && errors.Is(err, context.Canceled) {
		code = canceled
	} else if code == 0 && err != nil {
		code = unknown
	}
	h.Set(prefix+"Grpc-Status", strconv.FormatUint(code, 10))
	if err == nil {
		return
	}
	var text strings.Builder
	for _, b := range []byte(err.Error()) {
		if b < ' ' || b > '~' || b == '%' {
			fmt.Fprintf(&text, "%%%02X", b)
		} else {
			text.WriteByte(b)
		}
	}
	h.Set(prefix+"Grpc-Message", text.String())
}

// stream is a call as a [drpc.Stream].
type stream struct {
	ctx context.Context //nolint:containedctx // a stream carries its context
	in  io.Reader
	out http.ResponseWriter

	received bool
}

func (s *stream) Context() context.Context { return s.ctx }
func (*stream) CloseSend() error           { return nil }
func (*stream) Close() error               { return nil }

func (s *stream) MsgRecv(msg drpc.Message, enc drpc.Encoding) error {
	data, err := readMessage(s.in)
	if errors.Is(err, io.EOF) && !s.received {
		return errcode.Unsupported.Errorf("the call has no request") // the protocol's code for a wrong number of messages
	}
	if s.received = true; err != nil {
		return err
	}
	if err := enc.Unmarshal(data, msg); err != nil {
		return errcode.Invalid.Errorf("the request is not of this call's type: %w", err)
	}
	return nil
}

func (s *stream) MsgSend(msg drpc.Message, enc drpc.Encoding) error {
	data, err := enc.Marshal(msg)
	if err != nil {
		return err
	}
	return s.send(data)
}

func (s *stream) send(data []byte) error {
	framed := binary.BigEndian.AppendUint32(make([]byte, 1, prefixSize+len(data)), uint32(len(data)))
	if _, err := s.out.Write(append(framed, data...)); err != nil {
		return err
	}
	return http.NewResponseController(s.out).Flush()
}

// readMessage returns [io.EOF] only between two messages.
func readMessage(r io.Reader) ([]byte, error) {
	var prefix [prefixSize]byte
	if _, err := io.ReadFull(r, prefix[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(prefix[1:])
	switch {
	case prefix[0] != 0:
		return nil, errcode.Unsupported.Errorf("the request is compressed; turn compression off")
	case size > rpc.MaxMessage:
		return nil, errcode.TooLarge.Errorf("the request is %d bytes, over the limit of %d MiB for one call; use smaller parts", size, rpc.MaxMessage>>20)
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(size))) // memory is taken as bytes come, not as they are promised
	if err == nil && len(data) < int(size) {
		err = io.ErrUnexpectedEOF
	}
	return data, err
}
