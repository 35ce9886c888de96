package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A Recurrence sums up one finding over the runs of merged recordings.
type Recurrence struct {
	Program string `json:"program"` // or the benchmark or package
	Cause   Cause  `json:"cause"`
	Subject string `json:"subject"`
	// Runs index those of Report.Runs that have it, the one that shows it best first.
	Runs      []int `json:"runs"`
	Processes int   `json:"processes"`
	Hosts     int   `json:"hosts"`
	// CPUs adds up the processes, each with the most that it lost in any run.
	CPUs  float64   `json:"cpus"`
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
}

// IsMerged reports whether the report is of several recordings.
func (r *Report) IsMerged() bool {
	return len(r.Runs) > 1 && r.Runs[0].Instance != nil && r.Runs[0].Instance.File != ""
}

// recurrences groups a merged report's findings, those that take the most CPUs first.
func recurrences(r *Report) (all []Recurrence) {
	if !r.IsMerged() {
		return nil
	}
	type key struct {
		program, subject string
		cause            Cause
	}
	groups := map[key][]*Finding{}
	for i := range r.Findings {
		f := &r.Findings[i]
		run := &r.Runs[f.Run]
		k := key{cmp.Or(run.Benchmark, run.Program, run.Package), f.Subject, f.Cause}
		if f.Cause == CPUWait || f.Cause == Throttling {
			k.subject = "" // it names the process or its cgroup, which each instance has its own of
		}
		groups[k] = append(groups[k], f)
	}
	for k, findings := range groups {
		all = append(all, recurrence(r, k.program, findings))
	}
	slices.SortFunc(all, func(a, b Recurrence) int {
		return cmp.Or(cmp.Compare(b.CPUs, a.CPUs), cmp.Compare(a.Runs[0], b.Runs[0]), cmp.Compare(a.Cause, b.Cause), cmp.Compare(a.Subject, b.Subject))
	})
	return all
}

func recurrence(r *Report, program string, findings []*Finding) Recurrence {
	// A run that was seen in full has more to tell than one that was not.
	partial := func(f *Finding) int {
		if r.Recording.Runs[f.Run].Partial {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(findings, func(a, b *Finding) int { return cmp.Compare(b.CPUs, a.CPUs) })
	best := slices.MinFunc(findings, func(a, b *Finding) int { return cmp.Compare(partial(a), partial(b)) })
	c := Recurrence{Program: program, Cause: best.Cause, Subject: best.Subject, Runs: []int{best.Run}}
	processes, hosts, runs := map[evidence.Instance]bool{}, map[string]bool{}, map[int]bool{best.Run: true}
	for _, f := range findings {
		in := *cmp.Or(r.Runs[f.Run].Instance, &evidence.Instance{})
		if !runs[f.Run] {
			runs[f.Run], c.Runs = true, append(c.Runs, f.Run)
		}
		if c.First.IsZero() || in.End.Before(c.First) {
			c.First = in.End
		}
		if in.End.After(c.Last) {
			c.Last = in.End
		}
		if in.PID != 0 {
			in = evidence.Instance{Host: in.Host, PID: in.PID}
		}
		if hosts[in.Host] = true; !processes[in] {
			processes[in], c.CPUs = true, c.CPUs+f.CPUs
		}
	}
	c.Processes, c.Hosts, c.CPUs = len(processes), len(hosts), round(c.CPUs, 3)
	return c
}
