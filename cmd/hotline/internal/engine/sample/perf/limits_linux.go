package perf

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/proc"
)

// otherDescriptors is what bursts, observers and files need beside the timers.
const otherDescriptors = 128

// A shortage is a limit that is too low. It says what is needed, and how to get it.
type shortage string

func (s shortage) Error() string { return string(s) }
func (shortage) Unwrap() error   { return ErrLimit }

func limit(resource int) int {
	const ample = 1 << 30
	var l unix.Rlimit
	_ = unix.Getrlimit(resource, &l) // cannot fail for these resources
	return int(min(l.Cur, ample))
}

// spareDescriptors returns how many timers may be opened.
func spareDescriptors() int {
	most := limit(unix.RLIMIT_NOFILE)
	return max(most-otherDescriptors, most/4)
}

// lockableMemory returns how much a user may map as rings, if none has been.
func lockableMemory(cpus int) int {
	return cpus*proc.Setting("kernel.perf_event_mlock_kb")<<10 + limit(unix.RLIMIT_MEMLOCK)
}

func lacksDescriptors(timers int) error {
	need := timers + otherDescriptors
	return shortage(fmt.Sprintf("%d timers need about %d open files, and the limit is %d: run 'ulimit -n %d' first",
		timers, need, limit(unix.RLIMIT_NOFILE), 2*need))
}

func lacksMemory(rings int) error {
	need := rings * (leastRing + os.Getpagesize()) >> 10
	return shortage(fmt.Sprintf("%d rings need at least %d KB of locked memory, and this user's allowance is used up: run 'ulimit -l %d' first, stop other profilers, or in a container add the capability IPC_LOCK",
		rings, need, limit(unix.RLIMIT_MEMLOCK)>>10+8*need))
}
