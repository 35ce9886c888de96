// Package speller suggests words. It carries the idle machinery of a large
// service, and it scales.
package speller

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// A Service answers from a fixed dictionary.
type Service struct {
	words []string

	reports  chan string   // feeds workers that have almost nothing to do
	rebuilds chan struct{} // a semaphore, held by a job that waits for the night
	mu       sync.Mutex
	edited   sync.Cond // wakes those who watch the dictionary
	stopped  bool
	running  sync.WaitGroup

	reported, beats atomic.Int64
}

// Start returns a Service, and a function that stops it.
func Start(words []string) (s *Service, stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	s = &Service{words: words, reports: make(chan string), rebuilds: make(chan struct{}, 1)}
	s.edited.L = &s.mu
	for range 64 {
		s.running.Go(s.fileReports)
		s.running.Go(s.watch)
	}
	for range 16 {
		s.running.Go(func() { s.rebuild(ctx) })
		s.running.Go(func() { s.heartbeat(ctx) })
		go s.renewLease(ctx)
	}
	done := make(chan struct{})
	go func() {
		s.running.Wait()
		close(done)
	}()
	return s, func() {
		cancel()
		close(s.reports)
		s.mu.Lock()
		s.stopped = true
		s.mu.Unlock()
		s.edited.Broadcast()
		<-done
	}
}

func (s *Service) fileReports() {
	for range s.reports {
		s.reported.Add(1)
	}
}

func (s *Service) watch() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.stopped {
		s.edited.Wait()
	}
}

func (s *Service) rebuild(ctx context.Context) {
	s.rebuilds <- struct{}{}
	defer func() { <-s.rebuilds }()
	select {
	case <-time.After(12 * time.Hour):
	case <-ctx.Done():
	}
}

func (s *Service) heartbeat(ctx context.Context) {
	ticker := time.NewTicker(50 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.beats.Add(1)
		case <-ctx.Done():
			return
		}
	}
}

func (s *Service) renewLease(ctx context.Context) {
	for ctx.Err() == nil {
		time.Sleep(200 * time.Millisecond)
	}
}

// Report notes a bad suggestion.
func (s *Service) Report(word string) { s.reports <- word }

// Suggest returns the word nearest to typed. Words have fewer than 32 bytes.
func (s *Service) Suggest(typed string) (best string) {
	least := len(typed) + 32
	for _, word := range s.words {
		if d := distance(typed, word); d < least {
			best, least = word, d
		}
	}
	return best
}

func distance(a, b string) int {
	var row [32]int
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
