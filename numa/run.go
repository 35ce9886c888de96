package numa

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"

	"github.com/hotline-go/hotline/topology"
)

// RunOnCPUs calls f on the calling goroutine, with its thread confined to cpus.
// If any of them is unknown, offline or outside the cpuset, it returns an error
// and does not call f.
//
// The thread is restored when f returns, panics or calls [runtime.Goexit]. Calls
// may nest. Goroutines that f starts are not confined; processes that it starts
// are. Moving to another CPU costs some microseconds, so give f plenty to do.
func RunOnCPUs(cpus topology.Set, f func()) error {
	return runPlaced(func() (func() error, error) { return pin(cpus) }, f)
}

// RunOnNode is [RunOnCPUs] for those of a node's CPUs that the process may use.
// Under the default policy, pages that f is first to touch land on that node.
func RunOnNode(node int, f func()) error {
	return runPlaced(func() (restore func() error, err error) {
		err = withMachine(func(t *topology.Topology) error {
			cpus, err := t.UsableCPUs(node)
			if err == nil {
				restore, err = pin(cpus)
			}
			return err
		})
		return restore, err
	}, f)
}

// RunWithPolicy calls f with p as the thread's memory policy, and restores the
// thread as [RunOnCPUs] does. The policy governs the pages that f is first to
// touch, and the processes that it starts. The Go heap mostly reuses pages that
// were placed long ago: for certainty, use [Alloc].
func RunWithPolicy(p Policy, f func()) error {
	return runPlaced(func() (func() error, error) { return adopt(p) }, f)
}

// runPlaced runs f on a locked thread, between place and the undoing of it.
func runPlaced(place func() (restore func() error, err error), f func()) (err error) {
	runtime.LockOSThread()
	restore, err := place()
	if err != nil {
		runtime.UnlockOSThread()
		return err
	}
	defer func() {
		if failure := restore(); failure != nil {
			// The thread stays locked, so it ends with this goroutine and no other goroutine
			// runs on it.
			err = fmt.Errorf("the function ran, but its thread could not be restored: %w", failure)
			return
		}
		runtime.UnlockOSThread()
	}()
	f()
	return nil
}

// pin confines the calling thread to exactly cpus.
func pin(cpus topology.Set) (restore func() error, err error) {
	old, err := getAffinity()
	if err != nil {
		return nil, err
	}
	restore = func() error { return restoreAffinity(old) }
	switch err := setAffinity(maskOf(cpus)); {
	case errors.Is(err, syscall.EINVAL):
		return nil, whyNotCPUs(cpus)
	case err != nil:
		return nil, err
	}
	// The kernel drops the CPUs that it does not allow, and says nothing.
	got, err := getAffinity()
	if err == nil && got.set() != cpus {
		err = whyNotCPUs(cpus.Minus(got.set()))
	}
	if err != nil {
		return nil, errors.Join(err, restore())
	}
	return restore, nil
}

// restoreAffinity gives the thread the CPUs old again. If it had every available CPU, it gets
// a full mask rather than their list, so that it can also use CPUs that are plugged in or
// added to the cpuset later.
func restoreAffinity(old mask) error {
	if setAffinity(fullMask(len(old))) == nil {
		if now, err := getAffinity(); err == nil && now.equal(old) {
			return nil
		}
	}
	err := setAffinity(old)
	if errors.Is(err, syscall.EINVAL) {
		return nil // the old CPUs are all gone, and the kernel too would fall back on the rest
	}
	return err
}

// whyNotCPUs explains the kernel's refusal of cpus.
func whyNotCPUs(cpus topology.Set) error {
	t, err := topology.Discover()
	if err != nil {
		return fmt.Errorf("the kernel refuses CPUs %q, and cannot be asked why: %w", cpus, err)
	}
	t.Limits.CPUs = t.Limits.Cpuset // a thread may widen its own affinity
	if err := t.CheckCPUs(cpus); err != nil {
		return err
	}
	return fmt.Errorf("CPUs %v are outside this thread's cpuset", cpus)
}
