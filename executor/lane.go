package executor

import (
	"slices"
	"sync/atomic"

	"github.com/hotline-go/hotline/cacheline"
)

const anyNode = -1

// A route is what a task's hints come to, apart from the value of its key.
type route struct {
	class int // an index into config.classes
	node  int
	keyed bool
}

// A lane holds the waiting tasks of one route, or for a keyed route, those of
// one worker. It lasts as long as the executor: a new layout changes only who
// serves it, so no task ever has to move.
type lane struct {
	_ cacheline.Pad
	route
	owner  *worker  // of a keyed lane
	queues []*queue // one a shard; a keyed lane has just one

	// ready is set after every push, and cleared once the lane has stayed empty.
	// It spares a worker with several lanes from searching those not in use.
	ready atomic.Bool

	// crew counts the lane's workers that are asleep or searching. See sleep.go.
	crew atomic.Int64
	_    cacheline.Pad
}

func newLane(r route, owner *worker, shards, size int) *lane {
	l := &lane{route: r, owner: owner}
	for i := range shards {
		l.queues = append(l.queues, newQueue((size+i)/shards))
	}
	return l
}

// tryPush adds j to the first queue in order that has room.
func (l *lane) tryPush(j job, order []int) bool {
	for _, shard := range order {
		if l.queues[shard].tryPush(j) {
			return true
		}
	}
	return false
}

func (l *lane) markReady() {
	if !l.ready.Load() {
		l.ready.Store(true)
	}
}

// settle clears ready, unless a push has just seen it set.
func (l *lane) settle() {
	l.ready.Store(false)
	if !l.isEmpty() {
		l.ready.Store(true)
	}
}

func (l *lane) isEmpty() bool {
	return !slices.ContainsFunc(l.queues, func(q *queue) bool { return q.len() > 0 })
}

// load returns how many tasks wait, and how many the queues can hold.
func (l *lane) load() (tasks, room int) {
	for _, q := range l.queues {
		tasks, room = tasks+q.len(), room+q.ring.Cap()
	}
	return tasks, room
}

func (l *lane) close() {
	for _, q := range l.queues {
		q.ring.Close()
	}
}
