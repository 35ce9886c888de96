package diagnose

// hyperThreads is the subject of the CPUs that go to sharing cores.
const hyperThreads = "hyper-threads"

// cores returns the most cores that some CPUs of the run can have to themselves.
func (a *analysis) cores(cpus float64) float64 {
	if a.run.Cores > 0 {
		return min(cpus, float64(a.run.Cores))
	}
	return cpus
}

// allowForSiblings raises each stack's cost on one CPU by the slowdown that sharing
// cores explains. A second thread on a core may add nothing at all, so that is all of
// the slowdown until the program gets less done than its cores would by themselves.
func (a *analysis) allowForSiblings(busyOnOne float64) {
	a.siblings = max(1, min(ratio(a.busy, a.cores(a.busy)), ratio(a.busy, busyOnOne*a.speedup)))
	for i := range a.stacks {
		a.stacks[i].base *= a.siblings
	}
}

// bookSiblings moves that slowdown out of the work. No change to the program cures it.
func (a *analysis) bookSiblings() {
	if a.siblings <= 1 {
		return
	}
	work, s := a.remainder(Work), a.site(Memory, hyperThreads)
	s.subject, s.unfixable, s.busy = hyperThreads, true, work.busy*(1-1/a.siblings)
	work.busy -= s.busy
}
