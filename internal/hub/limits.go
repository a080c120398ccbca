package hub

import (
	"errors"
	"maps"
	"net/http"
	"sync"

	"golang.org/x/time/rate"

	"github.com/agentcoord/coord/internal/hub/controller"
	"github.com/agentcoord/coord/proto/errcode"
)

// callsPerRequest is how many more RPCs than requests a token may make. One
// link carries a whole machine's, and they are slowed rather than refused.
const callsPerRequest = 100

var errTooMany = errors.New("too many requests")

// limits are the rates of each token.
type limits struct {
	rate int

	mu      sync.Mutex
	buckets map[string]bucket
}

type bucket struct{ requests, calls *rate.Limiter }

func (l *limits) of(id string) bucket {
	l.mu.Lock()
	defer l.mu.Unlock()
	b, ok := l.buckets[id]
	if !ok {
		calls := l.rate * callsPerRequest
		b = bucket{rate.NewLimiter(rate.Limit(l.rate), 2*l.rate), rate.NewLimiter(rate.Limit(calls), 2*calls)}
		if l.buckets == nil {
			l.buckets = map[string]bucket{}
		}
		l.buckets[id] = b
	}
	return b
}

func (l *limits) exceeded() error {
	return errcode.TooLarge.Errorf("%w: this token is over the limit of %d a second; slow down", errTooMany, l.rate)
}

// tidy forgets the buckets that are as good as new.
func (l *limits) tidy() {
	full := func(b *rate.Limiter) bool { return b.Tokens() >= float64(b.Burst()) }
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.buckets, func(_ string, b bucket) bool { return full(b.requests) && full(b.calls) })
}

// refuse turns a request away at the door.
func (h *Hub) refuse(w http.ResponseWriter, err error) {
	status := controller.Status(err)
	if errors.Is(err, errTooMany) {
		status = http.StatusTooManyRequests
	}
	h.metrics.Refusal(status)
	controller.Fail(w, status, err)
}

// tally counts what is under way, and once closed lets nothing more begin.
type tally struct {
	mu     sync.RWMutex
	closed bool
	open   sync.WaitGroup
}

func (t *tally) enter() bool {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if !t.closed {
		t.open.Add(1)
	}
	return !t.closed
}

func (t *tally) leave() { t.open.Done() }

func (t *tally) run(f func()) bool {
	if !t.enter() {
		return false
	}
	go func() {
		defer t.leave()
		f()
	}()
	return true
}

// close returns a channel that is closed once all have left.
func (t *tally) close() <-chan struct{} {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	done := make(chan struct{})
	go func() {
		t.open.Wait()
		close(done)
	}()
	return done
}
