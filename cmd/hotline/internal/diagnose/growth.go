package diagnose

import (
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const verbGrow = "grow the stack"

// bookStackGrowth books the copying of stacks. It runs on the thread's own stack,
// so the goroutines that looks caught at it say whose it is.
func (a *analysis) bookStackGrowth() {
	var growing []evidence.StackID
	for i := range a.stacks {
		if a.stacks[i].activity == evidence.Growing {
			growing = append(growing, evidence.StackID(i))
		}
	}
	var growers shares
	for _, w := range a.waits {
		if st := &a.stacks[w.Stack]; w.Reason == evidence.ReasonGrowing && st.user != nil {
			// One goroutine's function grows its stack at many depths, and has one cure.
			s := a.site(StackGrowth, st.role)
			s.addCaller(st.user, w.Stack, verbGrow, w.mean, w.mean)
			s.describe = func(f *Finding) { f.Cure, f.Seen.Call = KeepWorkers, a.run.ShortName(st.role) }
			growers.add(s, w.mean)
		}
	}
	a.bookShared(growing, &growers, a.site(StackGrowth, "unknown"))
}
