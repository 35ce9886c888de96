package collect

import (
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A lockCall is a stack's use of a mutex or of a channel's lock.
type lockCall struct {
	at       int  // the position in the stack of the function that holds the call
	inlined  bool // into that function
	argument int  // which one the lock or channel is
	channel  bool
	slow     bool
}

var (
	mutexMethods = []string{"Lock", "Unlock", "RLock", "RUnlock", "TryLock", "TryRLock"}
	// channelCalls gives the position of the channel among the arguments. A
	// select has several channels, and no register holds them.
	channelCalls = map[string]int{
		"runtime.chansend1": 0, "runtime.chanrecv1": 0, "runtime.chanrecv2": 0, "runtime.closechan": 0,
		"runtime.selectnbsend": 0, "runtime.selectnbrecv": 1, "runtime.selectgo": -1,
	}
	slowPaths = []string{"ockSlow", "emacquire", "emrelease", "procyield", "osyield", "futex", "semasleep", "unlock2Wake"}
)

func isMutexMethod(function string) bool {
	receiver, method, _ := strings.Cut(function, ").")
	return (receiver == "sync.(*Mutex" || receiver == "sync.(*RWMutex") && slices.Contains(mutexMethods, method)
}

// findLockCall looks among the primitives at the top of a stack for the
// outermost operation on a lock.
func (f *filler) findLockCall(s *stack) (call lockCall, found bool) {
	var slow, inRuntimeLock, wakes bool
	for i, pc := range s.pcs {
		for _, frame := range f.Program.Frames(pc) {
			name := frame.Function
			if !evidence.IsPrimitive(frame.ImportPath()) {
				return call, found
			}
			slow = slow || slices.ContainsFunc(slowPaths, func(part string) bool { return strings.Contains(name, part) })
			inRuntimeLock = inRuntimeLock || name == "runtime.lock2" || name == "runtime.unlock2"
			// Under these, a runtime lock is the scheduler's or the allocator's.
			wakes = wakes || isHousekeeping(strings.TrimPrefix(name, "runtime.")) && !strings.HasPrefix(name, "runtime.sema")
			if argument, ok := channelCalls[name]; ok && inRuntimeLock && !wakes {
				call, found = lockCall{i, frame.Inlined, argument, true, slow}, true
			} else if isMutexMethod(name) {
				call, found = lockCall{i, frame.Inlined, 0, false, slow}, true
			}
		}
	}
	return lockCall{}, false
}

// lockOf returns the index of the lock that a stack operates on.
func (f *filler) lockOf(s *stack, call lockCall) int {
	caller := call.at
	if !call.inlined {
		caller++
	}
	var path evidence.Path
	consider := func(p evidence.Path) {
		if len(path.Tail()) == 0 {
			path = p
		}
	}
	if call.argument >= 0 {
		consider(f.namer.Operand(s.pcs[caller:], call.argument))
	}
	site := s.pcs[caller]
	// A deferred unlock runs in a wrapper, while its caller still holds the lock.
	if held := f.namer.Held(s.pcs); len(held) > 0 && !call.channel && len(path.Tail()) == 0 && held[0].Frame <= caller+1 {
		path, site = held[0].Path, s.pcs[held[0].Frame]
	}
	consider(f.pathsByEntry[s.entry])
	return f.lock(path, site, call.channel)
}

// lock returns the index of a lock in the run. One without a name is known by
// the function that takes it.
func (f *filler) lock(path evidence.Path, site uint64, channel bool) int {
	key := path.ImportPath() + " " + f.run.Name(path)
	if len(path.Tail()) == 0 {
		key, path = f.Program.Func(site).Name, nil
	}
	i, ok := f.locks[key]
	if !ok {
		i = len(f.run.Locks)
		f.locks[key], f.run.Locks = i, append(f.run.Locks, evidence.Lock{Path: path, Channel: channel})
	}
	return i
}

func (f *filler) fillLocks() {
	for _, s := range inOrder(f.window.stacks) {
		if !s.own {
			continue
		}
		sample := f.window.stacks[s].sample(f.id(s))
		var counted []int
		if call, ok := f.findLockCall(s); ok {
			i := f.lockOf(s, call)
			if lock := &f.run.Locks[i]; call.slow {
				lock.Slow = addSample(lock.Slow, sample)
			} else {
				lock.Fast = addSample(lock.Fast, sample)
			}
			counted = append(counted, i)
		}
		for _, held := range f.namer.Held(s.pcs) {
			if i := f.lock(held.Path, s.pcs[held.Frame], false); !slices.Contains(counted, i) {
				f.run.Locks[i].Held = addSample(f.run.Locks[i].Held, sample)
				counted = append(counted, i)
			}
		}
	}
	for _, w := range f.waits() {
		call, ok := f.findLockCall(w.stack)
		if !ok || !call.slow || call.channel {
			continue
		}
		i := f.lockOf(w.stack, call)
		if lock := &f.run.Locks[i]; w.reason == evidence.ReasonRunnable {
			lock.Woken = addSample(lock.Woken, f.waited(w))
		} else {
			lock.Blocked = addSample(lock.Blocked, f.waited(w))
		}
	}
}
