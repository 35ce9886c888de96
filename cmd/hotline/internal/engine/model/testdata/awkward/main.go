// Awkward does what could hang or confuse a program on one real P.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

var hits atomic.Int64

func main() {
	switch os.Args[1] {
	case "wait":
		spin()
		timers()
		pinned()
		child, err := exec.Command(os.Args[0], "child").Output()
		fmt.Println("cpus", runtime.NumCPU(), "child", string(child), err)
	case "child":
		fmt.Print(runtime.NumCPU())
	case "panic":
		contend(20_000)
		panic("out of cheese")
	case "serve":
		contend(200_000)
		fmt.Println("ready")
		time.Sleep(time.Minute)
	}
}

func contend(n int) {
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			for range n {
				hits.Add(1)
			}
		})
	}
	wg.Wait()
}

// spin has more spinners than cores wait for a sleeper, beside a loop with no accesses.
func spin() {
	go func() {
		for {
		}
	}()
	var done atomic.Bool
	var wg sync.WaitGroup
	for i := range 2 * runtime.NumCPU() {
		wg.Go(func() {
			for !done.Load() {
				if i%2 == 0 {
					runtime.Gosched()
				}
			}
		})
	}
	time.Sleep(5 * time.Millisecond)
	done.Store(true)
	wg.Wait()
}

func timers() {
	tick, end := time.NewTicker(time.Millisecond), time.After(10*time.Millisecond)
	for {
		select {
		case <-tick.C:
		case <-end:
			return
		}
	}
}

// pinned has two goroutines on threads of their own spin for each other.
func pinned() {
	var turn atomic.Int64
	var wg sync.WaitGroup
	for me := range int64(2) {
		wg.Go(func() {
			runtime.LockOSThread()
			for range 50 {
				for turn.Load()%2 != me {
				}
				turn.Add(1)
			}
		})
	}
	wg.Wait()
}
