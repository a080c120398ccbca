package work

import (
	"context"
	"sync"
)

// locks is a set of mutexes by name, for which a wait can be canceled. The zero value is ready to use.
type locks struct {
	mu sync.Mutex
	// held has a channel for each lock that is held, which is closed when that is released.
	held map[string]chan struct{}
}

// lock takes the lock of that name. Unlock can be called more than once.
func (l *locks) lock(ctx context.Context, name string) (unlock func(), _ error) {
	for {
		released, taken := l.try(name)
		if taken {
			return sync.OnceFunc(func() { l.release(name) }), nil
		}
		select {
		case <-released:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// try takes the lock if it is free, and otherwise returns the channel to wait for.
func (l *locks) try(name string) (released <-chan struct{}, taken bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if released, isHeld := l.held[name]; isHeld {
		return released, false
	}
	if l.held == nil {
		l.held = map[string]chan struct{}{}
	}
	l.held[name] = make(chan struct{})
	return nil, true
}

func (l *locks) release(name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.held[name])
	delete(l.held, name)
}

// changes wakes all who wait for something to change. The zero value is ready to use.
type changes struct {
	mu sync.Mutex
	// next is closed at the next change. It is nil while nobody waits for that.
	next chan struct{}
}

func (c *changes) announce() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next != nil {
		close(c.next)
		c.next = nil
	}
}

// await returns once isDone holds, which it asks at first and after each change, or when ctx ends.
func (c *changes) await(ctx context.Context, isDone func() bool) error {
	for {
		c.mu.Lock()
		if c.next == nil {
			c.next = make(chan struct{})
		}
		changed := c.next
		c.mu.Unlock()

		if isDone() {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// inBackground starts fn, and returns the function that waits for its end.
func inBackground(fn func()) (await func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		fn()
	}()
	return func() { <-done }
}
