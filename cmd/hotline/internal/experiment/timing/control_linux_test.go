package timing

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func TestControlLeavesNoThreadPinned(t *testing.T) {
	cpus := runtime.NumCPU()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cpus))
	if got := Control(cpus + 1); got != 0 {
		t.Errorf("with more CPUs than there are: %v", got)
	}
	for range 5 {
		var set unix.CPUSet
		got := Control(cpus)
		if err := unix.SchedGetaffinity(0, &set); got <= 0 || got > float64(cpus) || err != nil || set.Count() != cpus {
			t.Errorf("a speed-up of %v on %d CPUs, and then %d are allowed (%v)", got, cpus, set.Count(), err)
		}
	}
}
