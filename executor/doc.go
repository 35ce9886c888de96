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
// Workers are grouped by node, shared cache and kind of core. One that runs out
// of tasks takes them from the nearest CPU first. They are ordinary goroutines
// unless [WithPinning] ties them to their CPUs. When CPUs come and go, the
// executor lays its workers out again.
//
// # Guarantees
//
// A task that was accepted runs exactly once, and one that was refused never
// runs. Only tasks with a key run in a promised order. A task that blocks holds
// its worker, but no task that another worker could run.
//
// A task may submit tasks, even to a full or closing executor, and may wait for
// them with [Future.Wait], which says when that needs no other worker. A task
// that panics or calls [runtime.Goexit] costs no worker: see [PanicError].
//
// In the terms of the Go memory model, submitting a task is synchronized before
// its start, and its end is synchronized before the return of Close and of its
// future's Wait.
package executor
