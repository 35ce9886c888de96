package executor

import (
	"context"
	"errors"
	"fmt"
	"math/bits"

	"github.com/hotline-go/hotline/internal/inline"
	"github.com/hotline-go/hotline/internal/procpin"
)

var (
	// ErrClosed is the error for a task that comes after Close or Shutdown.
	ErrClosed = errors.New("executor: closed")

	// ErrFull is returned by TrySubmit when the task's queue has no room.
	ErrFull = errors.New("executor: the queue is full")

	errNilTask = errors.New("executor: the task is nil")
)

// background, as a variable, keeps Submit small enough to be inlined.
var background = context.Background()

// maxNode is above any node's number, and keeps routeIndex from overflowing.
const maxNode = 1 << 16

// Submit queues task, waiting for room. It fails with [ErrClosed], or if task is
// nil or a hint cannot be followed. Only the first use of a class, node or key
// hint allocates.
//
// The executor's own tasks are never made to wait, since that could deadlock:
// what they submit is queued beyond the bound. They can keep to it with TrySubmit.
func (e *Executor) Submit(task func(), hints ...Hint) error {
	return e.enqueue(background, entry{job: job{task: task}}, e.plain, hints, true)
}

// SubmitContext is like Submit, but fails with ctx's error if ctx ends before
// the task is queued. After that, the task runs regardless: see [Go] for one
// that does not.
func (e *Executor) SubmitContext(ctx context.Context, task func(), hints ...Hint) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return e.enqueue(ctx, entry{job: job{task: task}}, e.plain, hints, true)
}

// TrySubmit is like Submit, but fails with [ErrFull] rather than wait.
func (e *Executor) TrySubmit(task func(), hints ...Hint) error {
	return e.enqueue(background, entry{job: job{task: task}}, e.plain, hints, false)
}

// enqueue adds t to the lane that hints choose, or to l if there are none.
func (e *Executor) enqueue(ctx context.Context, t entry, l *lane, hints []Hint, wait bool) (err error) {
	if t.task == nil {
		return errNilTask
	}
	if len(hints) > 0 {
		if l, t.key, err = e.laneFor(hints); err != nil {
			return err
		}
	}
	shard := 0
	if len(l.queues) > 1 {
		shard = e.callersShard()
	}
	if !l.queues[shard].tryPush(t.job) {
		if err := e.enqueueSlowly(ctx, l, shard, t, wait); err != nil {
			return err
		}
	}
	e.announce(l, shard)
	return nil
}

// announce sees to it that a worker looks at a queue that has gained a task.
func (e *Executor) announce(l *lane, shard int) {
	inline.Do(func() {
		l.markReady()
		if needsWaking(l.crew.Load()) {
			e.wakeFor(l, shard)
		}
	})
}

// laneFor returns the lane that hints choose, and the hash of their key.
func (e *Executor) laneFor(hints []Hint) (*lane, uint64, error) {
	r, key := route{node: anyNode}, uint64(0)
	for i := range hints {
		switch h := &hints[i]; h.sort {
		case classHint:
			if r.class = e.classIndex(h.class); r.class < 0 {
				return nil, 0, fmt.Errorf("executor: no class %q; add it with WithClass", h.class)
			}
		case keyHint:
			r.keyed, key = true, h.value
		case nodeHint:
			if r.node = int(h.value); h.value > maxNode {
				return nil, 0, e.plan.Load().noWorkerOn(r.node)
			}
		}
	}
	var lanes []*lane
	if routes, i := e.plan.Load().routes, e.routeIndex(r); i < len(routes) {
		lanes = routes[i]
	}
	if lanes == nil {
		var err error
		if lanes, err = e.lanesFor(r); err != nil {
			return nil, 0, err
		}
	}
	i, _ := bits.Mul64(key, uint64(len(lanes)))
	return lanes[i], key, nil
}

// callersShard returns the shard of the caller's CPU or P.
func (e *Executor) callersShard() int {
	if p := e.plan.Load(); p.byCPU {
		if cpu, _ := e.host.current(); uint(cpu) < uint(len(p.shardOf)) {
			return p.shardOf[cpu]
		}
	}
	id := procpin.Pin()
	procpin.Unpin(id)
	if id >= e.shards {
		id %= e.shards
	}
	return id
}

var onlyShard = []int{0}

// order lists l's queues, from the given shard to the farthest.
func (p *plan) order(l *lane, shard int) []int {
	if len(l.queues) == 1 {
		return onlyShard
	}
	return p.nearest[shard]
}

// enqueueSlowly deals with a queue that is full or closed.
func (e *Executor) enqueueSlowly(ctx context.Context, l *lane, shard int, t entry, wait bool) error {
	if e.callingRunner() != nil && !e.abandoned.Load() {
		if !wait {
			if tasks, room := l.load(); tasks >= room {
				return ErrFull
			}
		}
		l.queues[shard].addToSpill(t)
		return nil
	}
	switch {
	case l.tryPush(t.job, e.plan.Load().order(l, shard)):
		return nil
	case e.isClosing():
		return ErrClosed
	case !wait:
		return ErrFull
	}
	return e.awaitRoom(ctx, l.queues[shard], t)
}

// awaitRoom waits for q's spill to turn over, and then for room in its ring. Tasks
// that keep submitting may never let the spill empty, and then t joins them there.
func (e *Executor) awaitRoom(ctx context.Context, q *queue, t entry) error {
	if turned := q.spillTurned(); turned != nil {
		select {
		case <-turned:
		case <-e.closing:
			return ErrClosed
		case <-ctx.Done():
			return ctx.Err()
		}
		if q.spilled.Load() != 0 {
			e.mu.Lock()
			defer e.mu.Unlock()
			if e.isClosing() {
				return ErrClosed
			}
			q.addToSpill(t)
			return nil
		}
	}
	return q.push(ctx, t.job)
}
