// Planted runs one workload on every P until it is killed, or for a given time.
//
//	planted scan|chase|share|spin READY-FILE [DURATION]
//
// The workloads with large data bind it to the node that $NODE names. $IDLE_THREADS
// adds so many threads that sleep.
package main

import (
	"log"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hotline-go/hotline/numa"
)

const rows = 16 << 20

type Index struct{ rows []uint64 }

//go:noinline
func (x *Index) scan(at uint64) (sum uint64) {
	for range 1000 {
		at = at*6364136223846793005 + 1442695040888963407
		sum += x.rows[at>>40]
	}
	return sum + at
}

//go:noinline
func (x *Index) chase(at uint64) uint64 {
	for range 1000 {
		at = x.rows[at]
	}
	return at
}

func newIndex() *Index {
	node, _ := strconv.Atoi(os.Getenv("NODE"))
	buffer, err := numa.Alloc[uint64](rows, numa.Bind(node))
	if err != nil {
		log.Fatal(err)
	}
	x := &Index{buffer.Slice()}
	// One cycle through every cache line.
	const perLine, lines = 8, rows / 8
	for line := range uint64(lines) {
		x.rows[line*perLine] = (line*1103515245 + 12345) % lines * perLine
	}
	return x
}

type Stats struct {
	hits, misses atomic.Int64
	_            [112]byte
}

//go:noinline
func (s *Stats) hit() {
	for range 1000 {
		s.hits.Add(1)
	}
}

//go:noinline
func (s *Stats) miss() {
	for range 1000 {
		s.misses.Add(1)
	}
}

//go:noinline
func spin(n uint64) uint64 {
	for range 1000 {
		n = n*31 + 7
	}
	return n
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
	work := []func(uint64) uint64{spin}
	switch os.Args[1] {
	case "scan":
		work[0] = newIndex().scan
	case "chase":
		work[0] = newIndex().chase
	case "share":
		s := new(Stats)
		work = []func(uint64) uint64{func(uint64) uint64 { s.hit(); return 0 }, func(uint64) uint64 { s.miss(); return 0 }}
	}
	for i := range runtime.GOMAXPROCS(0) {
		go func() {
			for n := uint64(i) * 8; ; { // on the cycle
				n = work[i%len(work)](n)
			}
		}()
	}
	if err := os.WriteFile(os.Args[2], nil, 0o666); err != nil {
		log.Fatal(err)
	}
	duration := time.Hour
	if len(os.Args) > 3 {
		duration, _ = time.ParseDuration(os.Args[3])
	}
	time.Sleep(duration)
}
