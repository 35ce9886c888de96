package sample

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
	"github.com/hotline-go/hotline/internal/procfs"
)

// kernelThreads asks the kernel about a process's threads.
type kernelThreads struct {
	pid int
	// outer gives this namespace's IDs by the process's own. It is nil if they are the same.
	outer  map[int]int
	asked  map[int]bool // by this namespace's IDs
	listed time.Time
}

func newKernelThreads(pid int) *kernelThreads {
	k := &kernelThreads{pid: pid}
	if own, _ := proc.OwnPID(pid); own != pid {
		k.outer, k.asked = map[int]int{}, map[int]bool{}
	}
	return k
}

// State implements [census.Threads].
func (k *kernelThreads) State(inner int) (id int, reason string) {
	if id = inner; k.outer != nil {
		id = k.find(inner)
	}
	// The file says "running", or starts with the number of the call that it sleeps in.
	state, err := os.ReadFile(proc.Path(k.pid, fmt.Sprintf("task/%d/syscall", id)))
	word, _, _ := strings.Cut(string(state), " ")
	switch call, notNumber := strconv.Atoi(word); {
	case err != nil || notNumber != nil:
		return id, evidence.ReasonRunning
	case call == unix.SYS_FUTEX:
		return id, evidence.ReasonFutex
	}
	return id, evidence.ReasonSyscall
}

// find returns this namespace's ID of a thread, or zero. The kernel has no call for
// that, so it asks the threads that it has not asked yet, a few at a time. IDs rise in
// both namespaces together, so it starts as far from the first thread as this one is.
func (k *kernelThreads) find(inner int) int {
	const pause, mostAsked = time.Second / 10, 64
	if id, known := k.outer[inner]; known || inner == 0 || time.Since(k.listed) < pause {
		return id
	}
	k.listed = time.Now()
	ids, _ := procfs.New(os.DirFS("/proc")).Threads(k.pid) // none, once the process has ended
	maps.DeleteFunc(k.asked, func(id int, _ bool) bool { _, alive := slices.BinarySearch(ids, id); return !alive })
	maps.DeleteFunc(k.outer, func(_, id int) bool { return !k.asked[id] })
	first, _ := proc.OwnPID(k.pid)
	distance := func(id int) int { return max(id-k.pid-(inner-first), inner-first-(id-k.pid)) }
	ids = slices.DeleteFunc(ids, func(id int) bool { return k.asked[id] })
	slices.SortFunc(ids, func(a, b int) int { return distance(a) - distance(b) })
	for _, id := range ids[:min(len(ids), mostAsked)] {
		if own, err := proc.OwnPID(id); err == nil {
			k.outer[own], k.asked[id] = id, true
		}
	}
	return k.outer[inner]
}
