package words

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose/forecast"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func modelCounts(f *diagnose.Finding) []string {
	m, spread := f.Model, f.Seen.Spread
	where := fmt.Sprintf("%d cores", spread.Cores)
	if what := "cache lines"; spread.Instances > 1 {
		if f.Cause == diagnose.Lock {
			what = "locks"
		}
		where += fmt.Sprintf(" and %d such %s", spread.Instances, what)
	}
	var transitions []string
	for _, name := range slices.SortedFunc(maps.Keys(m.Transitions), func(a, b string) int {
		return cmp.Or(cmp.Compare(m.Transitions[b], m.Transitions[a]), cmp.Compare(a, b))
	}) {
		if n := m.Transitions[name]; n >= noticeable*f.TransfersPerOp {
			transitions = append(transitions, name+" "+text.TwoDigits(n))
		}
	}
	details := []string{fmt.Sprintf("Modelled on %s, per operation: %s; %s. The caches change state so often: %s.",
		where, split(m.Transfers, "cache-line transfers"), split(m.Invalidations, "invalidations"), strings.Join(transitions, ", "))}
	if m.Nodes != nil {
		details = append(details, fmt.Sprintf("Of the transfers, %s stay within a node and %s cross nodes.", text.TwoDigits(m.Nodes.Local), text.TwoDigits(m.Nodes.CrossNode)))
	}
	return details
}

func split(n diagnose.TrueFalse, what string) string {
	total := text.TwoDigits(n.True+n.False) + " " + what
	switch {
	case n.True == 0:
		return total + ", all from false sharing"
	case n.False == 0:
		return total + ", all from true sharing"
	}
	return total + ", " + text.TwoDigits(n.False) + " of them from false sharing"
}

func modelledLock(f *diagnose.Finding) (details []string) {
	if f.Seen.Guarded >= 5*noticeable {
		details = append(details, fmt.Sprintf("The accesses made under it take %s of the transfers.", percent(f.Seen.Guarded)))
	}
	if f.Model.Waits > 0 {
		details = append(details, fmt.Sprintf("An operation finds it taken %s times, and on average %s are waiting for it.",
			text.TwoDigits(f.Model.Waits), goroutines(f.Seen.Waiters)))
	}
	return details
}

func (w writer) modelledGC(f *diagnose.Finding) {
	n := w.Model.Native
	f.Summary = fmt.Sprintf("On one CPU the GC ran once in %s operations. About %s of each cycle does not get shorter with more cores, and stopping them all adds to that.",
		text.Count(1/n.CyclesPerOp), text.Duration(time.Duration(n.CycleNs), 2))
	f.Advice = "Allocate less, or make collections rarer with GOGC or GOMEMLIMIT."
}

func (w writer) notModelled() string {
	what := "the GC, the scheduler, I/O"
	if w.result.Model.Speedup > 0 {
		what = "memory bandwidth, hyper-threads, I/O, the scheduler"
	}
	return "the model leaves out " + what + ", and the accesses of assembly, C and the compiler's nil checks: for those, use -engine sample on Linux"
}

// noForecast says why a modelled run has no predicted speed-up.
func (w writer) noForecast() string { return NoForecast(w.Run, w.result.Model.NoSpeedup) }

// NoForecast puts a modelled run's obstacle into words.
func NoForecast(run *evidence.Run, obstacle forecast.Obstacle) string {
	switch m := run.Model; {
	case obstacle == forecast.FewOps:
		return fmt.Sprintf("%s cannot keep %d cores busy: give it more with -benchtime %dx, or model fewer cores",
			text.Plural(int(m.Ops), "operation"), run.CPUs, forecast.OpsPerCore*run.CPUs)
	case obstacle == forecast.Sleeps && m.Native != nil:
		return fmt.Sprintf("on one CPU it slept for %s of the time, and the model has no I/O or timers: use -engine sample", percent(1-m.Native.Busy))
	case obstacle == forecast.Bandwidth:
		return "it would ask far more of memory than the machine can deliver, and the model has no bandwidth: measure it on the real machine"
	case m.Hardware == nil:
		return "the recording is from before the model had time: record it again"
	case run.Benchmark == "":
		return "that takes a benchmark, whose operations can be timed on one CPU"
	}
	return "it could not be timed, since it does not run under the same name with GOMAXPROCS=1"
}

func (w writer) modelDoubt() string {
	l := w.result.Ledger
	switch {
	case l == nil:
		return w.noForecast()
	case w.result.Doubt == diagnose.MostlyUnseen:
		return "nearly all of its time is in arithmetic or assembly, which the model does not see, and the result depends on whether that runs " +
			"under a lock: use -engine sample"
	case l.Of(diagnose.Serial) > l.Of(diagnose.TrueSharing)+l.Of(diagnose.Lock):
		return fmt.Sprintf("goroutines that wait for one another are predicted to leave %s idle, and the model cannot tell whether they lack work: use -engine sample",
			text.CPUs(l.Of(diagnose.Serial)))
	}
	return "much of its time is predicted to go to passing data between cores, but no one line or lock has much of that: " +
		"hand over larger batches, or keep data with one goroutine"
}
