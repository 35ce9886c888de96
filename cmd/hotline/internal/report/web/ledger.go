package web

import (
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

// A ledgerView is a run's ledger.
type ledgerView struct {
	Title    string
	Modelled bool
	Rows     []ledgerRow
}

type ledgerRow struct {
	diagnose.Row
	Meaning, Mostly, Interval string
	Link, Color               string
	// These are parts of all the CPUs.
	Share, Busy, From, Span float64
}

var meanings = map[diagnose.Cause]string{
	diagnose.Work:         "the program's own work",
	diagnose.FalseSharing: "waiting for a cache line of which other cores use other bytes",
	diagnose.TrueSharing:  "waiting for data that other cores write",
	diagnose.Kernel:       "system calls and page faults",
	diagnose.StackGrowth:  "copying goroutines' stacks as they grow",
	diagnose.NUMA:         "reaching memory on another node",
	diagnose.Memory:       "code that is slower beside itself, with no conflict seen",
	diagnose.Lock:         "spinning, or idle while goroutines wait for a lock",
	diagnose.GC:           "allocating and collecting",
	diagnose.Scheduler:    "switching, waking and starting goroutines",
	diagnose.Pool:         "idle while goroutines wait for a bounded resource",
	diagnose.Serial:       "idle while one goroutine sets the pace",
	diagnose.Imbalance:    "idle because the shares of work are uneven",
	diagnose.IO:           "idle while work waits for something outside the process",
	diagnose.Throttling:   "withheld by a CPU quota",
	diagnose.CPUWait:      "taken by other processes",
	diagnose.NoDemand:     "idle, with nothing to do",
	diagnose.Unexplained:  "not understood",
}

// newLedger returns nil if the run has no ledger.
func newLedger(run *diagnose.Run, findings []*findingView) *ledgerView {
	l := run.Ledger
	if l == nil || l.CPUs <= 0 {
		return nil
	}
	v := &ledgerView{Title: "Where " + text.CPUs(l.CPUs) + " went", Modelled: run.Model != nil}
	for _, r := range l.Rows {
		row := ledgerRow{
			Row: r, Meaning: meanings[r.Account], Mostly: report.RowSubject(r), Interval: report.Interval(run, r),
			Share: r.CPUs / l.CPUs, Busy: (r.CPUs - r.Idle) / l.CPUs, From: r.Low / l.CPUs, Span: (min(r.High, l.CPUs) - r.Low) / l.CPUs,
		}
		if row.Color = "muted"; r.Account == diagnose.Work {
			row.Color = "series-2"
		} else if i := slices.IndexFunc(findings, func(f *findingView) bool { return f.Cause == r.Account }); i >= 0 {
			row.Link, row.Color = findings[i].ID, findings[i].Color
		}
		v.Rows = append(v.Rows, row)
	}
	return v
}
