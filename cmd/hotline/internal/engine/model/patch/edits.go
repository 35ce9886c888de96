package patch

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/engine/model/eventlog"
)

// PipeFD is the descriptor on which a Unix target finds its end of the stream.
const PipeFD = 3

func (l *library) editAll() {
	l.editScheduler()
	l.editMachine()
	l.editMemory()
	l.editMaps()
	l.editAtomics()
	l.editMutexes()
	l.editTesting()

	l.prepend("runtime/panic.go", "fatalpanic", "if hlIsCurrent() { systemstack(hlClose) }")

	// The target's children must run as ordinary programs.
	l.files["syscall/exec_unix.go"] = l.read("syscall/exec_unix.go") +
		fmt.Sprintf("\nfunc init() { if _, on := Getenv(%q); on { CloseOnExec(%d) } }\n", eventlog.EnvSettings, PipeFD)
	l.add("syscall", "env.go", fmt.Sprintf("package syscall\n\nfunc init() { Unsetenv(%q) }\n", eventlog.EnvSettings))

	// This function holds pointers where the collector cannot see them, so it must not yield.
	l.replace("reflect/makefunc.go", `//.*\n(//go:nosplit\nfunc moveMakeFuncArgPtrs\()`, "//go:norace\n$1")
}

// editScheduler puts the model's run queue behind the real scheduler.
func (l *library) editScheduler() {
	const proc = "runtime/proc.go"
	l.replace("runtime/runtime2.go", `(?s)(\ntype g struct \{.*?\n)\}`, "${1}hl hlG }")
	l.replaceIn(proc, "findRunnable", `pp\.schedtick%61 == 0`, "!hlOn && $0")
	l.replaceIn(proc, "findRunnable", `if gp, inheritTime := runqget\(pp\);`,
		"if hlOn { if gp := hlNext(pp); gp != nil { return gp, false, false } }; $0")
	l.prepend(proc, "runqempty", "if hlOn && hlHasWork() { return false }")
	l.prepend(proc, "execute", "if hlOn { hlEnter(gp) }")
	l.prepend(proc, "goexit0", "if hlOn { hlExited(gp) }")
	l.prepend(proc, "ready", "hlWake(gp)")
	l.replaceIn(proc, "newproc", `runqput\(pp, newg, true\)`, "hlWake(newg); $0")
	l.prepend("runtime/coro.go", "coroswitch_m", "hlFrom := gp")
	l.replaceIn("runtime/coro.go", "coroswitch_m", `setGNoWB\(&mp\.curg, gnext\)`, "$0; if hlOn { hlHandOver(hlFrom, gnext) }")
}

// editMachine shows the program the modelled cores, and makes its random numbers repeatable.
func (l *library) editMachine() {
	l.prepend("runtime/debug.go", "GOMAXPROCS", "if hlOn { return hlSetProcs(n) }")
	l.prepend("runtime/debug.go", "SetDefaultGOMAXPROCS", "if hlOn { hlSetProcs(NumCPU()); return }")
	l.prepend("runtime/debug.go", "NumCPU", "if hlOn { return int(hlSet[SetCores]) }")
	l.replaceIn("runtime/proc.go", "procPin", `return int`, "if hlOn { return int(hl.core) % hl.procs }; $0")

	const rand = "runtime/rand.go"
	l.prepend(rand, "bootstrapRand", "if !hlBooted { return hlRandom(hlForRand) }")
	l.prepend(rand, "mrandinit", "hlBooted = true")
	l.prepend(rand, "rand", "if hlIsCurrent() { return hlRandom(hlForRand) }")
	l.prepend(rand, "cheaprand", "if hlIsCurrent() { return uint32(hlRandom(hlForCheapRand)) }")
}

