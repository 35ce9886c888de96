package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/cacheline"
	"github.com/hotline-go/hotline/shardmap"
)

// An Executor runs tasks on a set of workers. Make one with [New], and end it
// with Close. Any number of goroutines may use it at once.
type Executor struct {
	config
	flat       bool  // the topology could not be read
	cannotPin  error // why threads cannot be moved to a node, if they cannot
	shards     int   // queues in a lane
	plain      *lane // for tasks without hints
	plan       atomic.Pointer[plan]
	goroutines *shardmap.Map[uint64, *runner]
	closing    chan struct{} // closed first, under mu
	abandoned  atomic.Bool   // Shutdown has given up, so tasks' own tasks are refused too
	ended      chan struct{} // closed when the last worker has
	firstPanic atomic.Pointer[PanicError]
	_          cacheline.Pad

	polling atomic.Int32 // workers in poll
	_       cacheline.Pad

	mu      sync.Mutex
	workers []*worker
	asleep  []*worker
	running int // workers that have not ended
	lanes   map[route][]*lane
	owners  map[int][]*worker // of keys, by node
	stopped bool              // the workers have been dismissed
	watch   watch
}

// New starts an executor. Without options it cannot fail: where the topology
// cannot be read, all workers are one group on node 0.
func New(options ...Option) (*Executor, error) {
	e, err := start(options)
	if err != nil {
		return nil, fmt.Errorf("executor: %w", err)
	}
	return e, nil
}

func start(options []Option) (*Executor, error) {
	c, err := newConfig(options)
	if err != nil {
		return nil, err
	}
	e := &Executor{
		config:     c,
		goroutines: shardmap.New[uint64, *runner](),
		closing:    make(chan struct{}),
		ended:      make(chan struct{}),
		lanes:      map[route][]*lane{},
		owners:     map[int][]*worker{},
		watch:      watch{speeds: map[int]float64{}, looked: time.Now(), armed: true},
	}
	machine, err := c.host.discover()
	if err == nil && machine.Limits.CPUs.IsEmpty() {
		err = errors.New("the kernel lists no CPU that this process may use")
	}
	if err != nil {
		if c.pinning != Unpinned {
			return nil, fmt.Errorf("cannot pin workers: %w", err)
		}
		machine, e.flat = flatMachine(), true
	}
	if !c.cpus.IsEmpty() {
		if err := machine.CheckCPUs(c.cpus); err != nil {
			return nil, err
		}
	}
	if c.pinning != Unpinned || len(machine.Nodes) > 1 {
		e.cannotPin = c.host.runOn(machine.Limits.CPUs, func() {})
	}
	if c.pinning != Unpinned && e.cannotPin != nil {
		return nil, fmt.Errorf("cannot pin workers: %w", e.cannotPin)
	}

	l := e.layOut(machine, c.host.procs())
	e.shards = min(l.workers, len(l.sites))
	if e.queueSize == 0 {
		e.queueSize = e.shards * defaultRoom
	}
	e.shards = max(min(e.shards, e.queueSize/leastRoom), 1)
	l.placeShards(e.shards)

	e.mu.Lock()
	defer e.mu.Unlock()
	e.watch.timer = time.AfterFunc(c.host.interval, e.tick)
	e.assign(l)
	plain := route{node: anyNode}
	e.addLanes(plain)
	e.plain = e.lanes[plain][0]
	e.publish(l)
	return e, nil
}

// Close refuses further tasks, waits for all that were accepted, and ends the
// workers. Those tasks may still submit more, and Close waits for these too.
// Submitters that are waiting for room get [ErrClosed].
//
// Its error is the first [*PanicError] that had no future or handler to go to.
// It may be called more than once. Called from a task, it does not wait.
func (e *Executor) Close() error { return e.Shutdown(context.Background()) }

// Shutdown is like Close, but returns ctx's error if ctx ends first. The tasks
// that are left still run, but from then on they cannot submit more.
func (e *Executor) Shutdown(ctx context.Context) error {
	e.mu.Lock()
	if !e.isClosing() {
		close(e.closing) // first, so that a closed queue is never taken for a full one
		for _, lanes := range e.lanes {
			for _, l := range lanes {
				l.close()
			}
		}
		e.stopIfDrained()
	}
	e.mu.Unlock()
	if e.callingRunner() != nil {
		return nil
	}
	select {
	case <-e.ended:
	case <-ctx.Done():
		if !isClosed(e.ended) {
			e.abandoned.Store(true)
			return ctx.Err()
		}
	}
	if p := e.firstPanic.Load(); p != nil {
		return p
	}
	return nil
}

func (e *Executor) isClosing() bool { return isClosed(e.closing) }

func isClosed(c chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (e *Executor) workerEnded() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.running--; e.running == 0 {
		close(e.ended)
	}
}

// Groups returns the present layout, by lowest CPU.
func (e *Executor) Groups() []Group { return slices.Clone(e.plan.Load().groups) }

// Queued returns how many tasks are waiting for a worker: approximately, if the
// executor is in use.
func (e *Executor) Queued() (n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, lanes := range e.lanes {
		for _, l := range lanes {
			tasks, _ := l.load()
			n += tasks
		}
	}
	return n
}
