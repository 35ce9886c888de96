package workers

import (
	"fmt"
	"sync"
	"sync/atomic"
)

func square(x int) int { return x * x }

func closure(parts [][]int) {
	sums := make([]int, len(parts))
	for w, part := range parts {
		go func() {
			for _, x := range part {
				sums[w] += square(x) // want `its own element of sums in a tight loop, but elements of 8 bytes`
			}
		}()
	}
}

func parameter(n int) {
	var counts [8]int64
	for i := 0; i < 8; i++ {
		go func(id int) {
			for range n {
				atomic.AddInt64(&counts[id], 1) // want `element of counts`
			}
		}(i)
	}
}

type stat struct{ hits, bytes atomic.Int64 }

func (s *stat) record() { s.hits.Add(1) } // want `element of stats.*16 bytes`

type server struct{ stats []stat }

func (s *server) serve(id int, stop chan bool) {
	mine := &s.stats[id]
	for {
		select {
		case <-stop:
			return
		default:
		}
		mine.record()
	}
}

func (s *server) start(stop chan bool) {
	for id := range s.stats {
		go s.serve(id, stop)
	}
}

func spin(p *uint32) {
	for range 1_000_000 {
		*p++ // want `element of cells`
	}
}

func group(wg *sync.WaitGroup, cells []uint32) {
	for i := range cells {
		wg.Go(func() { spin(&cells[i]) })
	}
}

type roomy struct {
	n int
	_ [56]byte
}

func sound(n int, jobs chan int, mu *sync.Mutex) {
	results, padded, pointers, rows := make([]int, n), make([]roomy, n), make([]*roomy, n), make([][]int, n)
	for i := range n {
		go func() { results[i] = square(i) }()
		go func() {
			for j := range n {
				padded[i].n++
				pointers[i].n++
				rows[i][j]++
				results[i*16]++
				results[j] = 0
			}
		}()
		go func() {
			for job := range jobs {
				results[i] += job
			}
		}()
		go func() {
			for range n {
				results[i] += len(fmt.Sprint(n))
			}
		}()
		go func() {
			for range 10 {
				results[i]++
			}
		}()
		go func() {
			for j := range n {
				if j == i {
					results[i] = j
					return
				}
			}
		}()
		go func() {
			for range n {
				mu.Lock()
				results[i]++
				mu.Unlock()
			}
		}()
		go func() {
			own := make([]int, n)
			for range n {
				own[i]++
			}
		}()
		go func(at int) {
			for ; at < n; at += 64 {
				results[at] = 1
			}
		}(i)
	}
}
