package diagnose

import (
	"math"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A vacancy says why Ps had no goroutine: each site's mean number of them. Such a
// P is idle, or its thread is searching for work.
type vacancy struct {
	shares
	// most is the upper bound of the total that the number of looks allows.
	most float64
}

// explainVacancy goes through the looks at the goroutines. At each, it gives the
// Ps that had none to whatever kept work from running just then.
func (a *analysis) explainVacancy() *vacancy {
	if len(a.moments) < minMoments {
		return a.vacancyFromTotals()
	}
	v, paced := new(vacancy), a.isPaced()
	each, collecting := 1/float64(len(a.moments)), 0.0
	for _, m := range a.moments {
		vacant := a.cpus
		for _, g := range m {
			if a.waits[g.Wait].standing == onCPU {
				vacant -= g.Goroutines
			}
		}
		if vacant > 0 {
			a.vacantMoments++
			a.explainMoment(m, vacant, paced, func(s *site, cpus float64) {
				if s != nil {
					v.add(s, cpus*each)
				} else {
					collecting += cpus * each
				}
			})
		}
	}
	for s, part := range a.allocators.each {
		v.add(s, part*collecting)
	}
	if a.allocators.total == 0 {
		v.add(a.remainder(Scheduler), collecting)
	}
	_, v.most = interval(v.total, a.cpus, float64(len(a.moments)))
	return v
}

// explainMoment gives a look's vacant Ps to their sites. A nil site is the GC.
func (a *analysis) explainMoment(m evidence.Moment, vacant float64, paced bool, give func(*site, float64)) {
	// take gives the goroutines that match a P each, or with all set the rest of them.
	take := func(all bool, match func(*wait) bool) {
		var total float64
		for _, g := range m {
			if match(&a.waits[g.Wait]) {
				total += g.Goroutines
			}
		}
		taken := min(total, vacant)
		if all && total > 0 {
			taken = vacant
		}
		for _, g := range m {
			if w := &a.waits[g.Wait]; taken > 0 && match(w) {
				give(w.site, taken*g.Goroutines/total)
			}
		}
		vacant -= taken
	}
	take(true, func(w *wait) bool { return w.Reason == evidence.ReasonStopping })
	// A queue that holds nothing else back shares the Ps with those who wait outside.
	// Behind a goroutine that never rests, it does not matter how soon the others wake.
	pacer, running, room := a.pacerOf(m)
	restless := pacer != nil && pacer.busiest*a.workShare(pacer) >= saturated
	take(false, func(w *wait) bool {
		return w.standing == ready && (!restless || w.role == pacer || w.site == nil || w.site.account != Scheduler) || w.standing == queued && (w.holdsAll || w.site == nil || w.site.ceiling == 0)
	})
	take(true, func(w *wait) bool { return w.standing == queued && w.holdsAll })

	pace := func() {
		if cpus := min(vacant, room); cpus > 0 {
			give(a.pacedBy(pacer, running), cpus)
			vacant -= cpus
		}
	}
	if restless {
		pace()
		pacer = nil
	}
	take(a.isTest(), func(w *wait) bool {
		return w.standing == outside || w.standing == queued && !w.holdsAll && w.site != nil && w.site.ceiling > 0
	})
	if pacer != nil && paced {
		pace()
	}
	// A benchmark is never short of work, so something that was not understood holds it up.
	if a.isTest() && a.run.Benchmark != "" && running == 0 {
		give(a.remainder(Unexplained), vacant)
	} else {
		give(a.remainder(NoDemand), vacant)
	}
}

// pacerOf returns the role that sets the pace at a look, if any runs: the one
// whose goroutines rest least. It also returns how many of them run, and how many
// more CPUs the program's other goroutines could use.
func (a *analysis) pacerOf(m evidence.Moment) (pacer *role, running, room float64) {
	var active, waiting float64
	for _, g := range m {
		switch w := &a.waits[g.Wait]; {
		case w.role.name == "":
		case w.standing == onCPU:
			active += g.Goroutines
			if pacer == nil || ratio(w.role.active, w.role.alive) > ratio(pacer.active, pacer.alive) {
				pacer = w.role
			}
		case w.standing == outside, w.standing == ready, w.standing == spare && w.role.cpus > 0:
			waiting += g.Goroutines
		}
	}
	for _, g := range m {
		if w := &a.waits[g.Wait]; w.standing == onCPU && w.role == pacer {
			running += g.Goroutines
		}
	}
	return pacer, running, max(waiting, a.peak-active)
}

// pacedBy returns the site of a role that sets the pace with so many goroutines running.
func (a *analysis) pacedBy(r *role, running float64) *site {
	switch {
	case running < r.peak, r.alive > running+mostly && r.busiest >= saturated && !r.serves:
		return a.pacerSite(Imbalance, r)
	case running <= 1:
		return a.pacerSite(Serial, r)
	case r.active >= saturated*r.alive:
		return a.bottleneck(r, nil)
	}
	return a.remainder(NoDemand)
}

// pacerSite returns a role's serial or imbalance site.
func (a *analysis) pacerSite(account Cause, r *role) *site {
	s := a.site(account, r.name)
	if s.describe != nil {
		return s
	}
	running, _ := a.timeOf(r)
	path := a.addPath(s, r, running)
	s.describe = func(f *Finding) {
		f.Seen.Through, f.Seen.Holders, f.Seen.Call = a.partsOf(path), a.holders(running, nil), a.run.ShortName(r.name)
		if f.Cure = Parallelise; account == Imbalance {
			f.Cure, f.Seen.Limit = ShareOut, int(round(max(r.peak, r.alive), 0))
		}
	}
	return s
}

// addPath makes the functions in which a role spends its time a site's callers.
// The subject is the outermost that is more than a program's or a benchmark's entry.
func (a *analysis) addPath(s *site, r *role, weights map[evidence.StackID]float64) []step {
	path := a.dominantPath(weights, nil)
	path = path[max(0, slices.IndexFunc(path, func(s step) bool { return s.frame.Function == r.name })):]
	mine := slices.DeleteFunc(slices.Clone(path), func(s step) bool { return !s.frame.own })
	if len(mine) == 0 {
		mine = path
	}
	if len(mine) > 1 && isEntry(mine[0].frame) {
		mine = append(mine[1:], mine[0])
	}
	for i, step := range mine {
		s.addCaller(step.frame, step.stack, "run", max(1, r.alive)/float64(1+i), step.share*r.cpus)
	}
	return path
}

func isEntry(f *frame) bool {
	_, name := evidence.SplitSymbol(declaredIn(f))
	return name == "main" || strings.HasPrefix(name, "Benchmark") || strings.HasPrefix(name, "Test")
}

// isPaced reports whether the program always has work, so that a CPU is idle only
// because of what the others are doing. A service that is lightly loaded also runs
// one goroutine at a time, but often runs none.
func (a *analysis) isPaced() bool {
	var still, joined, active, once float64
	for _, m := range a.moments {
		var n float64
		var joins bool
		for _, g := range m {
			w := &a.waits[g.Wait]
			if w.own && (w.standing == onCPU || w.standing == ready) {
				n += g.Goroutines
			}
			joins = joins || w.standing == joining
		}
		a.peak, once, active = max(a.peak, min(n, once)), max(once, n), active+n
		if n == 0 {
			still++
		}
		if joins {
			joined++
		}
	}
	for _, r := range a.roles {
		if r.serves && a.matters(r) && a.run.Benchmark == "" {
			return false
		}
	}
	n := float64(len(a.moments))
	// Requests that come at random would leave it still for a part e^-active of the time.
	return a.run.Benchmark != "" || still < largeSite*n && (math.Exp(-active/n) > largeAccount || joined >= saturated*n)
}

// bookIdle books the idle CPUs as the vacant Ps were divided.
func (a *analysis) bookIdle(v *vacancy) {
	idle := a.idleLeft()
	// Goroutines that looks found running may not have had a CPU. The CPUs that were
	// idle for that reason are the machine's, as far as the kernel counted such waits.
	for s, part := range v.each {
		s.idle += part * min(idle, v.most)
	}
	a.bookForeignWakeUps()
	// Much of that, with nobody else on the CPUs, is not understood.
	brief := a.remainder(CPUWait)
	brief.subject = "threads waking up"
	a.bookIdleTo(brief, min(a.notRunning, largeLoss*a.cpus))
	a.bookIdleTo(a.remainder(Unexplained), idle)
}
