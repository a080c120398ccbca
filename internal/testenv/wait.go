package testenv

import (
	"testing"
	"time"
)

// Timeout is how long a test waits for something that should happen at once. It
// is generous, since only a failing test waits it out.
const Timeout = time.Minute

// The pause between two looks grows, since a look often runs a program, and a test that
// waits should leave the processor to the others.
const (
	firstPause = 5 * time.Millisecond
	maxPause   = 200 * time.Millisecond
)

// Eventually polls until done reports true, and fails the test after [Timeout]. It is for
// a change that gives no event to wait on, such as the end of a process that is not a child.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	deadline := time.Now().Add(Timeout)
	for pause := firstPause; !done(); pause = min(pause+pause/2, maxPause) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(pause)
	}
}
