package sample

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// kernelThreads asks the kernel about a process's threads.
type kernelThreads struct {
	pid    int
	outer  map[int]int // this namespace's IDs, by the process's own
	listed time.Time
}

// State implements [census.Threads].
func (k *kernelThreads) State(inner int) (id int, reason string) {
	id, known := k.outer[inner]
	if !known && time.Since(k.listed) > time.Second/10 {
		k.list()
		id = k.outer[inner]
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

// list learns the threads that have started since the last call.
func (k *kernelThreads) list() {
	k.listed = time.Now()
	inner := map[int]int{}
	for own, id := range k.outer {
		inner[id] = own
	}
	k.outer = map[int]int{}
	threads, _ := procfs.AllThreads(k.pid) // none, once the process has ended
	for _, t := range threads {
		own, known := inner[t.PID]
		if !known {
			own = t.PID
			if status, err := t.NewStatus(); err == nil && len(status.NSpids) > 0 {
				own = int(status.NSpids[len(status.NSpids)-1])
			}
		}
		k.outer[own] = t.PID
	}
}
