package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// transferCost is the most that one move of a line is taken to cost.
const transferCost = 150 * time.Nanosecond

// A group is the claims that one change would cure.
type group struct {
	cause  Cause
	kind   Kind
	claims []claim
	// subjects holds the candidates for the finding's subject, with their weights.
	subjects map[string]float64
	paths    map[string]evidence.Path
}

// detectSharing finds the cache lines that cores fight over, and tells false
// sharing from true. What belongs to a lock is left for detectLocks.
func detectSharing(a *analysis) {
	if a.run.Mode == evidence.ModeFile {
		return
	}
	a.check(FalseSharing, TrueSharing)
	a.lockClaims = map[int][]claim{}
	groups := map[string]*group{}
	for i := range a.run.Lines {
		claims := judge(&a.run.Lines[i])
		for _, c := range claims {
			if a.isRuntimesOwn(c.culprit().Stack) {
				continue // detectRuntime names the lock, or what makes the runtime so busy
			}
			if lock, ok := a.lockBehind(c); ok {
				a.lockClaims[lock] = append(a.lockClaims[lock], c)
			} else if site, ok := a.run.Site(c.culprit().Stack); ok && site.ImportPath() != "testing" {
				a.join(groups, overrideNilCheck(c, claims))
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		if g := groups[key]; proven(g.claims) {
			a.addSharing(g)
		}
	}
	a.chargeStalls()
}

// overrideNilCheck handles a nil check that merely comes first to a line that its
// function goes on to use. It takes the miss, but is not the cause.
func overrideNilCheck(c claim, all []claim) claim {
	isCheck := func(c claim) bool { return c.line.Parties[c.victim].Access == evidence.NilCheck }
	if !c.falsely || !isCheck(c) {
		return c
	}
	var checks, others int64
	for _, e := range edgesOf(c.line) {
		if c.line.Parties[e.victim].Access == evidence.NilCheck {
			checks += e.apart
		} else {
			others += e.apart
		}
	}
	if i := slices.IndexFunc(all, func(o claim) bool { return o.falsely && !isCheck(o) }); i >= 0 && others*4 >= checks {
		c.writer, c.victim = all[i].writer, all[i].victim
	}
	return c
}

// join adds a claim to its group: all that concerns one type is one finding.
func (a *analysis) join(groups map[string]*group, c claim) {
	cause, kind, path := TrueSharing, Kind(""), c.culprit().Path
	if c.falsely {
		cause = FalseSharing
		kind, path = kindOf(c.culprit(), &c.line.Parties[c.victim])
	}
	subject := a.nameOf(path, c.culprit().Stack)
	owner := subject
	if tail := path.Tail(); len(tail) > 0 && (tail[0].Kind == evidence.Field && kind != Elements || kind == Globals) {
		owner = tail[0].Package + "." + tail[0].Owner
	}
	key := fmt.Sprint(cause, " ", kind, " ", owner)
	g := groups[key]
	if g == nil {
		g = &group{cause: cause, kind: kind, subjects: map[string]float64{}, paths: map[string]evidence.Path{}}
		groups[key] = g
	}
	g.claims = append(g.claims, c)
	g.subjects[subject] += a.weight(c)
	g.paths[subject] = path
}

// nameOf names a place or, failing that, the function that uses it.
func (a *analysis) nameOf(path evidence.Path, stack evidence.StackID) string {
	site, _ := a.run.Site(stack)
	return cmp.Or(a.run.Name(path), a.run.ShortName(site.Function))
}

// weight returns what a claim costs, for comparison with others in the run.
func (a *analysis) weight(c claim) float64 {
	if a.run.Model != nil {
		return float64(trafficOf(c).Transfers)
	}
	return ratio(totalTime(c.self().Samples), a.cpu)
}

// proven reports whether the claims' lines together were seen shared often enough.
func proven(claims []claim) bool {
	var allWatched, allPairs int64
	for _, line := range linesOf(claims) {
		watched, pairs := proof(line)
		allWatched, allPairs = allWatched+watched, allPairs+pairs
	}
	return allWatched >= minWatched || allPairs >= minPairs
}

func linesOf(claims []claim) []*evidence.Line {
	var lines []*evidence.Line
	for _, c := range claims {
		if !slices.Contains(lines, c.line) {
			lines = append(lines, c.line)
		}
	}
	return lines
}

// samplesOf returns the CPU time that claims explain. A line that is busy on one
// core and seldom leaves it is slow, not contended, so where no timing can tell,
// its time is cut to what its moves could cost.
func (a *analysis) samplesOf(claims []claim) []evidence.Sample {
	_, timed := a.timed()
	contendable := a.contendable()
	var samples []evidence.Sample
	for _, c := range claims {
		part := contendable
		if c.line.Interval > 0 && !timed {
			var spent time.Duration
			for _, p := range c.line.Parties {
				spent += totalTime(p.Samples)
			}
			part = min(part, ratio(ratio(transferCost, c.line.Interval), ratio(spent, a.run.Profile.Wall)))
		}
		samples = append(samples, scaled(c.self().Samples, part)...)
	}
	return samples
}

// contendable returns the part of an access's time that can be contention: none
// of it is while its goroutine runs alone. A timed run needs no such allowance,
// because the cost on one CPU is subtracted.
func (a *analysis) contendable() float64 {
	if _, timed := a.timed(); timed {
		return 1
	}
	var own int64
	for _, s := range a.run.Profile.Samples {
		if _, ok := a.run.Site(s.Stack); ok {
			own += s.Count
		}
	}
	return min(1, ratio(a.run.Profile.Parallel, own))
}

func scaled(samples []evidence.Sample, by float64) []evidence.Sample {
	samples = slices.Clone(samples)
	for i := range samples {
		samples[i].Time = time.Duration(by * float64(samples[i].Time))
	}
	return samples
}

func (a *analysis) addSharing(g *group) {
	subject := ranked(g.subjects)[0]
	f := Finding{
		Cause: g.cause, Kind: g.kind, Subject: subject, Path: g.paths[subject],
		Stacks: a.claim(a.samplesOf(g.claims)),
	}
	f.Line, f.Parties = a.partiesOf(g.claims)
	site, _ := a.run.Site(f.Parties[0].Stack)
	f.ImportPath = cmp.Or(f.Path.ImportPath(), site.ImportPath())
	f.Details = []string{describeProof(g.claims)}
	if a.run.Model != nil && !a.countSharing(&f, g.claims) {
		return
	}
	if g.cause == FalseSharing {
		a.adviseFalseSharing(&f)
	} else {
		a.adviseTrueSharing(&f)
	}
	a.add(f)
}

func describeProof(claims []claim) string {
	var hits, allWatched, allPairs int64
	lines := linesOf(claims)
	for _, line := range lines {
		watched, pairs := proof(line)
		hits, allWatched, allPairs = hits+line.Hits, allWatched+watched, allPairs+pairs
	}
	where := "this cache line"
	if len(lines) > 1 {
		where = fmt.Sprintf("%d such cache lines", len(lines))
	}
	if allWatched >= minWatched {
		return fmt.Sprintf("Measured: watchpoints on %s caught %d accesses, and %d conflicts between cores.", where, hits, allWatched)
	}
	return fmt.Sprintf("Measured: %d pairs of samples caught two cores on %s at once. No watchpoint confirmed it.", allPairs, where)
}
