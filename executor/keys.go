package executor

import (
	"slices"
	"sync"
)

// A keyID is what tasks that may not overlap have in common.
type keyID struct {
	hash uint64
	node int
}

// A keyring guards the keyed lanes of one worker. That worker takes their tasks
// in order. A task that waits for one of them may take those of that key out of
// turn, since the worker may itself be waiting, or be the one that it runs on.
type keyring struct {
	mu      sync.Mutex
	running []keyID
	freed   chan struct{} // closed when a task ends; nil if nobody waits for that
}

// takeOldest takes l's oldest task, if it has one. If that one's key is running,
// it returns instead a channel that says when to try again.
func (k *keyring) takeOldest(l *lane) (job, <-chan struct{}) {
	k.mu.Lock()
	defer k.mu.Unlock()
	q := l.queues[0]
	if len(q.passed) == 0 {
		j := q.pop()
		if j.task == nil || k.claim(keyID{j.key, l.node}) {
			return j, nil
		}
		q.setPassed(append(q.passed, j))
	}
	j := q.passed[0]
	if !k.claim(keyID{j.key, l.node}) {
		return job{}, k.whenFreed()
	}
	q.passed[0] = job{}
	q.setPassed(q.passed[1:])
	return j, nil
}

// takeByKey is like takeOldest, for the tasks of one key. It hides others from
// the lane's worker for a moment, so the caller must announce the lane.
func (k *keyring) takeByKey(l *lane, key uint64) (job, <-chan struct{}) {
	k.mu.Lock()
	defer k.mu.Unlock()
	id, q := keyID{key, l.node}, l.queues[0]
	if slices.Contains(k.running, id) {
		return job{}, k.whenFreed()
	}
	var j job
	if i := slices.IndexFunc(q.passed, func(j job) bool { return j.key == key }); i >= 0 {
		j = q.passed[i]
		q.setPassed(slices.Delete(q.passed, i, i+1))
	} else {
		for j = q.pop(); j.task != nil && j.key != key; j = q.pop() {
			q.setPassed(append(q.passed, j))
		}
	}
	if j.task != nil {
		k.claim(id)
	}
	return j, nil
}

func (k *keyring) claim(id keyID) bool {
	if slices.Contains(k.running, id) {
		return false
	}
	k.running = append(k.running, id)
	return true
}

func (k *keyring) whenFreed() <-chan struct{} {
	if k.freed == nil {
		k.freed = make(chan struct{})
	}
	return k.freed
}

func (k *keyring) release(id keyID) {
	k.mu.Lock()
	i, last := slices.Index(k.running, id), len(k.running)-1
	k.running[i], k.running = k.running[last], k.running[:last]
	if k.freed != nil {
		close(k.freed)
		k.freed = nil
	}
	k.mu.Unlock()
}

// takeKeyed returns what the worker should do next for one of its keyed lanes.
func (w *worker) takeKeyed(l *lane) func() {
	j, freed := w.keys.takeOldest(l)
	if freed != nil {
		return func() { <-freed }
	}
	if j.task != nil {
		w.key, w.keyFrom = keyID{j.key, l.node}, &w.keys
	}
	return j.task
}

// releaseKey lets the next task of the runner's key start, if it has a key.
func (r *runner) releaseKey() {
	if r.keyFrom != nil {
		r.keyFrom.release(r.key)
		r.keyFrom = nil
	}
}

// holds reports whether no task of a key can start before the runner's has ended.
func (r *runner) holds(id keyID) bool {
	return r != nil && (r.keyFrom != nil && r.key == id || r.waiter.holds(id))
}
