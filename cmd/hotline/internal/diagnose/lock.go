package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// minLockWaits is the least that goroutines must spin and sleep on a lock, in
// CPUs, for it to be contended when its cache line does not show that.
const minLockWaits = 0.02

// lockBehind returns the lock that a claim is really about: the bytes fought
// over are a lock, or are used under one. Data moves between cores along with
// the mutex that guards it, and no padding changes that.
func (a *analysis) lockBehind(c claim) (lock int, ok bool) {
	if c.falsely {
		return 0, false
	}
	p := c.culprit()
	name := a.run.Name(p.Path)
	lock = slices.IndexFunc(a.run.Locks, func(l evidence.Lock) bool { return name != "" && a.run.Name(l.Path) == name || a.operates(&l, p) })
	if lock < 0 {
		lock = cmp.Or(p.Guard, c.self().Guard) - 1
	}
	return lock, lock >= 0
}

// operates reports whether a party is part of taking or releasing a lock.
func (a *analysis) operates(lock *evidence.Lock, p *evidence.Party) bool {
	isParty := func(s evidence.Sample) bool { return s.Stack == p.Stack }
	return slices.ContainsFunc(lock.Fast, isParty) || slices.ContainsFunc(lock.Slow, isParty)
}

// detectLocks finds the program's contended mutexes and channel locks.
func detectLocks(a *analysis) {
	if a.run.Mode == evidence.ModeFile {
		return
	}
	a.check(Lock)
	order := make([]int, len(a.run.Locks))
	for i := range order {
		order[i] = i
	}
	// The lock with the most waiters has the first call on the idle CPUs.
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(a.asleepOn(&a.run.Locks[j]), a.asleepOn(&a.run.Locks[i])) })
	for _, i := range order {
		lock, claims := &a.run.Locks[i], a.lockClaims[i]
		if !proven(claims) {
			claims = nil
		}
		waits := ratio(totalTime(lock.Slow), a.run.Profile.Wall) + a.asleepOn(lock)
		if len(claims) > 0 || waits >= minLockWaits {
			a.addLock(lock, claims, waits >= minLockWaits)
		}
	}
}

// asleepOn returns the mean number of goroutines that a lock keeps off the CPUs.
func (a *analysis) asleepOn(lock *evidence.Lock) float64 {
	return ratio(totalTime(lock.Blocked)+totalTime(lock.Woken), a.run.Profile.Wall)
}

// heldUp returns how many goroutines may be asleep on even a quiet lock, because
// other processes take the CPU from its holder now and then.
func (a *analysis) heldUp() float64 {
	q := a.run.RunQueue
	if q == nil {
		return 0
	}
	return ratio(min(q.Wait, q.Others+q.Load), q.Wall) / 5
}

func (a *analysis) addLock(lock *evidence.Lock, claims []claim, waits bool) {
	f := Finding{Cause: Lock, Path: lock.Path, Idle: min(a.idleLeft(), max(0, a.asleepOn(lock)-a.heldUp()))}
	f.Stacks = a.claim(lock.Slow, a.samplesOf(claims))
	if waits {
		guarded := slices.DeleteFunc(slices.Clone(claims), func(c claim) bool { return a.operates(lock, c.self()) })
		f.Stacks = a.claim(lock.Slow, scaled(lock.Fast, a.contendable()), a.samplesOf(guarded))
	}
	for stack, part := range f.Stacks {
		f.Stacks[stack] = min(part, a.unclaimed(stack))
	}
	f.Parties = a.lockParties(lock)
	if len(claims) > 0 {
		line, parties := a.partiesOf(claims)
		f.Line = line
		f.Parties = append(f.Parties, parties[:min(len(parties), maxParties-len(f.Parties))]...)
	}
	if len(f.Parties) == 0 {
		return
	}
	site, _ := a.run.Site(f.Parties[0].Stack)
	f.Subject, f.ImportPath = a.nameOf(lock.Path, f.Parties[0].Stack), cmp.Or(lock.Path.ImportPath(), site.ImportPath())
	if waits && !lock.Channel {
		f.Details = append(a.describeWaiting(lock), a.describeHolding(lock)...)
	} else if len(claims) > 0 {
		f.Details = []string{describeProof(claims)}
	}
	a.adviseLock(&f, lock, waits)
	a.add(f)
}

