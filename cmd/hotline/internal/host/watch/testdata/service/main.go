// Service is a mostly idle server that can be told to misbehave. It runs until its
// input ends, and answers each line with the number of jobs that it has done.
//
//	lock          eight goroutines queue for one mutex, whose holder sleeps
//	calm          they stop
//	exec PROGRAM  it becomes another program
package main

import (
	"bufio"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

type Store struct {
	mu   sync.Mutex
	jobs atomic.Int64
}

//go:noinline
func (s *Store) Put() {
	s.mu.Lock()
	defer s.mu.Unlock()
	time.Sleep(2 * time.Millisecond)
	s.jobs.Add(1)
}

func main() {
	store, stuck := new(Store), new(atomic.Bool)
	never := make(chan int)
	for range 100 {
		go func() { <-never }()
	}
	server := httptest.NewServer(http.NotFoundHandler())
	go func() {
		for range time.Tick(250 * time.Millisecond) {
			if r, err := http.Get(server.URL); err == nil {
				r.Body.Close()
				store.jobs.Add(1)
			}
		}
	}()
	for in := bufio.NewScanner(os.Stdin); in.Scan(); {
		fmt.Println(store.jobs.Load())
		switch verb, program, _ := strings.Cut(in.Text(), " "); verb {
		case "lock":
			stuck.Store(true)
			for range 8 {
				go func() {
					for stuck.Load() {
						store.Put()
					}
				}()
			}
		case "calm":
			stuck.Store(false)
		case "exec":
			log.Fatal(syscall.Exec(program, []string{program}, os.Environ()))
		}
	}
}
