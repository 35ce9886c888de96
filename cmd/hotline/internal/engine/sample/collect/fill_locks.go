package collect

import (
	"regexp"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A lockCall is a stack's use of a lock of any shape.
type lockCall struct {
	evidence.Operation
	at   int  // the position in the stack of the function that makes the call
	slow bool // it did not find the lock free
	// inside says that it is in the lock proper, and not in the rest of a channel's
	// or a Cond's operation.
	inside bool
}

// callers returns the stack from the call outwards.
func (c lockCall) callers(s *stack) []uint64 { return s.pcs[c.at:] }

// findLockCall looks among the primitives at the top of a stack for the
// outermost operation on a lock.
func (f *filler) findLockCall(s *stack) (call lockCall, found bool) {
	if s.spins {
		return lockCall{Operation: evidence.Operation{Shape: evidence.ShapeSpin, Verb: evidence.VerbLock}, slow: true, inside: true}, true
	}
	var slow, inRuntimeLock, wakes bool
	for _, name := range s.top {
		slow = slow || name == evidence.KernelFunction || evidence.TraitOf.Get(name) == evidence.Contends
		if op, ok := evidence.OperationOf.Lookup(name); ok {
			return lockCall{Operation: op, slow: slow, inside: true}, true
		}
	}
	// Go's locks enter the kernel only from their slow paths. Anywhere else it is an interrupt.
	slow = false
	for i, pc := range s.pcs {
		for _, frame := range f.Program.Frames(pc) {
			name := frame.Function
			if !evidence.IsPrimitive(frame.ImportPath()) {
				return call, found
			}
			trait := evidence.TraitOf.Get(name)
			slow, inRuntimeLock = slow || trait == evidence.Contends, inRuntimeLock || trait == evidence.TakesRuntimeLock
			// Under these, a runtime lock is the scheduler's or the allocator's.
			wakes = wakes || evidence.HousekeepingOf.Get(name) == evidence.Manages
			if op, ok := evidence.OperationOf.Lookup(name); ok && (frame.Inlined || i+1 < len(s.pcs)) {
				call, found = lockCall{op, i, slow, op.Shape != evidence.ShapeCond}, true
				if op.Shape == evidence.ShapeChannel {
					call.inside = inRuntimeLock && !wakes
				}
				if !frame.Inlined {
					call.at++
				}
			}
		}
	}
	return lockCall{}, false
}

// lockOf returns the index of the lock that a stack operates on.
func (f *filler) lockOf(s *stack, call lockCall) int {
	var path evidence.Path
	consider := func(p evidence.Path) {
		if len(path.Tail()) == 0 && (call.Shape == evidence.ShapeSpin || !isStrayLocal(p)) {
			path = p
		}
	}
	site := s.pcs[call.at]
	switch place := f.looker.places[s]; {
	case call.Shape == evidence.ShapeC:
		return f.lock(nil, 0, call.Shape)
	case call.Shape == evidence.ShapeFD:
		path, site = f.connectionOf(s), s.entry
	case s.own && call.at < slices.Index(s.pcs, s.entry) && f.isSyncs(site):
		// The mutexes inside a sync.Map or a sync.Once go by its name.
		consider(f.namer.Operand(s.pcs[slices.Index(s.pcs, s.entry):], 0))
		site = s.entry
	case call.Verb != evidence.VerbSelect:
		consider(f.namer.Operand(call.callers(s), call.Argument))
	case place != nil && place.Channel.Addr != 0:
		consider(f.namer.Case(call.callers(s), place.Channel.ElemSize))
	}
	// A deferred unlock runs in a wrapper, while its caller still holds the lock.
	if held := f.namer.Held(s.pcs); len(held) > 0 && call.Shape == evidence.ShapeMutex && len(path.Tail()) == 0 && held[0].Frame <= call.at+1 {
		path, site = held[0].Path, s.pcs[held[0].Frame]
	}
	if call.Shape != evidence.ShapeFD {
		consider(f.pathsByEntry[s.entry])
	}
	if len(path.Tail()) > 0 && call.Verb == evidence.VerbSelect {
		f.pathsByEntry[s.entry] = path
	}
	return f.lock(path, site, call.Shape)
}

// isStrayLocal reports whether a path ends at a local variable that cannot be a
// lock, and merely shared a register with it.
func isStrayLocal(p evidence.Path) bool {
	tail := p.Tail()
	return len(tail) > 0 && tail[0].Kind == evidence.Local && !slices.ContainsFunc(tail, func(s evidence.Step) bool {
		return strings.Contains(s.Type, "chan") || strings.Contains(s.Type, "sync.")
	})
}

// isStandard reports whether an instruction lies in the standard library, and that is not the code under test.
func (f *filler) isStandard(pc uint64) bool {
	return f.isStandardPackage(evidence.Frame{Function: f.Program.Func(pc).Name}.ImportPath())
}

func (f *filler) isStandardPackage(importPath string) bool {
	return evidence.IsStandard(importPath) && !f.run.IsOwn(importPath)
}

// connectionOf names the file or connection that the user's code passed to the
// standard library.
func (f *filler) connectionOf(s *stack) evidence.Path {
	i := slices.IndexFunc(s.pcs, func(pc uint64) bool { return !f.isStandard(pc) })
	if i < 0 {
		return nil
	}
	// It is the receiver, or among the first arguments of a helper such as io.Copy.
	const words = 4
	for argument := range words {
		path := f.namer.Source(s.pcs[i:], argument)
		for len(path.Tail()) > 0 && f.isStandardPackage(path.ImportPath()) && path.Tail()[0].Kind == evidence.Field {
			path = path[:len(path)-len(path.Tail())]
		}
		if slices.ContainsFunc(path.Tail(), func(s evidence.Step) bool { return connectionType.MatchString(s.Type) }) {
			return path
		}
	}
	return nil
}

var connectionType = regexp.MustCompile(`^\*?(os\.File|net\.\w*Conn|io\.\w+)$`)

// findWrappers finds the types that were seen to wrap a mutex: by Lock and Unlock
// methods of their own, or by a method that calls back a closure of its caller's.
// It gives each the most bytes that such a type has beside the mutex.
func (f *filler) findWrappers() {
	const small, anySize = 32, 1 << 30
	f.wrappers = map[string]int64{}
	note := func(method evidence.Frame, room int64) {
		importPath, name := evidence.SplitSymbol(method.Function)
		if receiver, _, ok := strings.Cut(strings.TrimPrefix(name, "(*"), ")"); ok {
			f.wrappers[importPath+"."+receiver] = max(f.wrappers[importPath+"."+receiver], room)
		}
	}
	for _, frame := range f.run.Frames {
		if evidence.WrapperVerb(frame) != "" {
			note(frame, small)
		}
	}
	for _, stack := range f.run.Stacks {
		for i := 2; i < len(stack); i++ {
			callee, caller := f.run.Frames[stack[i-2]].Function, f.run.Frames[stack[i]].Function
			if rest, ok := strings.CutPrefix(callee, caller); ok && strings.HasPrefix(rest, ".func") {
				note(f.run.Frames[stack[i-1]], anySize)
			}
		}
	}
}

// unwrap cuts a path that leads into a wrapper of a mutex at the field that holds
// the wrapper. A type with much else in it is more than a wrapper.
func (f *filler) unwrap(path evidence.Path) evidence.Path {
	tail := path.Tail()
	if len(tail) == 0 {
		return path
	}
	outer := path[:len(path)-len(tail)]
	room, wraps := f.wrappers[tail[0].Package+"."+tail[0].Owner]
	if !wraps || len(outer.Tail()) == 0 || outer.Tail()[0].Kind == evidence.Local {
		return path
	}
	// What is reached through a pointer has a life of its own, unless it is hardly more than the mutex.
	if last := outer[len(outer)-1]; last.Size > tail[0].Size+room || last.Kind == evidence.Pointee && last.Size > 2*tail[0].Size {
		return path
	}
	return f.unwrap(outer)
}

// lock returns the index of a lock in the run. One without a name is known by
// the function that takes it.
func (f *filler) lock(path evidence.Path, site uint64, shape evidence.Shape) int {
	path = f.unwrap(path)
	key := path.ImportPath() + " " + f.run.Name(path)
	if fn := f.Program.Func(site); len(path.Tail()) == 0 && fn != nil {
		key, path = fn.Name, nil
	}
	key += " " + string(shape)
	i, ok := f.locks[key]
	if !ok {
		lock := evidence.Lock{Path: path, Shape: shape}
		if shape == evidence.ShapeChannel {
			lock.Channel, lock.Shape = true, ""
		}
		i = len(f.run.Locks)
		f.locks[key], f.run.Locks = i, append(f.run.Locks, lock)
	}
	return i
}

func (f *filler) fillLocks() {
	var takers []taker
	for _, w := range f.waits() {
		call, ok := f.findLockCall(w.stack)
		if w.reason == evidence.ReasonFutex {
			call, ok = lockCall{Operation: evidence.Operation{Shape: evidence.ShapeC}}, f.hasTrait(w.stack.pcs[0], evidence.CallsC)
		}
		if !ok || evidence.IsOnCPU(w.reason) || !w.stack.own || call.Shape == evidence.ShapeSpin {
			continue
		}
		i, waited := f.lockOf(w.stack, call), f.waited(w)
		if lock := &f.run.Locks[i]; w.reason != evidence.ReasonRunnable {
			lock.Blocked = addSample(lock.Blocked, waited.Sample)
			takers = append(takers, taker{i, w.stack, call})
		} else if f.hasTrait(w.stack.pcs[0], evidence.Parks) {
			lock.Woken = addSample(lock.Woken, waited.Sample)
		}
	}
	for _, s := range inOrder(f.window.stacks) {
		call, ok := f.findLockCall(s)
		if !ok || !s.own {
			continue
		}
		i, sample := f.lockOf(s, call), f.window.stacks[s].sample(f.id(s))
		switch lock := &f.run.Locks[i]; {
		case !call.inside:
			lock.Ops = addSample(lock.Ops, sample)
		case call.slow:
			lock.Slow = addSample(lock.Slow, sample)
			takers = append(takers, taker{i, s, call})
		default:
			lock.Fast = addSample(lock.Fast, sample)
		}
	}
	f.fillHolders(takers)
}
