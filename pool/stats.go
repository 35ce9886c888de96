package pool

// Stats counts what a pool has done since it was made. The counts are exact when
// no call is under way, and the first four never fall.
type Stats struct {
	Reuses uint64 // Gets that returned an idle object
	Allocs uint64 // Gets that returned a new one
	Puts   uint64 // Puts, other than of nil
	Frees  uint64 // objects let go of: refused by Put, idle for long, or drained

	Idle      int // objects retained now
	IdleBytes int // their memory, as MaxBytes counts it
}

func (s *Stats) add(t Stats) {
	s.Reuses += t.Reuses
	s.Allocs += t.Allocs
	s.Puts += t.Puts
	s.Frees += t.Frees
	s.Idle += t.Idle
	s.IdleBytes += t.IdleBytes
}

func (s *store) stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	total := s.settled
	total.Idle += len(s.depot)
	for _, l := range s.table() {
		total.add(l.stats())
	}
	for _, r := range s.retired {
		total.add(r.list.stats())
	}
	total.IdleBytes = total.Idle * s.size
	return total
}
