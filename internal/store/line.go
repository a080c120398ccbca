package store

// This file lets operations wait in line for things that only one of them can have.
// To wake them all for each thing would take time by the square of their number.

import (
	"cmp"
	"slices"
)

// ParkInLine is [Wait.Park] that also joins a line for each of the topics in lines.
// A notification of such a topic wakes only the operation that has waited longest, which
// then has the line's turn. The turn goes on to the next when that operation ends, however
// it does so, or waits for something else. It stops at one that joins the line again.
//
// So an operation must join a line only if nothing is left for anyone in it.
func (w Wait) ParkInLine(lines []string, topics ...string) error {
	park, ok := asPark(w.Park(topics...))
	if !ok {
		return nil
	}
	park.lines = lines
	return park
}

// waitingLines holds the parked requests that stand in line. [Workspace.mu] guards it.
type waitingLines struct {
	// byTopic has each line in the order of its tickets. No line is empty.
	byTopic    map[string][]*request
	lastTicket int64
}

// A linePlace is what a request keeps of its lines from one run to the next.
type linePlace struct {
	// ticket is its rank in every line, or 0 if it has never joined one.
	ticket int64
	// turns has the topics of the lines whose turn it has.
	turns []string
}

// join puts a request in the lines of the topics, where it stood before if it ever did.
func (l *waitingLines) join(req *request, topics []string) {
	for _, topic := range topics {
		if req.place.ticket == 0 {
			l.lastTicket++
			req.place.ticket = l.lastTicket
		}
		if l.byTopic == nil {
			l.byTopic = map[string][]*request{}
		}
		line := l.byTopic[topic]
		if i, found := slices.BinarySearchFunc(line, req, compareTickets); !found {
			l.byTopic[topic] = slices.Insert(line, i, req)
		}
	}
}

// leave undoes [waitingLines.join].
func (l *waitingLines) leave(req *request, topics []string) {
	for _, topic := range topics {
		line := l.byTopic[topic]
		if i, found := slices.BinarySearchFunc(line, req, compareTickets); found {
			l.byTopic[topic] = slices.Delete(line, i, i+1)
		}
		if len(l.byTopic[topic]) == 0 {
			delete(l.byTopic, topic)
		}
	}
}

func compareTickets(a, b *request) int { return cmp.Compare(a.place.ticket, b.place.ticket) }

// joinLinesLocked puts a request that has parked in its lines. It has found
// nothing left in those, so it passes on only its other turns.
func (w *Workspace) joinLinesLocked(req *request, lines []string) {
	w.lines.join(req, lines)
	req.place.turns = slices.DeleteFunc(req.place.turns, func(topic string) bool { return slices.Contains(lines, topic) })
	w.passTurnsLocked(req)
}

// giveTurnsLocked unparks the first request in the line of each topic, and returns them.
func (w *Workspace) giveTurnsLocked(topics []string) []*request {
	var unparked []*request
	for _, topic := range topics {
		if line := w.lines.byTopic[topic]; len(line) > 0 {
			first := line[0]
			w.unparkLocked(first)
			first.place.turns = append(first.place.turns, topic)
			unparked = append(unparked, first)
		}
	}
	return unparked
}

// wakeLinesLocked queues the first request in the line of each topic.
func (w *Workspace) wakeLinesLocked(topics []string) {
	for _, first := range w.giveTurnsLocked(topics) {
		w.enqueueLocked(first)
	}
}

// passTurnsLocked queues the next request in each line whose turn req has.
func (w *Workspace) passTurnsLocked(req *request) {
	w.wakeLinesLocked(req.place.turns)
	req.place.turns = nil
}

// passTurns is [Workspace.passTurnsLocked] for a request that is done, which only its caller still has.
func (w *Workspace) passTurns(req *request) {
	if len(req.place.turns) == 0 {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.passTurnsLocked(req)
}

// serveLines runs the requests whose turn it is, and then the next in their lines,
// so that all which the batch has made ready is taken in its own commit.
func (b *batch) serveLines() {
	for b.abortErr == nil {
		next := b.takeNextInLines()
		if len(next) == 0 {
			return
		}
		from := len(b.entries)
		for _, req := range next {
			b.entries = append(b.entries, batchEntry{req: req, wasParked: true})
		}
		b.runEntries(from)
	}
}

// takeNextInLines gives a turn for each new notification, and passes on those of the operations that have ended.
func (b *batch) takeNextInLines() []*request {
	w := b.ws
	w.mu.Lock()
	defer w.mu.Unlock()

	next := w.giveTurnsLocked(b.topics[b.topicsServed:])
	b.topicsServed = len(b.topics)
	for _, entry := range b.entries {
		if place := &entry.req.place; len(place.turns) > 0 && !IsPark(entry.result) {
			next = append(next, w.giveTurnsLocked(place.turns)...)
			place.turns = nil
		}
	}
	return next
}

// HasLine reports whether an operation of this process stands in line for the topic.
func (tx *Tx) HasLine(topic string) bool {
	tx.ws.mu.Lock()
	defer tx.ws.mu.Unlock()
	return len(tx.ws.lines.byTopic[topic]) > 0
}

// Afterwards has op run in the same transaction if this operation succeeds, once those that
// it wakes have run. Op can thus deal with what they have left. It must not park or call
// Afterwards, and its failure fails the whole transaction.
func (tx *Tx) Afterwards(op func(*Tx) error) { tx.afterwards = append(tx.afterwards, op) }

// runAfterwards runs the operations that were given to [Tx.Afterwards].
func (b *batch) runAfterwards() {
	for _, op := range b.afterwards {
		if b.abortErr != nil {
			return
		}
		tx := b.newTx()
		b.abortErr = tx.run(op)
		b.seq = tx.seq
		b.topics = append(b.topics, tx.topics...)
	}
}
