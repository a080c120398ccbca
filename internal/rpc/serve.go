package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"runtime/debug"
	"sync"
	"syscall"
	"time"

	"cdr.dev/slog/v3"
	"storj.io/drpc"
	"storj.io/drpc/drpcserver"

	"github.com/agentcoord/coord/proto/errcode"
)

// acceptPause lets open connections end when the process is out of descriptors.
const acceptPause = 100 * time.Millisecond

// Serve answers the connections of ln with h until ctx ends. It then closes ln
// and every connection, and returns once all handlers have.
func Serve(ctx context.Context, log slog.Logger, ln net.Listener, h drpc.Handler) error {
	return Accept(ctx, log, ln, func(ctx context.Context, conn net.Conn) { ServeConn(ctx, log, conn, h) })
}

// Accept runs serve for each connection of ln until ctx ends. It then closes ln,
// and returns once every serve has.
func Accept(ctx context.Context, log slog.Logger, ln net.Listener, serve func(context.Context, net.Conn)) error {
	var conns sync.WaitGroup
	defer conns.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	conns.Go(func() {
		<-ctx.Done()
		_ = ln.Close()
	})
	for {
		conn, err := ln.Accept()
		switch {
		case err == nil:
			conns.Go(func() { serve(ctx, conn) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
			log.Warn(ctx, "cannot accept a connection", slog.Error(err))
			time.Sleep(acceptPause)
		default:
			return fmt.Errorf("accept a connection: %w", err)
		}
	}
}

// ServeConn answers one connection with h until it or ctx ends, and closes it.
// Handlers can learn of that end through [OnHangup].
func ServeConn(ctx context.Context, log slog.Logger, conn drpc.Transport, h drpc.Handler) {
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	// Every connection ends in an error, most often the client's EOF.
	err := drpcserver.New(Guard(log, h)).ServeOne(WithHangup(ctx), conn)
	log.Debug(ctx, "connection ended", slog.Error(err))
}

// Guard keeps one bad call to h from costing the connection or the process.
func Guard(log slog.Logger, h drpc.Handler) drpc.Handler { return guard{log: log, next: h} }

type guard struct {
	log  slog.Logger
	next drpc.Handler
}

func (g guard) HandleRPC(stream drpc.Stream, name string) (err error) {
	defer func() {
		if v := recover(); v != nil {
			g.log.Error(stream.Context(), "recovered a panic",
				slog.F("rpc", name), slog.F("panic", fmt.Sprint(v)), slog.F("stack", string(debug.Stack())))
			err = errcode.Internal.Errorf("%s hit a bug in coord: %v; the log has the details (coord daemon logs)", name, v)
		}
	}()
	return g.next.HandleRPC(serverStream{stream, name}, name)
}

// serverStream checks requests that clients other than ours may have sent.
type serverStream struct {
	drpc.Stream
	name string
}

func (s serverStream) MsgRecv(msg drpc.Message, enc drpc.Encoding) error {
	sniff := &sniffer{Encoding: enc}
	if err := s.Stream.MsgRecv(msg, sniff); err != nil || !sniff.suspect {
		return err
	}
	return checkText(msg)
}

func (s serverStream) MsgSend(msg drpc.Message, enc drpc.Encoding) error {
	answer, err := encode("answer", msg, enc)
	switch {
	case err != nil:
		return err
	case answersOnce(s.name):
		return sendLast(s.Stream, answer)
	}
	return s.Stream.MsgSend(nil, answer)
}
