// Contend runs a scenario on two goroutines.
//
//	contend SCENARIO DURATION   run for that long
//	contend SCENARIO            run until stdin ends; each line of it is answered
//	                            with the number of steps so far
//
// IDLE_THREADS in its environment gives it so many more threads, which sleep.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"
)

// A scenario returns what worker w does n times.
type scenario func() func(w, n int)

var scenarios = map[string]scenario{}

const batch = 1000

var steps [2]struct {
	_ [128]byte
	n atomic.Int64
	_ [128]byte
}

func main() {
	idle, _ := strconv.Atoi(os.Getenv("IDLE_THREADS"))
	for range idle {
		started := make(chan bool)
		go func() {
			runtime.LockOSThread()
			close(started)
			select {}
		}()
		<-started
	}
	work := scenarios[os.Args[1]]()
	for w := range steps {
		go func() {
			for {
				work(w, batch)
				steps[w].n.Add(batch)
			}
		}()
	}
	if len(os.Args) > 2 {
		d, _ := time.ParseDuration(os.Args[2])
		time.Sleep(d)
		return
	}
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		fmt.Println(steps[0].n.Load() + steps[1].n.Load())
	}
}

// think is work that touches no memory.
//
//go:noinline
func think(x uint64, rounds int) uint64 {
	for range rounds {
		x = (x ^ x>>29) * 0xbf58476d1ce4e5b9
	}
	return x
}

// escape puts an object in the heap, and hides from the compiler what it is.
//
//go:noinline
func escape[T any](p *T) *T {
	sink = p
	sink = nil
	return p
}

var sink any
