// Package view writes a comparison as text, Markdown, HTML and benchstat's input.
package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/compare"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

// An outline is a report in words, which every format lays out in its own way.
type outline struct {
	Verdict timing.Verdict
	Sides   string
	Items   []item
	Notes   []string
}

// An item is one comparison. A table's first row holds its headings.
type item struct {
	Title, Headline string
	Verdict         timing.Verdict
	Speeds          [][]string
	Ledger          []account
	Lines           []line
}

// An account is one row of both ledgers.
type account struct {
	Name  diagnose.Cause
	Sides [2]amount
}

type amount struct {
	CPUs, Subject string
	Share         float64 // of the ledger
}

type line struct{ Label, Text string }

func outlineOf(r *compare.Report) outline {
	base := r.Base
	if r.BaseCommit != "" && !strings.HasPrefix(r.BaseCommit, base) {
		base += fmt.Sprintf(" (%.10s)", r.BaseCommit)
	}
	o := outline{Verdict: r.Verdict, Sides: fmt.Sprintf("Before is %s, and after is %s.", base, r.Head), Notes: r.Notes}
	for _, c := range r.Comparisons {
		it := item{Title: cmp.Or(c.Benchmark, c.Program, c.Package), Verdict: c.Verdict, Headline: headline(c, r.Engine), Speeds: speeds(c), Ledger: ledger(c), Lines: lines(c)}
		if c.Benchmark != "" && slices.ContainsFunc(r.Comparisons, func(other *compare.Comparison) bool { return other.Package != c.Package }) {
			it.Title = c.Package + " " + it.Title
		}
		o.Items = append(o.Items, it)
	}
	return o
}

func headline(c *compare.Comparison, engine evidence.Engine) string {
	if c.Speedup == 0 {
		return "the change in speed is unknown"
	}
	s := text.Times(c.Speedup) + " on " + text.CPUs(c.CPUs)
	switch {
	case engine == evidence.EngineModel:
		return fmt.Sprintf("the model predicts %s on %d cores (%s)", text.Times(c.Speedup), c.CPUs, interval(&c.Outcome))
	case c.Low == 0:
		return s
	case c.Timing != nil:
		return fmt.Sprintf("%s (%.0f%% interval %s)", s, 100*(1-timing.Alpha), interval(&c.Outcome))
	}
	return fmt.Sprintf("%s (%s, allowing for drift)", s, interval(&c.Outcome))
}

func interval(o *compare.Outcome) string {
	if o.Low == 0 {
		return ""
	}
	return text.Times(o.Low) + " to " + text.Times(o.High)
}

func speeds(c *compare.Comparison) [][]string {
	type row = *compare.Outcome
	rows := slices.DeleteFunc([]row{c.OneCPU, &c.Outcome}, func(o row) bool { return o == nil || o.Speedup == 0 })
	if len(rows) == 0 {
		return nil
	}
	return text.Table(rows,
		text.Col("CPUs", func(o row) string { return fmt.Sprint(o.CPUs) }),
		text.Col("before", func(o row) string { return perOp(o.NsPerOpBefore) }),
		text.Col("after", func(o row) string { return perOp(o.NsPerOpAfter) }),
		text.Col("speed-up", func(o row) string { return text.Times(o.Speedup) }),
		text.Col("interval", interval),
		text.Col("rounds", func(o row) string { return text.UnlessZero(float64(o.Rounds), text.Number) }),
		text.Col("verdict", func(o row) string { return string(o.Verdict) }),
	)
}

func perOp(ns float64) string { return duration(ns) + "/op" }

func duration(ns float64) string {
	if ns < 1000 { // A time.Duration has no fractions of a nanosecond.
		return text.Digits(ns, 3) + "ns"
	}
	return text.Duration(ns, 3)
}

