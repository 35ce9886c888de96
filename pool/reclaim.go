package pool

func (s *store) chargedBytes() int64 { return s.charged.Load() * int64(s.size) }

// reclaim makes room in an exhausted budget for one more of s's objects, at the
// cost of siblings that would still hold more than s. It reports whether it did.
func (s *store) reclaim() bool {
	for s.budget.exhausted(s.size) {
		largest, share := s, s.chargedBytes()+int64(s.size)
		for i := range s.siblings {
			if other := &s.siblings[i]; other.chargedBytes() > max(largest.chargedBytes(), share) {
				largest = other
			}
		}
		if largest == s || !largest.giveWay(s.size) {
			return false
		}
	}
	return true
}

// giveWay frees about so many bytes from the depot, and reports whether it held
// any. If not, it retires the lists, whose charges a later sweep refunds.
func (s *store) giveWay(bytes int) bool {
	s.mu.Lock()
	n := min(max(bytes/s.size, len(s.depot)/8, 1), len(s.depot))
	if n == 0 && len(s.retired) == 0 {
		for id := range s.table() {
			s.retire(id)
		}
	}
	freed := s.takeOldest(n)
	s.settled.Frees += uint64(n)
	s.mu.Unlock()
	if s.free != nil {
		for _, x := range freed {
			s.free(x)
		}
	}
	return n > 0
}
