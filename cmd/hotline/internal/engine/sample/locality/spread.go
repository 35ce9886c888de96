package locality

import "slices"

const (
	// The units are for counting, and need not be the machine's.
	pageSize, lineSize = 4096, 64
	// maxAddresses lets a spread tell apart sizes up to 2 GiB, in 8 KiB.
	maxAddresses = 1024
	// recent is how many of the latest addresses a repeat is looked for among.
	recent = 128
)

// A spread estimates how much memory some addresses were drawn from. By the
// birthday argument, two draws from n places meet with a chance of 1/n. Where
// some places are hot the estimate leans towards those, as a cache does.
type spread struct {
	addrs   []uint64 // in the order seen
	repeats int
	size    int64 // the estimate, or zero if it is out of date
}

// add keeps the first addresses only. It sets aside one that has just been seen:
// a thread that stands still, in a page fault or while its virtual CPU waits, is
// sampled there again, and one access can be both a breakpoint's hit and a sample.
// A few such meetings would make large data look small.
func (s *spread) add(addr uint64) {
	switch {
	case len(s.addrs)+s.repeats >= maxAddresses:
	case slices.Contains(s.addrs[max(0, len(s.addrs)-recent):], addr):
		s.repeats, s.size = s.repeats+1, 0
	default:
		s.addrs, s.size = append(s.addrs, addr), 0
	}
}

func (s *spread) bytes() int64 {
	if s.size > 0 {
		return s.size
	}
	n := int64(len(s.addrs))
	if s.repeats >= len(s.addrs) { // Then they are no accident: it has only a few addresses.
		s.size = n * lineSize
		return s.size
	}
	sorted := slices.Sorted(slices.Values(s.addrs))
	pairs := n * (n - 1) / 2
	s.size = pairs * pageSize / max(1, meetings(sorted, pageSize))
	// Small objects on many pages fill less of a cache than their pages would.
	// A meeting or two on a line is chance, and says nothing of the size.
	if met := meetings(sorted, lineSize); met > 2 {
		s.size = min(s.size, pairs*lineSize/met)
	}
	return s.size
}

// meetings counts the pairs of addresses that lie in one unit.
func meetings(sorted []uint64, unit uint64) (pairs int64) {
	var run int64
	for i := 1; i < len(sorted); i++ {
		if run++; sorted[i]/unit != sorted[i-1]/unit {
			run = 0
		}
		pairs += run
	}
	return pairs
}