// ledger lines the sides' accounts up, the largest first, and sums the small ones.
func ledger(c *compare.Comparison) []account {
	const small = 0.02
	if c.Before == nil || c.Before.Ledger == nil || c.After.Ledger == nil {
		return nil
	}
	ledgers := [2]*diagnose.Ledger{c.Before.Ledger, c.After.Ledger}
	size := func(name diagnose.Cause) float64 {
		return max(ledgers[0].Of(name)/ledgers[0].CPUs, ledgers[1].Of(name)/ledgers[1].CPUs)
	}
	var accounts []account
	for _, r := range slices.Concat(ledgers[0].Rows, ledgers[1].Rows) {
		if size(r.Account) >= small && !slices.ContainsFunc(accounts, func(a account) bool { return a.Name == r.Account }) {
			accounts = append(accounts, account{Name: r.Account})
		}
	}
	slices.SortStableFunc(accounts, func(a, b account) int { return cmp.Compare(size(b.Name), size(a.Name)) })
	rest := len(accounts)
	accounts = append(accounts, account{Name: "the rest"})
	for side, l := range ledgers {
		for _, r := range l.Rows {
			at := &accounts[rest].Sides[side]
			if i := slices.IndexFunc(accounts, func(a account) bool { return a.Name == r.Account }); i >= 0 {
				if at = &accounts[i].Sides[side]; r.CPUs >= small*l.CPUs {
					at.Subject = r.Subject
				}
			}
			at.Share += r.CPUs / l.CPUs
		}
		for i := range accounts {
			at := &accounts[i].Sides[side]
			at.CPUs = fmt.Sprintf("%.2f", at.Share*l.CPUs)
		}
	}
	if a := accounts[rest]; a.Sides[0].CPUs == "0.00" && a.Sides[1].CPUs == "0.00" {
		return accounts[:rest]
	}
	return accounts
}

// Subject says where most of an account is, on each side if they differ.
func (a account) Subject() string {
	before, after := a.Sides[0].Subject, a.Sides[1].Subject
	if before != "" && after != "" && before != after && a.Name != diagnose.CPUWait && a.Name != diagnose.Throttling {
		return before + ", then " + after
	}
	return cmp.Or(before, after)
}

func lines(c *compare.Comparison) (all []line) {
	add := func(label, s string) {
		if s != "" {
			all = append(all, line{label, text.Sentence(s)})
		}
	}
	if c.Verdict == timing.Inconclusive {
		add("Inconclusive", c.Reason)
	} else {
		add("Caution", c.Reason)
	}
	if c.Before != nil {
		list := func(label string, d *compare.Diagnosis, keep func(diagnose.Finding) bool) {
			var names []string
			for _, f := range d.All() {
				if keep(f) {
					names = append(names, describe(f))
				}
			}
			add(label, text.List(names, 6))
		}
		list("Cured", c.Before, func(f diagnose.Finding) bool { return slices.Contains(c.Cured, f.Subject) && !c.After.Has(f) })
		list("New", c.After, func(f diagnose.Finding) bool { return slices.Contains(c.New, f.Subject) && !c.Before.Has(f) })
		list("Remaining", c.After, func(f diagnose.Finding) bool { return !slices.Contains(c.New, f.Subject) || c.Before.Has(f) })
		list("Perhaps cured", c.Before, func(f diagnose.Finding) bool {
			return f.Cause != diagnose.CPUWait && !slices.Contains(c.Cured, f.Subject) && !c.After.Has(f)
		})
		for i, d := range []*compare.Diagnosis{c.Before, c.After} {
			if d.Verdict == diagnose.Inconclusive {
				add("Diagnosis "+[]string{"before", "after"}[i], d.Reason)
			}
		}
	}
	var metrics []string
	for _, m := range c.Metrics {
		if name, isTime := strings.CutSuffix(m.Unit, "-ns"); isTime {
			metrics = append(metrics, fmt.Sprintf("%s from %s to %s", name, duration(m.Before), duration(m.After)))
		} else if m.Before != m.After {
			metrics = append(metrics, fmt.Sprintf("%s from %s to %s", m.Unit, text.Number(m.Before), text.Number(m.After)))
		}
	}
	add("Also", text.List(metrics, 8))
	for _, note := range c.Notes {
		add("Note", note)
	}
	return all
}

func describe(f diagnose.Finding) string {
	if f.CPUs == 0 {
		return fmt.Sprintf("%s (%s)", f.Subject, f.Cause)
	}
	return fmt.Sprintf("%s (%s, %s)", f.Subject, f.Cause, text.CPUs(f.CPUs))
}
