package hub

import (
	"context"
	"crypto/tls"
	"log"
	"net"
	"net/http"
	"strings"
	"time"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/internal/buildinfo"
	"github.com/agentcoord/coord/internal/hub/controller"
	"github.com/agentcoord/coord/internal/hub/grpcwire"
	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/store"
)

const (
	// drainLimit is how long each step of a drain waits.
	drainLimit = 10 * time.Second
	// probeLimit is how long a health check waits for the store.
	probeLimit = 3 * time.Second
)

// Serve answers on ln, with TLS if config is set, until ctx ends, and then
// drains. It calls ready once it serves.
func (h *Hub) Serve(ctx context.Context, ln net.Listener, config *tls.Config, ready func()) error {
	defer ln.Close()
	defer h.endLines()
	release, err := h.store.claim()
	if err != nil {
		return err
	}
	defer release() //nolint:errcheck // the lock ends with the process too
	pulse, err := h.startPulse(ctx)
	if err != nil {
		return err
	}
	h.workers.run(pulse.run)
	h.workers.run(h.keepHouse)

	server := &http.Server{
		Handler: http.HandlerFunc(h.route), TLSConfig: config, Protocols: new(http.Protocols),
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second}, ErrorLog: log.New(debugLog{h.opts.Log}, "", 0),
	}
	server.Protocols.SetHTTP1(true)
	server.Protocols.SetHTTP2(true)
	server.Protocols.SetUnencryptedHTTP2(true) // for gRPC
	failed := make(chan error, 1)
	go func() {
		if config != nil {
			failed <- server.ServeTLS(ln, "", "")
		} else {
			failed <- server.Serve(ln)
		}
	}()
	ready()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	h.drain(context.WithoutCancel(ctx), server)
	return err
}

// drain lets each call that has begun to commit tell its client so. All others
// are told to try again, which is safe under their keys.
func (h *Hub) drain(ctx context.Context, server *http.Server) {
	h.draining.Store(true)
	h.opts.Log.Info(ctx, "draining")
	time.Sleep(h.opts.DrainDelay)
	await := func(done <-chan struct{}) {
		select {
		case <-done:
		case <-time.After(drainLimit):
		}
	}
	await(h.brief.close())
	h.closeBridges(func(*bridge) bool { return true })
	h.endLife()
	await(h.calls.close())
	h.endLines()
	h.endVisits(errStopping)
	ctx, cancel := context.WithTimeout(ctx, drainLimit)
	defer cancel()
	_ = server.Shutdown(ctx) // whatever outstays it is cut next
	_ = server.Close()
	await(h.workers.close())
}

func (h *Hub) route(w http.ResponseWriter, r *http.Request) {
	if !grpcwire.Wants(r) {
		h.mux.ServeHTTP(w, r)
		return
	}
	v, err := h.Admit(r.Context(), bearer(r), workspaceOf(r))
	if err != nil {
		h.metrics.Refusal(controller.Status(err))
		grpcwire.Refuse(w, err)
		return
	}
	defer v.Close()
	grpcwire.Serve(w, r.WithContext(v.ctx), rpc.Guard(h.opts.Log, gate{v}))
}

func (h *Hub) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), probeLimit)
	defer cancel()
	err := h.store.own.Read(ctx, func(q store.Querier) error {
		return q.Row(`SELECT id FROM hub_identity WHERE ws = $1`).Scan(new(string))
	})
	if err != nil { // its text names the database, and is for the log alone
		h.opts.Log.Warn(ctx, "a health check failed", slog.Error(err))
		report(w, http.StatusServiceUnavailable, "store_unavailable")
		return
	}
	report(w, http.StatusOK, "ok")
}

func (h *Hub) readiness(w http.ResponseWriter, r *http.Request) {
	if h.draining.Load() {
		report(w, http.StatusServiceUnavailable, "draining")
		return
	}
	h.health(w, r)
}

func report(w http.ResponseWriter, code int, status string) {
	controller.Reply(w, code, map[string]string{"status": status, "version": buildinfo.Version()})
}

// debugLog takes net/http's remarks, which are mostly about port scanners.
type debugLog struct{ log slog.Logger }

func (d debugLog) Write(line []byte) (int, error) {
	if text := strings.TrimSpace(string(line)); strings.Contains(text, "panic") {
		d.log.Error(context.Background(), text)
	} else {
		d.log.Debug(context.Background(), text)
	}
	return len(line), nil
}
