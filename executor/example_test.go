package executor_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"strconv"
	"sync/atomic"

	"github.com/hotline-go/hotline/executor"
)

func Example() {
	e, err := executor.New()
	if err != nil {
		log.Fatal(err)
	}
	var sum atomic.Int64
	for i := range int64(1000) {
		if err := e.Submit(func() { sum.Add(i) }); err != nil {
			log.Fatal(err)
		}
	}
	if err := e.Close(); err != nil { // waits for every task
		log.Fatal(err)
	}
	fmt.Println(sum.Load())
	// Output: 499500
}

func ExampleGo() {
	e, err := executor.New()
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()

	ctx := context.Background()
	answer := executor.Go(ctx, e, func(context.Context) (int, error) { return strconv.Atoi("42") }, executor.As(executor.Latency))
	broken := executor.Go(ctx, e, func(context.Context) (int, error) { panic("out of range") })

	fmt.Println(answer.Wait(ctx))
	_, err = broken.Wait(ctx)
	var p *executor.PanicError
	if errors.As(err, &p) {
		fmt.Println("panic:", p.Value)
	}
	// Output:
	// 42 <nil>
	// panic: out of range
}

func ExampleExecutor_TrySubmit() {
	e, err := executor.New(executor.WithWorkers(1), executor.WithQueueSize(1))
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()

	started, finish := make(chan bool), make(chan bool)
	defer close(finish)
	fmt.Println(e.TrySubmit(func() { close(started); <-finish }))
	<-started
	fmt.Println(e.TrySubmit(func() {}))
	fmt.Println(e.TrySubmit(func() {}))
	// Output:
	// <nil>
	// <nil>
	// executor: the queue is full
}

// Tasks with one key run in order and never overlap, so its data needs no lock.
func ExampleByKey() {
	e, err := executor.New()
	if err != nil {
		log.Fatal(err)
	}
	ledgers := map[string]*[]int{"rent": {}, "food": {}}
	for entry := range 5 {
		for account, ledger := range ledgers {
			if err := e.Submit(func() { *ledger = append(*ledger, entry) }, executor.ByKey(account)); err != nil {
				log.Fatal(err)
			}
		}
	}
	if err := e.Close(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(*ledgers["rent"], *ledgers["food"])
	// Output: [0 1 2 3 4] [0 1 2 3 4]
}

func ExampleOnNode() {
	e, err := executor.New()
	if err != nil {
		log.Fatal(err)
	}
	defer e.Close()

	node := e.Groups()[0].Node
	fmt.Println(e.Submit(func() { /* work on that node's memory */ }, executor.OnNode(node)))
	// Output: <nil>
}

// This keeps compaction to the last group of CPUs, out of the others' caches.
func ExampleWithPlacement() {
	const compaction executor.Class = "compaction"
	e, err := executor.New(
		executor.WithPinning(executor.PinToGroup),
		executor.WithClass(compaction, 2, executor.AllCores),
		executor.WithPlacement(func(class executor.Class, groups []executor.Group) []executor.Group {
			if class == compaction {
				return groups[len(groups)-1:]
			}
			return nil
		}))
	if err != nil {
		log.Fatal(err) // pinning needs Linux
	}
	defer e.Close()

	if err := e.Submit(func() { /* compact */ }, executor.As(compaction)); err != nil {
		log.Fatal(err)
	}
}