// editMemory reports what the runtime does to memory on the program's behalf.
func (l *library) editMemory() {
	l.replace("runtime/malloc.go", `\nfunc mallocgc\(`, "\nfunc hlmallocgc(")
	l.prepend("runtime/slice.go", "slicecopy", "hlCopy(toPtr, fromPtr, uintptr(min(toLen, fromLen))*width)")
	l.prepend("runtime/mbarrier.go", "typedslicecopy", "hlCopy(dstPtr, srcPtr, uintptr(min(dstLen, srcLen))*typ.Size_)")

	const lock = `\n\t(lock\(&c\.lock\))`
	l.replaceIn("runtime/chan.go", "chansend", lock, "\n\thlChan(c, EvSend); $1")
	l.replaceIn("runtime/chan.go", "closechan", lock, "\n\thlChan(c, EvSend); $1")
	l.replaceIn("runtime/chan.go", "chanrecv", lock, "\n\thlChan(c, EvRecv); $1")
	l.replaceIn("runtime/select.go", "selectgo", `(?s)\A(.*?\n\t)(sellock\(scases, lockorder\))`, "${1}hlSelect(scases, lockorder, nsends); $2")
}

// editMaps reports each operation as an access to the map's header, as the race detector does.
func (l *library) editMaps() {
	const pkg = "internal/runtime/maps"
	l.declare(pkg, "hlMap", "addr, kind uintptr")
	hook := func(kind int) string {
		return fmt.Sprintf("if m != nil { hlMap(uintptr(unsafe.Pointer(m)), %d) }", kind)
	}
	l.prepend(pkg+"/map.go", "(m *Map) Delete", hook(eventlog.EvWrite))

	names, _ := filepath.Glob(filepath.Join(l.src, pkg, "runtime*.go"))
	edited := false
	for _, name := range names {
		file := pkg + "/" + filepath.Base(name)
		if !strings.Contains(l.read(file), "race.Enabled") {
			continue
		}
		const check = `if race\.Enabled.*\{\n(?:\t\t.*\n){0,3}?\t\trace\.%sPC\(unsafe\.Pointer\(m\)`
		l.replace(file, fmt.Sprintf(check, "Read"), hook(eventlog.EvRead)+"; $0")
		l.replace(file, fmt.Sprintf(check, "Write"), hook(eventlog.EvWrite)+"; $0")
		edited = true
	}
	if !edited {
		l.fail(fmt.Errorf("%s has no race hooks", pkg))
	}
}

var atomicDecl = regexp.MustCompile(`(?m)^func (\w+)(\((addr \*[^)]*)\)(.*))$`)

// editAtomics wraps each function of sync/atomic. With -race the compiler
// leaves them as calls.
func (l *library) editAtomics() {
	const pkg = "sync/atomic"
	l.declare(pkg, "hlAtomic", "addr, size, kind uintptr")
	l.add(pkg, "swapped.go", "package atomic\n\nimport _ \"unsafe\"\n\n//go:linkname hlSwapped\nfunc hlSwapped(bool) bool\n")
	asm := l.read(pkg + "/asm.s")
	l.replace(pkg+"/asm.s", `TEXT ·`, "TEXT ·hl")

	var wrappers strings.Builder
	for _, file := range []string{pkg + "/doc.go", pkg + "/doc_64.go"} {
		for _, m := range atomicDecl.FindAllStringSubmatch(l.read(file), -1) {
			if name := m[1]; strings.Contains(asm, "TEXT ·"+name+"(") {
				l.replace(file, `\nfunc `+name+`\(`, "\nfunc hl"+name+"(")
				wrappers.WriteString(atomicWrapper(name, m[2], m[3], m[4] != ""))
			}
		}
	}
	if got, want := strings.Count(wrappers.String(), "\nfunc "), strings.Count(asm, "TEXT ·"); got != want {
		l.fail(fmt.Errorf("%s declares %d of the %d functions of asm.s", pkg, got, want))
	}
	l.add(pkg, "wrappers.go", "package atomic\n\nimport \"unsafe\"\n"+wrappers.String())

	// The runtime writes pointers. It must yield before its write barrier and not after.
	const file = "runtime/atomic_pointer.go"
	for op, raw := range map[string]string{"Store": "Store", "Swap": "Xchg", "CompareAndSwap": "Cas"} {
		function := "sync_atomic_" + op + "Pointer"
		l.prepend(file, function, "hlAtomic(uintptr(unsafe.Pointer(ptr)), 8, EvStore)")
		l.replaceIn(file, function, "sync_atomic_"+op+`Uintptr\(`, "atomic."+raw+"uintptr(")
	}
	l.replaceIn(file, "sync_atomic_CompareAndSwapPointer", `return (.*)`, "return hlSwapped($1)")
}

