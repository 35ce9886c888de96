package words

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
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
