// Package words puts a diagnosis into sentences. A sentence about a cause says
// what was observed, and advice is given only for the cure that the diagnosis chose.
package words

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// Add fills in all the sentences of a report.
func Add(r *diagnose.Report) {
	for i := range r.Runs {
		run := &r.Runs[i]
		w := writer{r.Recording.Runs[i], run}
		run.Reason, run.Notes, run.BlindSpots = w.reason(), w.notes(r, i), w.blindSpots()
		if r.Verdict == diagnose.Inconclusive && r.Reason == "" {
			r.Reason = run.Reason
		}
	}
	describe := func(f *diagnose.Finding) { writer{r.Recording.Runs[f.Run], &r.Runs[f.Run]}.finding(f, true) }
	for i := range r.Findings {
		describe(&r.Findings[i])
	}
	for i := range r.Opportunities {
		describe(&r.Opportunities[i])
	}
	for i := range r.Predictions {
		p := &r.Predictions[i]
		if p.When = fmt.Sprintf("with %d-byte lines", p.LineSize); p.Shift != 0 {
			p.When = fmt.Sprintf("if allocated %d bytes further on", p.Shift)
		}
		run := *r.Recording.Runs[p.Run]
		run.LineSize = p.LineSize
		// A fix for another alignment could not be seen to work, so it gets no command.
		writer{&run, &r.Runs[p.Run]}.finding(&p.Finding, p.Shift == 0)
	}
}

// A writer describes one run.
type writer struct {
	*evidence.Run
	result *diagnose.Run
}

func (w writer) finding(f *diagnose.Finding, fixable bool) {
	var details []string
	switch f.Cause {
	case diagnose.FalseSharing:
		w.falseSharing(f, fixable)
	case diagnose.TrueSharing:
		w.trueSharing(f)
	case diagnose.Lock:
		details = w.lock(f)
	case diagnose.Pool, diagnose.Serial, diagnose.Imbalance, diagnose.IO:
		details = w.waiting(f)
	case diagnose.GC:
		if w.Model != nil {
			w.modelledGC(f)
		} else {
			details = w.gc(f)
		}
	case diagnose.Scheduler:
		details = w.scheduler(f)
	case diagnose.Kernel, diagnose.StackGrowth, diagnose.Memory:
		w.busy(f)
	case diagnose.Throttling, diagnose.CPUWait, diagnose.NUMA:
		details = w.machine(f)
	case diagnose.Work, diagnose.NoDemand, diagnose.Unexplained:
	}
	if f.Together != nil {
		f.Summary = fmt.Sprintf("%d small sites take %s together, and the gain is that of curing them all. This is the largest. %s",
			f.Together.Sites, text.CPUs(f.Together.CPUs), f.Summary)
	}
	if f.Model != nil {
		details = append(modelCounts(f), details...)
	} else if p := f.Seen.Proof; p != nil && (f.Cause != diagnose.Lock || f.Seen.Holders == nil) {
		details = append(details, proof(p))
	}
	if base := f.Seen.OnOneCPU; base != nil && *base >= noticeable {
		details = append(details, fmt.Sprintf("It takes %s of the time on one CPU too.", percent(*base)))
	}
	if m := f.More; m != nil && m.CPUs >= noticeable {
		details = append(details, fmt.Sprintf("This account has %s, with %s together.", text.Plural(m.Sites, "smaller site"), text.CPUs(m.CPUs)))
	}
	for _, detail := range details {
		if detail != "" {
			f.Details = append(f.Details, detail)
		}
	}
	if f.Advice == "" {
		f.Advice = "No cure is known to fit the code that was seen."
	}
	f.Snippet = snippets[f.Cure]
	w.adviseOnDependency(f)
}

// noticeable is the least share, or number of CPUs, that is worth a sentence.
const noticeable = 0.01

var causeNames = map[diagnose.Cause]string{
	diagnose.FalseSharing: "false sharing", diagnose.TrueSharing: "true sharing", diagnose.StackGrowth: "stack growth",
	diagnose.GC: "GC", diagnose.CPUWait: "CPU wait", diagnose.NUMA: "NUMA", diagnose.IO: "I/O", diagnose.NoDemand: "no demand",
}

// Cause names an account as prose does: "false sharing", "GC".
func Cause(c diagnose.Cause) string { return cmp.Or(causeNames[c], string(c)) }

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func list(items []string) string { return text.List(items, 4) }

// parts writes "a (60%) and b (30%)".
func parts(all []diagnose.Part) string {
	var items []string
	for _, p := range all {
		items = append(items, fmt.Sprintf("%s (%s)", p.Name, percent(p.Share)))
	}
	return list(items)
}

// goroutines writes a mean number of goroutines.
func goroutines(n float64) string {
	if n = text.Significant(n, 2); n == 1 {
		return "1 goroutine"
	}
	return text.Digits(n, 2) + " goroutines"
}

// shortName drops a name's package and, for a field, its type.
func shortName(name string, path evidence.Path) string {
	tail := path.Tail()
	if len(tail) == 0 {
		return name
	}
	_, name, _ = strings.Cut(name, ".")
	return strings.TrimPrefix(name, tail[0].Owner+".")
}

// adviseOnDependency adds where to act when a finding's subject is not the user's to change.
func (w writer) adviseOnDependency(f *diagnose.Finding) {
	owner := f.Path.ImportPath()
	if owner == "" || w.IsOwn(owner) || f.Cause != diagnose.Lock && f.Cause != diagnose.TrueSharing {
		return
	}
	for _, p := range f.Parties {
		if p.Caller != nil {
			// The standard library's insides are nobody's to change here.
			if evidence.IsStandard(owner) && f.Cure != diagnose.BufferOutput && f.Cure != diagnose.OwnChannel && f.Cure != diagnose.WriteMapLess {
				f.Advice, f.Snippet = "", ""
			}
			f.Advice = strings.TrimSpace(f.Advice + fmt.Sprintf(" It belongs to %s, so the change that is yours to make is at the call in %s: call less often, keep several, or use another type.",
				owner, p.Caller.Function))
			return
		}
	}
}