func atomicWrapper(name, signature, params string, returns bool) string {
	var args []string
	for param := range strings.SplitSeq(params, ", ") {
		args = append(args, strings.Fields(param)[0])
	}
	kind, call := eventlog.EvStore, "hl"+name+"("+strings.Join(args, ", ")+")"
	if strings.HasPrefix(name, "Load") {
		kind = eventlog.EvLoad
	}
	if strings.HasPrefix(name, "CompareAndSwap") {
		call = "hlSwapped(" + call + ")"
	}
	if returns {
		call = "return " + call
	}
	return fmt.Sprintf("\n//go:nosplit\nfunc %s%s {\n\thlAtomic(uintptr(unsafe.Pointer(addr)), unsafe.Sizeof(*addr), %d)\n\t%s\n}\n",
		name, signature, kind, call)
}

// editMutexes reports waits and holds, and has mutexes spin and starve by the model's clock.
func (l *library) editMutexes() {
	hook := func(lock string, kind int) string {
		return fmt.Sprintf("hlMutex(uintptr(unsafe.Pointer(%s)), %d)", lock, kind)
	}
	const mutex = "internal/sync/mutex.go"
	l.declare("internal/sync", "hlMutex", "addr, kind uintptr")
	l.replace(mutex, `if race\.Enabled \{\s+race\.Acquire\(unsafe\.Pointer\(m\)\)`, hook("m", eventlog.EvLock)+"; $0")
	l.prepend(mutex, "(m *Mutex) lockSlow", hook("m", eventlog.EvWait))
	l.prepend(mutex, "(m *Mutex) Unlock", hook("m", eventlog.EvUnlock))

	// An RWMutex starts with its writers' Mutex, so the two have one address.
	const rw, acquired = "sync/rwmutex.go", `if race\.Enabled \{\s+race\.Enable\(\)\s+race\.Acquire\(`
	l.declare("sync", "hlMutex", "addr, kind uintptr")
	l.replace(rw, `runtime_SemacquireRWMutexR?\(`, hook("rw", eventlog.EvWait)+"; $0")
	l.replaceIn(rw, "(rw *RWMutex) RLock", acquired, hook("rw", eventlog.EvRLock)+"; $0")
	l.replaceIn(rw, "(rw *RWMutex) TryRLock", acquired, hook("rw", eventlog.EvRLock)+"; $0")
	l.replaceIn(rw, "(rw *RWMutex) Lock", acquired, hook("rw", eventlog.EvLock)+"; $0")
	l.prepend(rw, "(rw *RWMutex) RUnlock", hook("rw", eventlog.EvUnlock))

	l.prepend("runtime/proc.go", "internal_sync_runtime_canSpin", "if hlOn { return i < active_spin && hl.procs > 1 }")
	l.prepend("runtime/proc.go", "internal_sync_runtime_doSpin", "if hlOn { hlSpin(); return }")
	l.prepend("runtime/sema.go", "internal_sync_nanotime", "if hlOn { return int64(hl.clock) + 1 }")
}

// editTesting marks each benchmark's timed part, and sizes it by work done.
func (l *library) editTesting() {
	const file = "testing/benchmark.go"
	l.add("testing", "marks.go", fmt.Sprintf("package testing\n\nconst hlMarkEnd, hlMarkFailed, hlMarkParent = %d, %d, %d\n",
		eventlog.MarkEnd, eventlog.MarkFailed, eventlog.MarkParent))
	mark := func(mark int) string { return fmt.Sprintf(`hlMark(%d, "", 0)`, mark) }
	l.replaceIn(file, "(b *B) runN", `b\.ResetTimer\(\)`, mark(eventlog.MarkBegin)+"; $0")
	l.replaceIn(file, "(b *B) runN", `b\.previousN = n`, "b.hlEndRound(); $0")
	l.prepend(file, "(b *B) ResetTimer", mark(eventlog.MarkReset))
	l.replaceIn(file, "(b *B) StartTimer", `b\.timerOn = true`, "$0; "+mark(eventlog.MarkResume))
	l.replaceIn(file, "(b *B) StopTimer", `if b\.timerOn \{`, "$0 "+mark(eventlog.MarkPause)+";")
	l.replace(file, `b\.start = highPrecisionTimeNow\(\)`, "$0; hlStarted = hlBenchTime()")
	l.replace(file, `highPrecisionTimeSince\(b\.start\)`, "hlSince(b.start)")
}
