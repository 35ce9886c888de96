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

// attainable returns the speed-up that the machine allowed some CPUs. That is less
// than their cores if arithmetic got less, as on cores that a hypervisor shares out.
func (a *analysis) attainable(cpus float64) float64 {
	if s, all := a.run.Scaling, float64(a.run.CPUs); s != nil && s.Control > 0 && s.Control < (1-largeAccount)*all {
		return cpus - max(0, min(cpus, a.busy)-max(1, s.Control)) // that explains no idle CPU
	}
	return a.cores(cpus)
}

// hiddenSiblings returns the part of the busy time that cores which are shared, though
// the system does not say so, could explain.
func (a *analysis) hiddenSiblings() float64 { return 1 - ratio(a.attainable(a.busy), a.cores(a.busy)) }

func (a *analysis) siblingsSite() *site {
	s := a.site(Memory, hyperThreads)
	s.subject, s.unfixable = hyperThreads, true
	return s
}

// allowForSiblings raises each stack's cost on one CPU by the slowdown that sharing
// cores explains. A second thread on a core may add nothing at all, so that is all of
// the slowdown until the program gets less done than its cores would by themselves.
func (a *analysis) allowForSiblings() {
	a.siblings = max(1, min(ratio(a.busy, a.cores(a.busy)), ratio(a.busy, a.busyOnOne*a.speedup)))
	for i := range a.stacks {
		a.stacks[i].base *= a.siblings
	}
}

// bookSiblings moves that slowdown out of the work. No change to the program cures it.
func (a *analysis) bookSiblings() {
	if a.siblings <= 1 {
		return
	}
	work, s := a.remainder(Work), a.siblingsSite()
	s.busy = work.busy * (1 - 1/a.siblings)
	work.busy -= s.busy
}
