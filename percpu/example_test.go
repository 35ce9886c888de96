package percpu_test

import (
	"fmt"
	"sync"

	"github.com/hotline-go/hotline/percpu"
)

func ExampleCounter() {
	var requests percpu.Counter
	var wg sync.WaitGroup
	for range 100 {
		wg.Go(func() { requests.Add(1) })
	}
	wg.Wait()
	fmt.Println(requests.Load())
	// Output: 100
}

func ExampleValue() {
	type latency struct{ count, worst int }
	var stats percpu.Value[latency]
	var wg sync.WaitGroup
	for ms := range 100 {
		wg.Go(func() {
			stats.Update(func(l *latency) { l.count, l.worst = l.count+1, max(l.worst, ms) })
		})
	}
	wg.Wait()

	var total latency
	for l := range stats.All() {
		total = latency{total.count + l.count, max(total.worst, l.worst)}
	}
	fmt.Printf("%+v\n", total)
	// Output: {count:100 worst:99}
}

func ExampleRWMutex() {
	var mu percpu.RWMutex
	config := map[string]string{}

	mu.Lock()
	config["region"] = "eu"
	mu.Unlock()

	token := mu.RLock()
	defer mu.RUnlock(token)
	fmt.Println(config["region"])
	// Output: eu
}
