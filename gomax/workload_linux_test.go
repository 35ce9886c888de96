package gomax

import (
	"crypto/sha256"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// A workload is a pool of workers that either tally keys in one map under one
// lock, which is fastest on one P, or hash blocks, which is fastest on all. A
// unit of either kind takes about as long on one P, so that the rate alone does
// not give a change of phase away.
type workload struct {
	done      atomic.Int64
	_         [128]byte
	contended atomic.Bool
	stopped   atomic.Bool
	_         [128]byte
	mu        sync.Mutex
	tally     map[int]int
	workers   sync.WaitGroup
}

func startWorkload() *workload {
	w := &workload{tally: map[int]int{}}
	for range 2 * runtime.NumCPU() {
		w.workers.Go(w.work)
	}
	return w
}

func (w *workload) work() {
	block := make([]byte, 32<<10)
	for ; !w.stopped.Load(); w.done.Add(1) {
		if !w.contended.Load() {
			block[0] = sha256.Sum256(block)[0]
			continue
		}
		for key := range 1000 {
			w.mu.Lock()
			w.tally[key%64]++
			w.mu.Unlock()
		}
	}
}

func (w *workload) stop() {
	w.stopped.Store(true)
	w.workers.Wait()
}

// rate returns the units finished each second over the next while.
func (w *workload) rate(over time.Duration) float64 {
	began, before := time.Now(), w.done.Load()
	time.Sleep(over)
	return float64(w.done.Load()-before) / time.Since(began).Seconds()
}