// lockParties returns the places where a lock is taken and released.
func (a *analysis) lockParties(lock *evidence.Lock) []Party {
	var parties []Party
	for i, s := range slices.Concat(lock.Fast, lock.Slow, lock.Blocked) {
		p := a.party(a.nameOf(lock.Path, s.Stack), a.lockVerb(s.Stack), s.Stack)
		at := slices.IndexFunc(parties, func(q Party) bool { return q.Access == p.Access && q.Position == p.Position })
		if at < 0 {
			p.Path = lock.Path
			at, parties = len(parties), append(parties, p)
		}
		if i < len(lock.Fast)+len(lock.Slow) {
			parties[at].Share += ratio(s.Time, a.cpu)
		}
	}
	parties = keepMain(parties)
	return parties[:min(len(parties), maxParties/2)]
}

var lockVerbs = map[string]string{
	"Lock": "lock", "TryLock": "lock", "Unlock": "unlock", "RLock": "read-lock", "TryRLock": "read-lock", "RUnlock": "read-unlock",
	"chansend": "send", "chanrecv": "receive", "selectgo": "select", "closechan": "close",
}

// lockVerb says what the outermost primitive in a stack does.
func (a *analysis) lockVerb(stack evidence.StackID) string {
	verb := "lock"
	for f := range a.run.Stack(stack) {
		if !evidence.IsPrimitive(f.ImportPath()) {
			break
		}
		verb = cmp.Or(lockVerbs[f.Function[strings.LastIndexByte(f.Function, '.')+1:]], verb)
	}
	return verb
}

func (a *analysis) adviseLock(f *Finding, lock *evidence.Lock, waits bool) {
	name := "this lock"
	if len(f.Path.Tail()) > 0 {
		name = shortName(f.Subject, f.Path)
	}
	readOnly := !waits && slices.ContainsFunc(f.Parties, func(p Party) bool { return p.Access == "read-lock" })
	var inMap time.Duration
	for _, s := range lock.Held {
		if _, ok := a.run.Find(s.Stack, func(f evidence.Frame) bool { return strings.HasPrefix(f.Function, "runtime.map") }); ok {
			inMap += s.Time
		}
	}
	guardsMap := ratio(inMap, totalTime(lock.Held)) >= 0.05
	switch {
	case lock.Channel:
		f.Summary = "Every operation on a channel takes the channel's own lock, even a receive from a closed one, and goroutines on different cores contend for this one's."
		f.Advice = "Use the channel less often: pass batches, give each goroutine its own, or poll an atomic flag in its place."
		if slices.ContainsFunc(f.Parties, func(p Party) bool { return p.Access == "send" }) {
			f.Snippet = queueSnippet
		}
	case readOnly:
		f.Summary = fmt.Sprintf("Nobody waits for %s, but every RLock and RUnlock writes its count of readers, so readers take turns with that cache line.", name)
		f.Advice = "Use a lock whose readers share nothing (percpu.RWMutex), a map whose reads take no lock (shardmap), or an immutable copy behind an atomic.Pointer."
		f.Snippet = readLockSnippet
	case guardsMap:
		f.Summary = fmt.Sprintf("Goroutines queue for %s, which guards a map.", name)
		f.Advice = "Do less while it is held, or split the map and the lock by key, as shardmap does."
		f.Snippet = mapSnippet
	default:
		f.Summary = fmt.Sprintf("Goroutines queue for %s, and what it guards moves from core to core with it.", name)
		f.Advice = "Do less while it is held, or give each goroutine or CPU its own copy of what it guards, as percpu.Value does."
		f.Snippet = shardSnippet
	}
	a.adviseOnDependency(f)
}
