package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A group is the claims that one change would cure.
type group struct {
	key    string
	cause  Cause
	kind   Kind
	claims []claim
	// subjects holds the candidates for the finding's subject, with their weights.
	subjects map[string]float64
	paths    map[string]evidence.Path
}

// sharingGroups finds the cache lines that cores fight over, and tells false
// sharing from true. The claims that belong to a lock are left with that lock.
func (a *analysis) sharingGroups() (proved []*group) {
	groups := map[string]*group{}
	for i := range a.run.Lines {
		claims := judge(&a.run.Lines[i])
		for _, c := range claims {
			culprit := c.culprit()
			if a.isRuntimesOwn(culprit) {
				continue // its time is booked to whatever makes the runtime so busy
			}
			if lock, ok := a.lockBehind(c); ok {
				a.locks[lock].claims = append(a.locks[lock].claims, c)
			} else if site := a.stacks[culprit.Stack].site; site != nil && site.importPath != "testing" {
				a.join(groups, overrideNilCheck(c, claims))
			}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(groups)) {
		if g := groups[key]; proven(g.claims) {
			g.key, proved = key, append(proved, g)
		}
	}
	return proved
}

// isRuntimesOwn reports whether a party uses the runtime's own data, which no user can change.
func (a *analysis) isRuntimesOwn(p *evidence.Party) bool {
	switch st := &a.stacks[p.Stack]; {
	case st.has(evidence.ReadsProcs), a.runtimeLockIn(p.Stack) != "", p.Object.Storage == evidence.Global && p.Path.ImportPath() == "runtime":
		return true
	default:
		return !slices.Contains([]evidence.Activity{evidence.Working, evidence.Channeling, evidence.Signalling, evidence.MutexWaiting, evidence.OtherWaiting}, st.activity)
	}
}

// bookSharing books the time of the accesses that wait for a cache line.
func (a *analysis) bookSharing() {
	if a.run.Mode == evidence.ModeFile {
		a.unseen = append(a.unseen, FalseSharing, TrueSharing)
	}
	if a.run.Cores == 1 {
		a.gap(OneCore, FalseSharing, TrueSharing)
	}
	groups := a.sharingGroups()
	for _, g := range groups { // false sharing comes first
		s := a.site(g.cause, g.key)
		s.subject, s.claims = ranked(g.subjects)[0], g.claims
		s.describe = func(f *Finding) { a.describeSharing(f, g) }
		a.bookClaims(s, g.claims)
		if g.cause == FalseSharing {
			a.bookFences(s, groups)
		}
	}
	for i := range a.locks {
		if l := &a.locks[i]; proven(l.claims) && l.isBookedAsLock() {
			l.site.claims = l.claims
			a.bookClaims(l.site, l.claims)
		}
	}
}

// bookFences gives a site half of the contended atomic operations that must also
// wait for its stores to leave the buffer. Samples cannot tell the two waits apart.
func (a *analysis) bookFences(s *site, groups []*group) {
	functions, booked := a.storing(s), map[evidence.StackID]bool{}
	for _, g := range groups {
		for _, c := range g.claims {
			p := c.self()
			if g.cause == TrueSharing && p.Access == evidence.Atomic && !booked[p.Stack] && slices.Contains(functions, a.compiledIn(p.Stack)[0]) {
				st := &a.stacks[p.Stack]
				booked[p.Stack] = true
				a.bookExcess(s, p.Stack, (st.cpus*st.left-st.base)*a.contendable()/2)
			}
		}
	}
}

// bookClaims books what some accesses take beyond their cost on one CPU. Where
// no timing tells that, an access is taken to be contended while its goroutine
// runs beside another, for as long as the line's moves could take.
func (a *analysis) bookClaims(s *site, claims []claim) {
	claimed := map[evidence.StackID]float64{}
	for _, c := range claims {
		part := a.contendable()
		if c.line.Interval > 0 && a.speedup == 0 {
			var spent time.Duration
			for _, p := range c.line.Parties {
				spent += totalTime(p.Samples)
			}
			part = min(part, ratio(ratio(transferCost, c.line.Interval), a.perWall(spent)))
		}
		for _, sample := range c.self().Samples {
			claimed[sample.Stack] += part * a.perWall(sample.Time)
		}
		if s.account != Lock {
			s.addCaller(a.stacks[c.self().Stack].site, c.self().Stack, accessOf(c.self()), a.weight(c), 0)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(claimed)) {
		st := &a.stacks[id]
		a.bookExcess(s, id, min(claimed[id], st.cpus*st.left-st.base))
	}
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
	return ratio(a.perWall(totalTime(c.self().Samples)), a.busy)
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
		// The claims on one line come one after another.
		if len(lines) == 0 || lines[len(lines)-1] != c.line {
			lines = append(lines, c.line)
		}
	}
	return lines
}

// contendable returns the part of an access's time that can be contention: none
// of it is while its goroutine runs alone. A timed run needs no such allowance,
// because the cost on one CPU is subtracted.
func (a *analysis) contendable() float64 {
	if a.speedup > 0 {
		return 1
	}
	return min(1, ratio(a.run.Profile.Parallel, a.ownSamples))
}

func (a *analysis) describeSharing(f *Finding, g *group) {
	subject := ranked(g.subjects)[0]
	f.Cause, f.Kind, f.Subject, f.Path = g.cause, g.kind, subject, g.paths[subject]
	f.Line, f.Parties = a.partiesOf(g.claims)
	site, _ := a.run.Site(f.Parties[0].Stack)
	f.ImportPath = cmp.Or(f.Path.ImportPath(), site.ImportPath())
	f.Seen.Proof = proofOf(g.claims)
	f.Seen.Proof.SeveralWriteSame = slices.ContainsFunc(edgesOf(f.Line), func(e edge) bool {
		w, v := &f.Line.Parties[e.writer], &f.Line.Parties[e.victim]
		return v.Access.Writes() && sameBytes(w, v)
	})
	if f.Cure = Pad; g.cause == TrueSharing {
		f.Cure = trueSharingCure(f)
	}
}

var (
	integerType = regexp.MustCompile(`(?i)(^|\.)u?int(32|64)?$`)
	pointerType = regexp.MustCompile(`^(\*|unsafe\.Pointer$|sync/atomic\.Pointer)`)
)

func trueSharingCure(f *Finding) Cure {
	if len(f.Path) == 0 {
		return ""
	}
	last := f.Path[len(f.Path)-1]
	switch {
	case isSyncMap(f.Path):
		return WriteMapLess
	case !f.Seen.Proof.SeveralWriteSame:
		return PublishLess
	case integerType.MatchString(last.Type):
		return StripeCounter
	case pointerType.MatchString(last.Type) && last.Kind == evidence.Element:
		return BatchSlots
	case last.Type == "float64":
		return StripeValue
	}
	return ""
}

func isSyncMap(path evidence.Path) bool {
	return slices.ContainsFunc(path, func(s evidence.Step) bool { return s.Type == "sync.Map" })
}

func proofOf(claims []claim) *Proof {
	p := new(Proof)
	for _, line := range linesOf(claims) {
		watched, pairs := proof(line)
		p.Lines, p.Hits, p.Conflicts, p.Pairs = p.Lines+1, p.Hits+line.Hits, p.Conflicts+watched, p.Pairs+pairs
	}
	if p.Conflicts < minWatched {
		p.Hits, p.Conflicts = 0, 0
	}
	return p
}
