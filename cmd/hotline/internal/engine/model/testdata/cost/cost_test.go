// Package cost holds the workloads on which the engine's own cost is measured.
package cost

import (
	"container/list"
	"encoding/json"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
)

// spread shares b.N among a worker for each CPU, real or modelled.
func spread(b *testing.B, work func(worker, n int)) {
	workers := runtime.GOMAXPROCS(0)
	var wg sync.WaitGroup
	for w := range workers {
		wg.Go(func() { work(w, (b.N+workers-1)/workers) })
	}
	wg.Wait()
}

type order struct {
	ID    int
	User  string
	Items []struct {
		SKU   string
		Price float64
	}
}

func BenchmarkJSON(b *testing.B) {
	text := []byte(`{"ID":7,"User":"ada","Items":[{"SKU":"a-1","Price":3.5},{"SKU":"b-22","Price":12}]}`)
	spread(b, func(_, n int) {
		for range n {
			var o order
			if err := json.Unmarshal(text, &o); err != nil {
				b.Error(err)
			}
			json.Marshal(&o)
		}
	})
}

func BenchmarkLRU(b *testing.B) {
	var mu sync.Mutex
	recent, index := list.New(), map[string]*list.Element{}
	for i := range 256 {
		index[strconv.Itoa(i)] = recent.PushFront(i)
	}
	spread(b, func(w, n int) {
		for i := range n {
			key := strconv.Itoa((w*31 + i*7) % 256)
			mu.Lock()
			recent.MoveToFront(index[key])
			mu.Unlock()
		}
	})
}

func BenchmarkText(b *testing.B) {
	route := regexp.MustCompile(`^/users/(\d+)/orders/(\w+)$`)
	var served atomic.Int64
	spread(b, func(w, n int) {
		for i := range n {
			parts := route.FindStringSubmatch(fmt.Sprintf("/users/%d/orders/o%d", w, i))
			slices.Sort(parts)
			served.Add(1)
		}
	})
}

func BenchmarkQueue(b *testing.B) {
	jobs := make(chan []int, 128)
	go func() {
		for i := range b.N {
			jobs <- []int{i, i + 1, i + 2, i + 3}
		}
		close(jobs)
	}()
	spread(b, func(_, _ int) {
		for job := range jobs {
			slices.Reverse(job)
		}
	})
}

func BenchmarkCounter(b *testing.B) {
	var n atomic.Int64
	spread(b, func(_, ops int) {
		for range ops {
			n.Add(1)
		}
	})
}
