// Package metrics counts what a hub does, in Prometheus's text format. The
// official client would cost every hook its start-up work.
package metrics

import (
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// bounds are the upper ends of the histogram's buckets, in seconds.
var bounds = [...]float64{0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5, 10}

// Set is a hub's metrics. No label names a workspace, so it can be public. The
// zero value is ready.
type Set struct {
	Links, Replicas, Workspaces atomic.Int64
	Snapshots, ContentBytes     atomic.Int64

	mu       sync.Mutex
	calls    map[string]*timing
	refusals map[int]int64
}

type timing struct {
	buckets [len(bounds)]int64
	codes   map[uint64]int64
	count   int64
	sum     time.Duration
}

// Call records an RPC. The method must be one of a fixed set.
func (s *Set) Call(method string, code uint64, took time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.calls == nil {
		s.calls = map[string]*timing{}
	}
	t := s.calls[method]
	if t == nil {
		t = &timing{codes: map[uint64]int64{}}
		s.calls[method] = t
	}
	t.codes[code]++
	t.count, t.sum = t.count+1, t.sum+took
	for i, bound := range bounds {
		if took.Seconds() <= bound {
			t.buckets[i]++
		}
	}
}

// Refusal records a request that was turned away with an HTTP status.
func (s *Set) Refusal(status int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.refusals == nil {
		s.refusals = map[int]int64{}
	}
	s.refusals[status]++
}

func (s *Set) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	memory := []metrics.Sample{{Name: "/memory/classes/total:bytes"}} // runtime.ReadMemStats would stop the world for anyone who asks
	metrics.Read(memory)
	var p page
	p.single("coord_hub_links", "gauge", "Tunnels that are open to this replica.", s.Links.Load())
	p.single("coord_hub_replicas", "gauge", "Replicas that this one takes for alive.", s.Replicas.Load())
	p.single("coord_hub_workspaces", "gauge", "Workspaces that this replica has opened.", s.Workspaces.Load())
	p.single("coord_hub_snapshots_pulled_total", "counter", "Snapshots pulled from daemons.", s.Snapshots.Load())
	p.single("coord_hub_content_bytes_total", "counter", "Bytes of files pulled from daemons.", s.ContentBytes.Load())
	p.single("go_goroutines", "gauge", "Goroutines that exist.", int64(runtime.NumGoroutine()))
	p.single("go_memstats_sys_bytes", "gauge", "Bytes obtained from the system.", int64(memory[0].Value.Uint64()))
	s.labelled(&p)
	w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = fmt.Fprint(w, p.String()) // the scraper has gone
}

func (s *Set) labelled(p *page) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p.family("coord_hub_refusals_total", "counter", "Requests turned away at the door, by HTTP status.")
	for _, status := range slices.Sorted(maps.Keys(s.refusals)) {
		fmt.Fprintf(p, "coord_hub_refusals_total{status=\"%d\"} %d\n", status, s.refusals[status])
	}
	methods := slices.Sorted(maps.Keys(s.calls))
	p.family("coord_hub_calls_total", "counter", "Calls that have ended, by gRPC status code.")
	for _, method := range methods {
		for _, code := range slices.Sorted(maps.Keys(s.calls[method].codes)) {
			fmt.Fprintf(p, "coord_hub_calls_total{method=%q,code=\"%d\"} %d\n", method, code, s.calls[method].codes[code])
		}
	}
	p.family("coord_hub_call_seconds", "histogram", "How long calls took, their waiting included.")
	for _, method := range methods {
		t := s.calls[method]
		for i, bound := range bounds {
			fmt.Fprintf(p, "coord_hub_call_seconds_bucket{method=%q,le=\"%g\"} %d\n", method, bound, t.buckets[i])
		}
		fmt.Fprintf(p, "coord_hub_call_seconds_bucket{method=%q,le=\"+Inf\"} %d\n", method, t.count)
		fmt.Fprintf(p, "coord_hub_call_seconds_sum{method=%q} %g\n", method, t.sum.Seconds())
		fmt.Fprintf(p, "coord_hub_call_seconds_count{method=%q} %d\n", method, t.count)
	}
}

type page struct{ strings.Builder }

func (p *page) family(name, kind, help string) {
	fmt.Fprintf(p, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
}

func (p *page) single(name, kind, help string, value int64) {
	p.family(name, kind, help)
	fmt.Fprintf(p, "%s %d\n", name, value)
}
