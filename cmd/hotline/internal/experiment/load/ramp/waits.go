package ramp

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/terminal"
	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A GrowingWait is a place where more goroutines wait past the knee than at it.
type GrowingWait struct {
	diagnose.Wait         // past the knee
	AtKnee        float64 `json:"goroutines_at_knee"`
}

// growingWaits compares two diagnoses of a server, and returns the waits that grew
// most first. It leaves out goroutines that wait for work, since each further
// connection brings some.
func growingWaits(atKnee, past *diagnose.Report) []GrowingWait {
	// A wait has grown if it has half a goroutine more, and a tenth more.
	const least, leastPart = 0.5, 0.1
	type place struct {
		role, call, reason string
		diagnose.Site
	}
	before := map[place]float64{}
	for _, w := range waitsOf(atKnee) {
		before[place{w.Role, w.Call, w.Reason, w.Site}] += w.Goroutines
	}
	growing := []GrowingWait{}
	for _, w := range waitsOf(past) {
		if n := before[place{w.Role, w.Call, w.Reason, w.Site}]; (w.Account != "" || w.Reason == evidence.ReasonRunnable) && w.Goroutines-n >= max(least, leastPart*n) {
			growing = append(growing, GrowingWait{w, n})
		}
	}
	slices.SortStableFunc(growing, func(a, b GrowingWait) int { return cmp.Compare(b.Goroutines-b.AtKnee, a.Goroutines-a.AtKnee) })
	return growing
}

// waitsOf returns a diagnosis' waits, and among them the wait for a CPU.
func waitsOf(r *diagnose.Report) []diagnose.Wait {
	runnable := diagnose.Wait{Reason: evidence.ReasonRunnable, Goroutines: text.Significant(r.Recording.Runs[0].Census.Runnable, 3)}
	return append(slices.Clone(r.Runs[0].Waits), runnable)
}

func (r *Report) waitsSection(d *Diagnosis) section {
	s := section{
		Title: "Waits that grow past the knee", Context: "goroutines, on average",
		Conclusion: "None does: the further requests wait before the server reads them, or in many different places.",
	}
	if len(d.Growing) == 0 {
		return s
	}
	count := func(n float64) string { return fmt.Sprintf("%.1f", n) }
	s.Table = text.Table(d.Growing,
		text.Col("at "+r.load(d.KneeLoad), func(w GrowingWait) string { return count(w.AtKnee) }),
		text.Col("at "+number(d.Load), func(w GrowingWait) string { return count(w.Goroutines) }),
		text.Col("account", func(w GrowingWait) string { return string(w.Account) }),
		text.Col("wait", func(w GrowingWait) string { return terminal.Printable(cmp.Or(w.Call, w.Reason)) }),
		text.Col("at", func(w GrowingWait) string {
			return terminal.Printable(w.Position)
		}),
	)
	switch most := d.Growing[0]; {
	case most.Account == "":
		s.Conclusion = "The queue that grows most is that for a CPU."
	case most.On == most.Function:
		s.Conclusion = fmt.Sprintf("The queue that grows most is in %s.", most.Function)
	default:
		s.Conclusion = fmt.Sprintf("The queue that grows most is that for %s, in %s.", most.On, most.Function)
	}
	return s
}
