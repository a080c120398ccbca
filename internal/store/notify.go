package store

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// allTopics is a topic that every waiter hears. It also stands in for notifications
// that may have been lost.
const allTopics = "*"

// Notify wakes whoever waits for one of the topics, if the operation succeeds.
// A topic is a short text on one line, such as "tasks".
func (tx *Tx) Notify(topics ...string) { tx.topics = append(tx.topics, topics...) }

// NotifyAll wakes whoever waits for any topic, if the operation succeeds.
func (tx *Tx) NotifyAll() { tx.Notify(allTopics) }

// NotifyOnWrite makes every operation that writes to the table notify the topic, as a
// trigger would. Any writing statement that contains the table's name counts.
// Every process that writes the table must call this, before its first request.
func (w *Workspace) NotifyOnWrite(table, topic string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	tableTopics := map[string]string{table: topic}
	maps.Copy(tableTopics, w.tableTopics)
	w.tableTopics = tableTopics
}

// notifyTableTopics applies [Workspace.NotifyOnWrite] to a writing statement.
func (tx *Tx) notifyTableTopics(query string) {
	for table, topic := range tx.batch.tableTopics {
		if strings.Contains(query, table) && !slices.Contains(tx.topics, topic) {
			tx.Notify(topic)
		}
	}
}

// Watch calls f now, and again after commits that notify one of the topics,
// until f fails or ctx ends. Commits in quick succession can share a call.
func (w *Workspace) Watch(ctx context.Context, topics []string, f func() error) error {
	changed := make(chan struct{}, 1)
	w.mu.Lock()
	w.watchers.add(changed, topics)
	w.mu.Unlock()
	defer func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.watchers.remove(changed, topics)
	}()

	for {
		if err := f(); err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// receiveRemote wakes those who wait for topics that another process has notified.
func (w *Workspace) receiveRemote(topics []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.inBatch {
		w.remoteTopics = append(w.remoteTopics, topics...)
	}
	w.wakeLocked(topics)
	w.wakeLinesLocked(topics)
}

// wakeLocked queues the parked requests that wait for one of the topics, and
// signals the watchers that do.
func (w *Workspace) wakeLocked(topics []string) {
	for _, req := range w.unparkTopicsLocked(topics) {
		w.enqueueLocked(req)
	}
	for _, changed := range w.watchers.find(topics) {
		select {
		case changed <- struct{}{}:
		default: // The watcher has yet to take an earlier signal.
		}
	}
}

// topicIndex holds the set of waiters for each topic. Every waiter is also listed
// under allTopics.
type topicIndex[T comparable] map[string]map[T]struct{}

func (index topicIndex[T]) add(waiter T, topics []string) {
	for _, topic := range append([]string{allTopics}, topics...) {
		if index[topic] == nil {
			index[topic] = map[T]struct{}{}
		}
		index[topic][waiter] = struct{}{}
	}
}

func (index topicIndex[T]) remove(waiter T, topics []string) {
	for _, topic := range append([]string{allTopics}, topics...) {
		delete(index[topic], waiter)
		if len(index[topic]) == 0 {
			delete(index, topic)
		}
	}
}

// find returns a waiter once for each of the topics that it waits for.
func (index topicIndex[T]) find(topics []string) []T {
	var found []T
	for _, topic := range topics {
		if len(index[topic]) > 0 {
			found = slices.AppendSeq(found, maps.Keys(index[topic]))
		}
	}
	return found
}
