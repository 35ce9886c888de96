package scale

import "slices"

// dropFirstRow guards against a trap in "go test -cpu": it runs a benchmark once before it
// sets GOMAXPROCS, and for a benchmark written with b.Loop that run is the one whose time it
// prints. So the first row may really be from all the machine's CPUs, or from the list's last
// value. Nothing in a file says whether b.Loop was used, so a row is dropped only if its
// figure looks wrong.
func (s *Series) dropFirstRow(sweep string) {
	if sweep != paramProcs || s.origin().swept {
		return
	}
	const why = "go test -cpu runs the first row of a b.Loop benchmark at the wrong GOMAXPROCS"
	switch first := s.Points[0]; {
	case len(first.rows) > 1 && standsOut(first.rows[0].rate(), first.rates()[1:]):
		first.rows = first.rows[1:]
		s.notef("The first row is left out, because it differs from the others at GOMAXPROCS=%s: %s.", first.Setting, why)
	case len(first.rows) > 1:
	case misplaced(s.Points):
		s.Points = s.Points[1:]
		s.notef("GOMAXPROCS=%s is left out, because its only row does not fit the others: %s. Repeat with -count 6.", first.Setting, why)
	default:
		s.notef("If the benchmark uses b.Loop, do not trust GOMAXPROCS=%s: %s. With -count 6, hotline can tell.", first.Setting, why)
	}
}

func standsOut(x float64, others []float64) bool {
	const margin = 1.15
	return x > margin*slices.Max(others) || x < slices.Min(others)/margin
}

// misplaced reports whether the first point is faster than the second although
// the curve then scales well. Contention also makes one CPU beat two, but then
// more CPUs do not help either.
func misplaced(points []*Point) bool {
	if len(points) < 3 {
		return false
	}
	var rate [3]float64
	for i := range rate {
		rate[i] = points[i].rows[0].rate()
	}
	ideal := float64(points[2].GOMAXPROCS) / float64(points[1].GOMAXPROCS)
	return rate[0] > 1.1*rate[1] && rate[2]/rate[1]-1 > 0.5*(ideal-1)
}
