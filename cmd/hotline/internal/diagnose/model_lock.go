package diagnose

import (
	"cmp"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose/forecast"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// lockCandidates finds the locks that goroutines wait for in the model, or
// that cost them transfers. All locks of one name are one finding.
func (a *analysis) lockCandidates() (all []candidate) {
	var names []string
	cures := map[string]map[int]bool{}
	byName := map[string][]*evidence.ModelLock{}
	for i := range a.run.Model.Locks {
		lock := &a.run.Model.Locks[i]
		if uses := slices.Concat(lock.Uses, lock.Held); len(uses) > 0 {
			name := a.nameOf(lock.Path, uses[0].Stack)
			if byName[name] == nil {
				names, cures[name] = append(names, name), map[int]bool{}
			}
			byName[name], cures[name][i] = append(byName[name], lock), true
		}
	}
	for _, name := range names {
		if f, ok := a.modelLock(name, byName[name]); ok {
			all = append(all, candidate{f, forecast.Cure{Locks: cures[name]}})
		}
	}
	return all
}

func (a *analysis) modelLock(name string, locks []*evidence.ModelLock) (Finding, bool) {
	var cost modelCost
	var guarded int64
	var hottest float64
	lock := evidence.Lock{Path: locks[0].Path, Channel: locks[0].Channel}
	held := map[evidence.StackID]float64{}
	f := Finding{Cause: Lock, Subject: name, Path: lock.Path}
	for _, l := range locks {
		cost.Add(&l.Own)
		cost.Add(&l.Guarded)
		guarded += l.Guarded.Transfers
		cost.waits, cost.waitTicks = cost.waits+l.Waits, cost.waitTicks+l.WaitTicks
		cost.cores, cost.instances = max(cost.cores, l.Spread.Cores), cost.instances+l.Spread.Instances
		hottest = max(hottest, l.Spread.Hottest*float64(l.Own.Transfers+l.Guarded.Transfers))
		f.Parties = a.addLockUses(f.Parties, name, l)
		for _, use := range l.Held {
			held[use.Stack] += float64(use.Count)
		}
	}
	cost.hottest = ratio(hottest, float64(cost.Transfers))
	if f.Parties = keepMain(f.Parties); len(f.Parties) == 0 || !a.count(&f, cost) {
		return f, false
	}
	site, _ := a.run.Site(f.Parties[0].Stack)
	f.ImportPath = cmp.Or(lock.Path.ImportPath(), site.ImportPath())

	f.Seen.Lock, f.Seen.Guarded, f.Seen.Waiters = &lock, ratio(guarded, cost.Transfers), ratio(cost.waitTicks, a.run.Model.Elapsed)
	switch waits := f.Seen.Waiters >= minStall*float64(cost.cores); {
	case lock.Channel:
		f.Cure = channelLockCure(f.Parties)
	case !waits && hasAccess(f.Parties, evidence.VerbReadLock):
		f.Cure = ReadWithout
	case a.shareWith(held, evidence.UsesMap) >= largeSite:
		f.Cure = ShardMap
	}
	return f, true
}

func (a *analysis) addLockUses(parties []Party, name string, lock *evidence.ModelLock) []Party {
	for _, use := range lock.Uses {
		p := a.party(name, a.verbOf(use.Stack), use.Stack)
		at := slices.IndexFunc(parties, func(q Party) bool { return q.Access == p.Access && q.Position == p.Position })
		if at < 0 {
			p.Path = lock.Path
			at, parties = len(parties), append(parties, p)
		}
		parties[at].Share += float64(use.Count)
	}
	return parties
}
