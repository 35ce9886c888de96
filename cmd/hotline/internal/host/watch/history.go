package watch

import (
	"maps"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
)

const (
	// An account has grown if it is surely larger than usual by this part of the
	// CPUs that the process has work for, which is also what a finding takes.
	growth = 0.1
	// memory is the weight of a window in what is usual: about a minute's worth count.
	memory = 1.0 / 8
	// A finding is new again once it has been gone for forgetAfter, or has lasted refreshAfter.
	forgetAfter, refreshAfter = 30 * time.Second, 10 * time.Minute
	// The rest after a close look doubles, from the least to the most, while they find nothing.
	leastRest, mostRest = 30 * time.Second, 10 * time.Minute
)

// A history decides from a process's windows when to look closer, and what to say of it.
type history struct {
	window *diagnose.Report // the latest
	usual  map[diagnose.Cause]float64
	known  map[key]sighting // the findings of windows
	grown  bool             // since the last close look began

	// What the last close look found, and the findings of the windows at the time.
	close  *diagnose.Report
	beside map[key]sighting
	rest   time.Duration
	due    time.Time
}

type key struct {
	cause   diagnose.Cause
	subject string
}

type sighting struct{ first, last time.Time }

// addWindow takes the diagnosis of a window, and reports whether it has a new finding.
func (h *history) addWindow(r *diagnose.Report, now time.Time) (news bool) {
	if h.window == nil {
		h.usual, h.known = map[diagnose.Cause]float64{}, map[key]sighting{}
	}
	h.window = brief(r)
	maps.DeleteFunc(h.known, func(_ key, s sighting) bool { return now.Sub(s.last) > forgetAfter || now.Sub(s.first) > refreshAfter })
	for _, f := range r.Findings {
		s, known := h.known[key{f.Cause, f.Subject}]
		if !known {
			s.first, news = now, true
		}
		h.known[key{f.Cause, f.Subject}] = sighting{s.first, now}
	}

	ledger, grown := ledgerOf(r), news
	wanted := max(1, ledger.CPUs-ledger.Of(diagnose.NoDemand))
	for account, usual := range h.usual {
		h.usual[account] = usual * (1 - memory)
	}
	for _, row := range ledger.Rows {
		// These three follow the load, and are no sign of trouble unless they hold a finding.
		if row.Account != diagnose.Work && row.Account != diagnose.NoDemand && row.Account != diagnose.IO {
			grown = grown || row.Low-h.usual[row.Account]/(1-memory) >= growth*wanted
			h.usual[row.Account] += row.CPUs * memory
		}
	}
	// A look that had to wait is still wanted while there is something to see.
	h.grown = grown || h.grown && len(r.Findings) > 0
	return news
}

func (h *history) wantsCloseLook(now time.Time) bool { return h.grown && !now.Before(h.due) }

func (h *history) beginCloseLook() {
	h.grown, h.close, h.beside = false, nil, maps.Clone(h.known)
	for _, row := range ledgerOf(h.window).Rows {
		h.usual[row.Account] = max(h.usual[row.Account], row.CPUs)
	}
}

// endCloseLook takes a close look's diagnosis, or nil if it failed.
func (h *history) endCloseLook(r *diagnose.Report, now time.Time) {
	if h.rest = min(max(2*h.rest, leastRest), mostRest); r != nil && len(r.Findings) > 0 {
		h.close, h.rest = brief(r), leastRest
	}
	h.due = now.Add(h.rest)
}

// findings returns the CPUs that each finding takes now. A close look has the better
// names and sees more, so its findings stand, at the size that their accounts have in
// the latest window, until that has halved or the window finds another subject.
func (h *history) findings() map[key]float64 {
	cpus, named := map[key]float64{}, map[diagnose.Cause]bool{}
	if h.close != nil {
		for _, f := range h.close.Findings {
			if was, is := ledgerOf(h.close).Of(f.Cause), ledgerOf(h.window).Of(f.Cause); is >= was/2 && was > 0 && !h.hasMoved(f.Cause) {
				cpus[key{f.Cause, f.Subject}] += f.CPUs * is / was
				named[f.Cause] = true
			}
		}
	}
	for _, f := range h.window.Findings {
		if !named[f.Cause] {
			cpus[key{f.Cause, f.Subject}] += f.CPUs
		}
	}
	return cpus
}

// hasMoved reports whether the latest window blames a cause first on something that
// no window did when the last close look began.
func (h *history) hasMoved(cause diagnose.Cause) bool {
	for _, f := range h.window.Findings {
		if f.Cause == cause {
			_, seen := h.beside[key{cause, f.Subject}]
			return !seen
		}
	}
	return false
}

// brief keeps the ledger and the findings' sizes, and lets the evidence go.
func brief(r *diagnose.Report) *diagnose.Report {
	b := &diagnose.Report{Runs: []diagnose.Run{{Ledger: ledgerOf(r)}}}
	for _, f := range r.Findings {
		b.Findings = append(b.Findings, diagnose.Finding{Cause: f.Cause, Subject: f.Subject, CPUs: f.CPUs})
	}
	return b
}

func ledgerOf(r *diagnose.Report) *diagnose.Ledger {
	if l := r.Runs[0].Ledger; l != nil {
		return l
	}
	return new(diagnose.Ledger)
}
