// Package executor is a worker pool laid out on the machine's topology.
//
//	e, err := executor.New()
//	if err != nil {
//		return err
//	}
//	for _, item := range items {
//		if err := e.Submit(func() { handle(item) }); err != nil {
//			return err
//		}
//	}
//	return e.Close() // waits for every task
//
// [Executor.Submit] waits while the queue is full, [Executor.TrySubmit] does
// not, and [Go] returns a [Future] for a task's result. Each takes hints: [As]
// gives the task a class, [ByKey] keeps related tasks in order on one worker,
// and [OnNode] names a NUMA node.
//
// # Classes
//
// A worker takes tasks from the heaviest [Class] first, but in each round only as
// many as the class's weight. With all three default classes busy, [Background]
// gets 1 task in 73. Weights count tasks rather than time, and a running task is
// never interrupted.
//
// # Layout
//
// Workers are grouped by node, last-level cache and kind of core. They are
// ordinary goroutines unless [WithPinning] ties them to their CPUs. A task goes to
// the queue of its submitter's CPU, and an idle worker takes tasks from the
// nearest CPU first. No hybrid or multi-node machine has been timed.
//
// While it has work, the executor reads the usable CPUs, the quota and GOMAXPROCS
// once a second, and lays its workers out again if they have changed. Keys stay
// with their workers, so they do not spread to workers that are added later.
// Pinned workers can undo a later taskset, but a cpuset holds them. An idle
// executor has no timer and no running goroutine.
//
// # Guarantees
//
// A task that was accepted runs exactly once, and one that was refused never
// runs. Only tasks with a key run in a promised order. A task that blocks holds
// its worker, but no task that another worker could run.
//
// A task may submit tasks, even to a full or closing executor, and may wait for
// them with [Future.Wait], which needs no other worker, whatever their hints. A task
// that panics or calls [runtime.Goexit] costs no worker: see [PanicError].
//
// In the terms of the Go memory model, submitting a task is synchronized before
// its start, and its end is synchronized before the return of Close and of its
// future's Wait.
//
// Submitters that wait for room in one queue get it in the order in which they
// came, once they have waited half a millisecond.
//
// Submitting allocates nothing after the first use of each hint, apart from the
// caller's closure, a future, and tasks queued beyond the bound. With the purego
// build tag, keys and full queues do allocate.
//
// # When a go statement is the better choice
//
// Use one for tasks that mostly wait, and for a single request and its reply. For
// tasks of a microsecond or more, a pool gains little.
//
// A future that is waited for at once has 0.5 to 0.7 times the speed of a go
// statement and a channel: both switch goroutines twice, but a worker must also
// record that it sleeps and wakes. Tasks that split their work and wait for the
// parts are three times as fast as go statements. If the context of those waits
// can end, each needs a goroutine after all, and they have a third of a go
// statement's speed: wait with [context.WithoutCancel] where the parts watch the
// context themselves.
package executor
