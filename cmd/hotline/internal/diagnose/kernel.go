package diagnose

import (
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// What a line of code makes the kernel do.
const (
	verbCall  = "system call"
	verbFault = "page fault"
)

// bookKernel books the kernel's time to the Go code that called it, and what the
// Go side of those calls takes.
func (a *analysis) bookKernel() {
	if !a.run.Profile.Kernel && a.run.Method == evidence.MethodPerf && a.samples > 0 {
		var inKernel float64
		for i := range a.stacks {
			if a.stacks[i].kernel {
				inKernel += a.stacks[i].cpus
			}
		}
		if inKernel+a.unplaced >= largeAccount*a.busy {
			a.gap(KernelUnsampled)
		}
	}
	for i := range a.stacks {
		id, st := evidence.StackID(i), &a.stacks[i]
		if !st.kernel && !st.has(evidence.EntersKernel) || st.cpus+st.base == 0 || st.left == 0 || st.activity >= evidence.Threading && st.activity <= evidence.Searching {
			continue
		}
		if st.user == nil {
			a.book(a.remainder(Kernel), id, 1)
			continue
		}
		verb := verbFault
		if st.has(evidence.EntersKernel) || st.has(evidence.CallsC) || a.makesSystemCall(id) {
			verb = verbCall
		}
		s := a.site(Kernel, verb+" "+st.user.Function)
		// A server's reading and writing is its work. Only a timing can show more than that.
		s.unfixable = s.unfixable || a.usesNetwork(id) && !a.isTest()
		s.describe = func(f *Finding) {
			if f.Seen.Call, f.Cure = a.kernelCall(s), FewerCalls; verb == verbFault {
				f.Cure = ReuseMemory
			}
		}
		a.bookCall(s, id, verb)
	}
	// Time that no sample saw is the kernel's, where the kernel's is not sampled.
	if a.samples == 0 {
		a.remainder(Unexplained).busy += a.unplaced
	} else {
		a.remainder(Kernel).busy += a.unplaced
	}
}

func (a *analysis) usesNetwork(id evidence.StackID) bool {
	for f := range a.framesOf(id) {
		if f.importPath == "net" {
			return true
		}
	}
	return false
}

// kernelCall names the call through which most of a site's time enters the kernel.
func (a *analysis) kernelCall(s *site) string {
	calls := map[string]float64{}
	for _, id := range ranked(s.stacks) {
		var call *frame
		for f := range a.framesOf(id) {
			if f.importPath == "syscall" || f.importPath == "golang.org/x/sys/unix" || f.IsForeign() {
				call = f
			} else if call != nil {
				break
			}
		}
		name := verbFault + "s"
		if call != nil {
			name = a.name(call)
		} else if a.makesSystemCall(id) {
			name = a.calleeOfUser(id)
		}
		calls[name] += s.stacks[id] * a.stacks[id].cpus
	}
	if len(calls) == 0 {
		return ""
	}
	return ranked(calls)[0]
}
