// Serve is a server with known limits, for the tests of load sweeps.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
	"time"
)

type ledger struct {
	mu  sync.Mutex
	sum [sha256.Size]byte
}

func (l *ledger) post() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sum = grind(l.sum)
}

func grind(sum [sha256.Size]byte) [sha256.Size]byte {
	for range 2000 {
		sum = sha256.Sum256(sum[:])
	}
	return sum
}

func main() {
	address := flag.String("listen", "", "the `address` to listen on")
	starts := flag.String("starts", "", "append the PID and GOMAXPROCS to this `file`")
	stubborn := flag.Bool("stubborn", false, "ignore SIGTERM")
	life := flag.Duration("life", 5*time.Minute, "fail after this `time`")
	flag.Parse()
	if *stubborn {
		signal.Ignore(syscall.SIGTERM)
	}
	if f, err := os.OpenFile(*starts, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o666); err == nil {
		fmt.Fprintln(f, os.Getpid(), runtime.GOMAXPROCS(0))
		f.Close()
	}
	time.AfterFunc(*life, func() { log.Fatal("out of time") })

	books, workers := new(ledger), make(chan struct{}, 4)
	http.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "hello") })
	http.HandleFunc("/work", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, grind([sha256.Size]byte{})[0]) })
	http.HandleFunc("/lock", func(http.ResponseWriter, *http.Request) { books.post() })
	http.HandleFunc("/four", func(http.ResponseWriter, *http.Request) {
		workers <- struct{}{}
		time.Sleep(5 * time.Millisecond)
		<-workers
	})
	http.HandleFunc("/crash", func(_ http.ResponseWriter, r *http.Request) {
		log.Fatal("cannot serve ", r.URL, " for ", r.Header.Get("Authorization"))
	})
	s := &http.Server{Addr: *address, Protocols: new(http.Protocols)}
	s.Protocols.SetHTTP1(true)
	s.Protocols.SetUnencryptedHTTP2(true)
	log.Fatal(s.ListenAndServe())
}
