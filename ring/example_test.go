package ring_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"sync"

	"github.com/hotline-go/hotline/ring"
)

func ExampleSPSC() {
	q := ring.NewSPSC[string](2)
	fmt.Println(q.TryPush("a"), q.TryPush("b"), q.TryPush("c"))
	fmt.Println(q.TryPop())
	// Output:
	// true true false
	// a true
}

func ExampleMPSC() {
	ctx := context.Background()
	q := ring.NewMPSC[int](1024)
	var producers sync.WaitGroup
	for range 4 {
		producers.Go(func() {
			for i := range 1000 {
				if err := q.Push(ctx, i); err != nil {
					log.Print(err)
					return
				}
			}
		})
	}
	go func() {
		producers.Wait()
		q.Close()
	}()

	sum, buf := 0, make([]int, 64)
	for {
		n, err := q.PopBatch(ctx, buf)
		if err != nil {
			fmt.Println(sum, err)
			return
		}
		for _, v := range buf[:n] {
			sum += v
		}
	}
	// Output: 1998000 ring: closed
}

// Workers take jobs from an MPMC, and a Barrier puts their results back in order.
func ExampleBarrier() {
	ctx := context.Background()
	words := strings.Fields("results come out in order")
	jobs := ring.NewMPMC[int](len(words))
	for i := range words {
		jobs.TryPush(i)
	}
	jobs.Close()

	results := ring.NewBarrier[string](16)
	for range 3 {
		go func() {
			for i, err := jobs.Pop(ctx); err == nil; i, err = jobs.Pop(ctx) {
				if err := results.Push(ctx, uint64(i), strings.ToUpper(words[i])); err != nil {
					log.Print(err)
				}
			}
		}()
	}
	for range words {
		word, err := results.Pop(ctx)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Print(word, " ")
	}
	// Output: RESULTS COME OUT IN ORDER
}
