package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// detectModelLocks finds the locks that goroutines wait for in the model, or
// that cost them transfers. All locks of one name are one finding.
func detectModelLocks(a *analysis) {
	if a.run.Model == nil {
		return
	}
	var names []string
	byName := map[string][]*evidence.ModelLock{}
	for i := range a.run.Model.Locks {
		lock := &a.run.Model.Locks[i]
		if uses := slices.Concat(lock.Uses, lock.Held); len(uses) > 0 {
			name := a.nameOf(lock.Path, uses[0].Stack)
			if byName[name] == nil {
				names = append(names, name)
			}
			byName[name] = append(byName[name], lock)
		}
	}
	for _, name := range names {
		a.addModelLock(name, byName[name])
	}
}

func (a *analysis) addModelLock(name string, locks []*evidence.ModelLock) {
	var cost modelCost
	var guarded int64
	var hottest float64
	lock := evidence.Lock{Path: locks[0].Path, Channel: locks[0].Channel}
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
			lock.Held = append(lock.Held, evidence.Sample{Stack: use.Stack, Time: time.Duration(use.Count)}) // only the proportions matter
		}
	}
	cost.hottest = ratio(hottest, float64(cost.Transfers))
	if f.Parties = keepMain(f.Parties); len(f.Parties) == 0 || !a.count(&f, cost) {
		return
	}
	site, _ := a.run.Site(f.Parties[0].Stack)
	f.ImportPath = cmp.Or(lock.Path.ImportPath(), site.ImportPath())

	if guarded*20 >= cost.Transfers {
		f.Details = append(f.Details, fmt.Sprintf("The accesses made under it take %s of the transfers.", percent(ratio(guarded, cost.Transfers))))
	}
	waiting := ratio(cost.waitTicks, a.run.Model.Elapsed)
	if cost.waits > 0 {
		f.Details = append(f.Details, fmt.Sprintf("An operation finds it taken %s times, and on average %s goroutines are waiting for it.",
			Count(f.Model.Waits), Count(waiting)))
	}
	a.adviseLock(&f, &lock, waiting >= minStall*float64(cost.cores))
	a.add(f)
}

func (a *analysis) addLockUses(parties []Party, name string, lock *evidence.ModelLock) []Party {
	for _, use := range lock.Uses {
		p := a.party(name, a.lockVerb(use.Stack), use.Stack)
		at := slices.IndexFunc(parties, func(q Party) bool { return q.Access == p.Access && q.Position == p.Position })
		if at < 0 {
			p.Path = lock.Path
			at, parties = len(parties), append(parties, p)
		}
		parties[at].Share += float64(use.Count)
	}
	return parties
}
