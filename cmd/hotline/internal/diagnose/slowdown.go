package diagnose

import (
	"cmp"
	"slices"
	"sync"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// bookSlowdown books the time by which the program's own code is slower beside
// itself than on one CPU. In the functions that use a contended line it is that
// line's: a store that misses waits in a buffer, and some later instruction pays.
func (a *analysis) bookSlowdown() {
	if a.speedup == 0 {
		// A benchmark's run says by itself why it has no timing.
		if a.unseen = append(a.unseen, Memory); a.run.Benchmark == "" {
			a.gap(NoOneCPURun)
		}
		stores, all := sync.OnceValue(a.byFunction(a.run.Stores)), sync.OnceValue(a.byFunction(a.run.Profile.Samples))
		for _, s := range a.sites {
			if functions := a.storing(s); len(functions) > 0 && s.account != Lock {
				a.bookFullBuffer(s, functions, stores(), all())
			}
		}
		return
	}
	byFunction := a.unbookedByFunction()
	contended := slices.DeleteFunc(slices.Clone(a.sites), func(s *site) bool { return len(s.claims) == 0 && s.account != Lock })
	slices.SortStableFunc(contended, func(p, q *site) int { return cmp.Compare(q.cpus(), p.cpus()) })
	for _, s := range contended {
		for _, function := range a.storing(s) {
			a.bookGrowth(s, byFunction[function], a.cpus)
		}
		// Noise makes functions slower too, so the rest get no more than was seen to be the site's.
		most := s.cpus()
		for _, function := range a.functionsOf(s) {
			most -= a.bookGrowth(s, byFunction[function], most)
		}
	}
}

func (a *analysis) unbookedByFunction() map[string][]evidence.StackID {
	byFunction := map[string][]evidence.StackID{}
	for i := range a.stacks {
		if id, st := evidence.StackID(i), &a.stacks[i]; st.left > 0 && st.cpus+st.base > 0 && st.activity != evidence.Harness {
			byFunction[a.compiledIn(id)[0]] = append(byFunction[a.compiledIn(id)[0]], id)
		}
	}
	return byFunction
}

// growthOf returns the CPUs by which the unbooked part of some stacks exceeds their cost on one CPU.
func (a *analysis) growthOf(stacks []evidence.StackID) (growth float64) {
	for _, id := range stacks {
		growth += a.stacks[id].cpus*a.stacks[id].left - a.stacks[id].base
	}
	return growth
}

// bookGrowth books up to most CPUs of some stacks' growth, and returns how many.
func (a *analysis) bookGrowth(s *site, stacks []evidence.StackID, most float64) float64 {
	growth, cpus := min(a.growthOf(stacks), most), a.cpusIn(stacks)
	if growth <= 0 {
		return 0
	}
	for _, id := range stacks {
		a.bookExcess(s, id, growth*a.stacks[id].cpus*a.stacks[id].left/cpus)
	}
	return growth
}

// functionsOf returns the functions that use a site's lines or run under its lock.
func (a *analysis) functionsOf(s *site) (functions []string) {
	for _, c := range s.claims {
		functions = append(functions, a.compiledIn(c.self().Stack)[0])
	}
	for i := range a.locks {
		if l := &a.locks[i]; l.site == s {
			for _, sample := range slices.Concat(l.Fast, l.Ops, l.Held) {
				functions = append(functions, a.compiledIn(sample.Stack)[0])
			}
		}
	}
	slices.Sort(functions)
	return slices.Compact(functions)
}

// storing returns the functions in which plain stores move a site's lines as fast
// as watchpoints can tell, and their callers.
func (a *analysis) storing(s *site) (functions []string) {
	for _, line := range linesOf(s.claims) {
		for _, e := range edgesOf(line) {
			if p := &line.Parties[e.writer]; line.Interval == 0 && p.Access == evidence.Write && e.count >= minWatched {
				in := a.compiledIn(p.Stack)
				functions = append(functions, in[:]...)
			}
		}
	}
	slices.Sort(functions)
	return slices.Compact(functions)
}

// byFunction returns a way to group samples by the function that holds their instruction.
func (a *analysis) byFunction(samples []evidence.Sample) func() map[string][]evidence.Sample {
	return func() map[string][]evidence.Sample {
		groups := map[string][]evidence.Sample{}
		for _, s := range samples {
			function := a.compiledIn(s.Stack)[0]
			groups[function] = append(groups[function], s)
		}
		return groups
	}
}

// bookFullBuffer serves where there is no run on one CPU. Code that spends most of
// its time standing at stores is waiting for the buffer of stores to drain.
func (a *analysis) bookFullBuffer(s *site, functions []string, allStores, profile map[string][]evidence.Sample) {
	in := func(byFunction map[string][]evidence.Sample) (kept []evidence.Sample, cpus float64) {
		for _, function := range functions {
			for _, sample := range byFunction[function] {
				kept, cpus = append(kept, sample), cpus+a.stacks[sample.Stack].left*a.perWall(sample.Time)
			}
		}
		return kept, cpus
	}
	stores, atStores := in(allStores)
	if _, all := in(profile); atStores > minApart*all {
		for _, sample := range stores {
			a.bookExcess(s, sample.Stack, a.stacks[sample.Stack].left*a.perWall(sample.Time)*a.contendable())
		}
	}
}

// bookMemory books the growth in code where no conflict was seen. A shared machine's speed drifts, so it
// counts only as far as the timing and the two sampled runs agree on it.
func (a *analysis) bookMemory() {
	if a.speedup == 0 {
		return
	}
	byFunction := a.unbookedByFunction()
	var cpus, base float64
	growth := map[string]float64{}
	for function, stacks := range byFunction {
		growth[function] = a.growthOf(stacks)
	}
	for _, function := range ranked(growth) {
		in := a.cpusIn(byFunction[function])
		cpus, base = cpus+in, base+in-growth[function]
		if growth[function] >= largeSite*largeLoss*a.cpus && len(a.grew) < maxCallers {
			a.grew = append(a.grew, Growth{a.run.ShortName(function), round(growth[function], 3)})
		}
	}
	at := func(speedup float64) float64 { return max(0, cpus-base*speedup/a.speedup) }
	sampled := ratio(a.run.Baseline.NsPerOp, a.run.Profile.NsPerOp)
	agreed, sure := at(max(a.speedup, sampled)), at(max(a.run.Scaling.High, sampled))
	// What only the timing shows, beyond its noise, is real and not understood.
	// Beside a large loss it is not: contention varies from one run to the next.
	disputed := max(0, at(a.run.Scaling.High)-agreed)
	if a.hasLargeAccount(a.accounts()) {
		disputed = 0
	}
	shared := min(agreed+disputed, a.hiddenSiblings()*cpus)
	if shared > 0 {
		a.gap(OneCore, FalseSharing, TrueSharing, Memory)
		agreed, sure, disputed = max(0, agreed-shared), max(0, sure-shared), min(disputed, agreed+disputed-shared)
	}
	if a.run.Unwatched || a.run.Method == evidence.MethodPtrace { // a conflict could have been missed
		agreed, disputed = 0, sure+disputed
		a.unseen = append(a.unseen, Memory)
	}

	var total float64
	for _, function := range ranked(growth) {
		total += max(0, growth[function])
	}
	for _, function := range ranked(growth) {
		stacks, part := byFunction[function], ratio(max(0, growth[function]), total)
		if part == 0 {
			break
		}
		heaviest := slices.MaxFunc(stacks, func(p, q evidence.StackID) int { return cmp.Compare(a.stacks[p].cpus, a.stacks[q].cpus) })
		user := a.stacks[heaviest].user
		s, slowdown := a.site(Memory, user.position().function), ratio(a.cpusIn(stacks), a.cpusIn(stacks)-growth[function])
		booked := a.bookGrowth(s, stacks, part*agreed)
		s.doubt += booked * (1 - ratio(sure, agreed))
		s.addCaller(user, heaviest, "run", booked, booked)
		if s.describe == nil {
			s.describe = func(f *Finding) {
				f.Seen.Slowdown, f.Seen.Call, f.Cure = slowdown, a.run.ShortName(function), TouchLess
			}
		}
		a.bookGrowth(a.remainder(Unexplained), stacks, part*disputed)
		if shared > 0 {
			a.bookGrowth(a.siblingsSite(), stacks, part*shared)
		}
	}

	// The runtime's code is slowed by the same cause, and has not become more.
	if slower := ratio(cpus, base); slower > 1 && base >= largeAccount*a.busy {
		for _, s := range a.sites {
			s.base = min(s.base*slower, max(s.base, s.busy))
		}
	}
}

// bookWork books the busy time that nothing else has taken.
func (a *analysis) bookWork() {
	work := a.remainder(Work)
	for i := range a.stacks {
		work.busy += a.stacks[i].cpus * a.stacks[i].left
	}
}
