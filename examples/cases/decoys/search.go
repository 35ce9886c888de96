// Package search ranks documents. It has everything that looks guilty in a
// profile, and it scales.
package search

import (
	"slices"
	"sync"
	"sync/atomic"
)

// An Index is shared by all searchers.
type Index struct {
	version atomic.Int64 // read by every query, and never written meanwhile
	weights [][16]int32

	mu      sync.Mutex // shared, but taken once in a thousand queries
	queries int
	slow    chan int // shared, but rarely used
}

// A Searcher serves one goroutine's queries.
type Searcher struct {
	index  *Index
	mu     sync.Mutex   // taken by every query, and never contended
	scored atomic.Int64 // written all the time, by one goroutine
	served int
	_      [96]byte
}

// Search returns the best scores for a query.
func (s *Searcher) Search(query *[16]int32) []int32 {
	s.mu.Lock()
	defer s.mu.Unlock()
	scores := make([]int32, len(s.index.weights)) // garbage, in proportion to the work
	for doc := range scores {
		score := int32(s.index.version.Load())
		for term, weight := range &s.index.weights[doc] {
			score += weight * query[term]
		}
		scores[doc] = score
		s.scored.Add(1)
	}
	slices.Sort(scores)
	if s.served++; s.served%1000 == 0 {
		s.index.report(1000)
	}
	return scores[len(scores)-10:]
}

func (x *Index) report(queries int) {
	x.mu.Lock()
	x.queries += queries
	x.mu.Unlock()
	x.slow <- queries
}
