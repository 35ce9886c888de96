package view

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/text"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/compare"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/internal/testutil/golden"
)

func example(benchmark string) *compare.Report {
	outcome := func(cpus int, verdict timing.Verdict, before, after float64) compare.Outcome {
		round := []timing.Sample{{Cost: before / 1e9, Iterations: 1000, Values: map[string]float64{"B/op": 48}}, {Cost: after / 1e9, Iterations: 1000}}
		return compare.Outcome{
			CPUs: cpus, Verdict: verdict, Speedup: before / after, Low: before/after - 0.125, High: before/after + 0.125, Rounds: 8,
			NsPerOpBefore: before, NsPerOpAfter: after, Metrics: []compare.Metric{{Unit: "B/op", Before: 48}},
			Timing: &timing.Result{Rounds: [][]timing.Sample{round}},
		}
	}
	side := func(cause diagnose.Cause, subject string, cpus float64) *compare.Diagnosis {
		return &compare.Diagnosis{
			Findings: []diagnose.Finding{{Cause: cause, Subject: subject, CPUs: cpus}},
			Run: diagnose.Run{Verdict: diagnose.Limited, Ledger: &diagnose.Ledger{CPUs: 8, Rows: []diagnose.Row{
				{Account: cause, CPUs: cpus, Subject: subject}, {Account: diagnose.Work, CPUs: 7.875 - cpus}, {Account: diagnose.Kernel, CPUs: 0.125},
			}}},
		}
	}
	return &compare.Report{
		Schema: 1, Engine: evidence.EngineSample, Verdict: timing.Faster, Base: "main", BaseCommit: strings.Repeat("5a69", 10), Head: "the working tree",
		Notes: []string{"BenchmarkPut exists only in the working tree, and cannot be compared."},
		Comparisons: []*compare.Comparison{{
			Package: "example.com/cache", Benchmark: benchmark,
			Outcome: outcome(8, timing.Faster, 90, 22.5), OneCPU: new(outcome(1, timing.Slower, 30, 40)),
			Cured: []string{"cache.Cache.mu"}, New: []string{"cache.(*Cache).grow"},
			Before: side(diagnose.Lock, "cache.Cache.mu", 6), After: side(diagnose.GC, "cache.(*Cache).grow", 1.5),
		}},
	}
}

var formats = map[string]func(io.Writer, *compare.Report) error{
	"report.txt":  func(w io.Writer, r *compare.Report) error { return Text(w, r, false) },
	"report.json": func(w io.Writer, r *compare.Report) error { return text.JSON(w, r) },
	"report.md":   Markdown,
}

func written(t *testing.T, format func(io.Writer, *compare.Report) error, r *compare.Report) string {
	var b strings.Builder
	if err := format(&b, r); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func TestFormats(t *testing.T) {
	for name, format := range formats {
		golden.Check(t, name, written(t, format, example("BenchmarkGet")))
	}
}

func TestNamesStayText(t *testing.T) {
	r := example("BenchmarkGet/<img>@team\x1b[2J")
	if page := written(t, HTML, r); strings.Contains(page, "<img>") || strings.Contains(page, "ZgotmplZ") || !strings.Contains(page, "--share: 0.750") {
		t.Errorf("the page is\n%s", page)
	}
	if md := written(t, Markdown, r); strings.Contains(md, "/<img>") || strings.Contains(md, "@team") {
		t.Errorf("the Markdown is\n%s", md)
	}
	if plain := written(t, formats["report.txt"], r); strings.Contains(plain, "\x1b") {
		t.Errorf("the text is %q", plain)
	}
}

func TestBenchstatReadsBothSides(t *testing.T) {
	var got []string
	for r := benchfmt.NewReader(strings.NewReader(written(t, Benchstat, example("BenchmarkGet"))), ""); r.Scan(); {
		result, ok := r.Result().(*benchfmt.Result)
		if !ok {
			t.Fatal(r.Result())
		}
		got = append(got, fmt.Sprint(result.GetConfig("side"), " ", result.Name, " ", result.Values[0].OrigValue, " ", len(result.Values)))
	}
	if want := "[before Get 30 2 before Get-8 90 2 after Get 40 1 after Get-8 22.5 1]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}
