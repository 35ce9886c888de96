package report

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/sarif"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/words"
)

// opportunityRule starts the rules of opportunities, which a service can then treat apart.
const opportunityRule = "opportunity-"

var ruleSummaries = map[diagnose.Cause]string{
	diagnose.FalseSharing: "Cores take a cache line from each other, though they use different bytes of it",
	diagnose.TrueSharing:  "Cores take turns with the same data",
	diagnose.Lock:         "Goroutines contend for a lock",
	diagnose.GC:           "Allocation keeps the program from scaling",
	diagnose.Scheduler:    "Scheduling keeps the program from scaling",
	diagnose.Throttling:   "A CPU quota throttles the program",
	diagnose.CPUWait:      "Threads wait for a CPU",
	diagnose.NUMA:         "Memory lies on another NUMA node",
	diagnose.Pool:         "Goroutines wait for a bounded resource while CPUs are idle",
	diagnose.Serial:       "One goroutine sets the pace while CPUs are idle",
	diagnose.Imbalance:    "Parallel work is shared out unevenly",
	diagnose.IO:           "Work waits for something outside the process while CPUs are idle",
	diagnose.Kernel:       "System calls or page faults keep the program from scaling",
	diagnose.StackGrowth:  "Goroutines' stacks are copied as they grow",
	diagnose.Memory:       "The same code is slower beside itself, with no conflict over a cache line",
}

// SARIF writes a report's findings, opportunities and predictions for a code-scanning
// service. Files are named relative to root.
func SARIF(w io.Writer, r *diagnose.Report, root string) error {
	var rules []sarif.Rule
	var results []sarif.Result
	add := func(f *diagnose.Finding, rule, level, lead string) {
		if !slices.ContainsFunc(rules, func(r sarif.Rule) bool { return r.ID == rule }) {
			summary := cmp.Or(ruleSummaries[f.Cause], words.Cause(f.Cause))
			if strings.HasPrefix(rule, opportunityRule) {
				summary = "Time could be saved, though it does not limit scaling (" + words.Cause(f.Cause) + ")"
			}
			rules = append(rules, sarif.Rule{ID: rule, Summary: summary, Help: summary + ". Each result says what to change."})
		}
		run := r.Recording.Runs[f.Run]
		where := cmp.Or(run.Benchmark, run.Program, run.Package)
		result := sarif.Result{
			Rule: rule, Level: level,
			Message:     fmt.Sprintf("%s%s on %s in %s: %s. %s %s", lead, words.Cause(f.Cause), f.Subject, where, costOf(f), f.Summary, f.Advice),
			Fingerprint: strings.Join([]string{rule, run.Package, where, f.Subject}, " "),
		}
		result.At, result.Related = locate(run, f)
		results = append(results, result)
	}
	for i := range r.Findings {
		switch f := &r.Findings[i]; {
		case f.Baseline == nil:
			add(f, string(f.Cause), "warning", "")
		case f.Baseline.Fails():
			add(f, string(f.Cause), "error", "Against the baseline, "+string(f.Baseline.Status)+": ")
		default:
			add(f, string(f.Cause), "note", "")
		}
	}
	for i := range r.Opportunities {
		if f := &r.Opportunities[i]; f.Baseline != nil && f.Baseline.Fails() {
			add(f, string(f.Cause), "error", "Against the baseline, "+string(f.Baseline.Status)+": ")
		}
	}
	for i := range r.Predictions {
		p := &r.Predictions[i]
		add(&p.Finding, "predicted-"+string(p.Cause), "note", "Predicted "+p.When+": ")
	}
	for i := range r.Opportunities {
		if f := &r.Opportunities[i]; f.Baseline == nil || !f.Baseline.Fails() {
			add(f, opportunityRule+string(f.Cause), "note", "Opportunity: ")
		}
	}
	return sarif.Write(w, root, rules, results)
}

// locate returns the places of a finding's parties. The first is in the user's
// own code if any is, since a service can show no other.
func locate(run *evidence.Run, f *diagnose.Finding) (at sarif.Location, related []sarif.Location) {
	var own, others []sarif.Location
	for _, p := range f.Parties {
		if p.Position == "" {
			continue
		}
		to := &own
		site, ok := run.OwnSite(p.Stack)
		if !ok {
			site, _ = run.Site(p.Stack)
			to = &others
		}
		// Under -trimpath, a file's name starts with its module's.
		file := filepath.FromSlash(strings.TrimPrefix(site.File, cmp.Or(run.Module, "\x00")+"/"))
		if l := (sarif.Location{File: file, Line: site.Line, Message: strings.TrimSpace(p.Access + " " + p.Name)}); !slices.Contains(*to, l) {
			*to = append(*to, l)
		}
	}
	all := slices.Concat(own, others)
	if len(all) == 0 {
		return sarif.Location{}, nil
	}
	return all[0], all[1:]
}
