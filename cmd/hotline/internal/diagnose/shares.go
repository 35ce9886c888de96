package diagnose

import "github.com/hotline-go/hotline/cmd/hotline/internal/evidence"

// shares says how some CPUs are shared out among sites.
type shares struct {
	sites   []*site
	weights []float64
	index   map[*site]int
	total   float64
}

func (w *shares) add(s *site, weight float64) {
	if weight <= 0 {
		return
	}
	i, ok := w.index[s]
	if !ok {
		if w.index == nil {
			w.index = map[*site]int{}
		}
		i = len(w.sites)
		w.index[s], w.sites, w.weights = i, append(w.sites, s), append(w.weights, 0)
	}
	w.weights[i] += weight
	w.total += weight
}

// each yields the sites and their parts, which add up to 1.
func (w *shares) each(yield func(*site, float64) bool) {
	for i, s := range w.sites {
		if !yield(s, w.weights[i]/w.total) {
			return
		}
	}
}

// bookShared shares out what is left of some stacks, or books it to otherwise if
// there is nobody to take it.
func (a *analysis) bookShared(stacks []evidence.StackID, among *shares, otherwise *site) {
	pool := &site{account: otherwise.account, stacks: map[evidence.StackID]float64{}}
	for _, id := range stacks {
		a.book(pool, id, 1)
	}
	if among.total == 0 {
		among = new(shares)
		among.add(otherwise, 1)
	}
	for s, part := range among.each {
		s.busy, s.base = s.busy+part*pool.busy, s.base+part*pool.base
		for act, cpus := range pool.activities {
			s.activities[act] += part * cpus
		}
		// Only a site that may become a finding needs its stacks, and those are few.
		if s.cpus() >= largeSite*largeSite*a.busy || part >= largeSite {
			for id, p := range pool.stacks {
				s.stacks[id] += part * p
			}
		}
	}
}
