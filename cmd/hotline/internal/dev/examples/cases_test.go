// Package examples judges hotline on the programs in the cases directory.
package examples

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/base/stats"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

var (
	hotline = flag.String("hotline", "", "the hotline binary to judge; by default one is built")
	record  = flag.String("record", "", "a directory in which BenchmarkDiagnosis saves its recordings")
)

// A truth is the content of a case.json.
type truth struct {
	Causes  []diagnose.Cause // one of which must come first; none for a program without a cause
	All     bool             // each of Causes must be found
	Kind    diagnose.Kind
	Expect  []string         // the first finding's subject, or one of its parties, ends in one of these
	Verdict diagnose.Verdict // allowed in place of healthy
	// Slowness lets the first opportunity count, and OrHealthy a healthy verdict.
	Slowness    bool
	OrHealthy   bool     `json:"or_healthy"`
	Says, Never []string // patterns that the finding must and must not have
	Note        string
}

func readCases(t testing.TB) map[string]truth {
	files, _ := filepath.Glob(root + "/examples/cases/*/case.json")
	if len(files) == 0 {
		t.Fatal("no cases")
	}
	cases := map[string]truth{}
	for _, file := range files {
		var c truth
		d := json.NewDecoder(bytes.NewReader(mustRead(t, file)))
		d.DisallowUnknownFields()
		if err := d.Decode(&c); err != nil {
			t.Fatalf("%s: %v", file, err)
		}
		cases[filepath.Base(filepath.Dir(file))] = c
	}
	return cases
}

func mustRead(t testing.TB, path ...string) []byte {
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func hasTwin(name string) bool {
	_, err := os.Stat(root + "/examples/cases/" + name + "-fixed")
	return err == nil
}

// A gain is only the cure's if both programs do the same work.
func TestTwinsShareTheirBenchmark(t *testing.T) {
	for name := range readCases(t) {
		if hasTwin(name) && !bytes.Equal(mustRead(t, root, "examples", "cases", name, "work_test.go"), mustRead(t, root, "examples", "cases", name+"-fixed", "work_test.go")) {
			t.Errorf("%s and its twin have different benchmarks", name)
		}
	}
}

// answer returns the finding that a report gives for the program's cause, or what
// is wrong with the report.
func (c truth) answer(r *diagnose.Report) (_ *diagnose.Finding, fault string) {
	var total float64
	for _, row := range r.Runs[0].Ledger.Rows {
		total += row.CPUs
	}
	if math.Abs(total-r.Runs[0].Ledger.CPUs) > 0.02 {
		return nil, fmt.Sprintf("the ledger adds up to %.2f", total)
	}
	fault = fmt.Sprintf("%s: %s", r.Verdict, r.Reason)
	if len(r.Findings) > 0 {
		if fault = c.fault(&r.Findings[0]); fault == "" {
			for _, cause := range c.Causes {
				if c.All && !slices.ContainsFunc(slices.Concat(r.Findings, r.Opportunities), func(f diagnose.Finding) bool { return f.Cause == cause }) {
					return nil, fmt.Sprintf("missed %s", cause)
				}
			}
			return &r.Findings[0], ""
		}
	} else if len(c.Causes) == 0 && r.Verdict == c.Verdict || (len(c.Causes) == 0 || c.OrHealthy) && r.Verdict == diagnose.Healthy {
		return nil, ""
	}
	if c.Slowness && len(r.Opportunities) > 0 && c.fault(&r.Opportunities[0]) == "" {
		return &r.Opportunities[0], ""
	}
	return nil, fault
}

// fault returns what is wrong with a finding, or "".
func (c truth) fault(f *diagnose.Finding) string {
	names := []string{f.Subject}
	for _, p := range f.Parties {
		names = append(names, p.Name, p.Function)
	}
	named := slices.ContainsFunc(c.Expect, func(want string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.HasSuffix(name, "."+want) })
	})
	if !slices.Contains(c.Causes, f.Cause) || f.Kind != c.Kind || !named {
		return fmt.Sprintf("found %s %s on %s", f.Cause, f.Kind, f.Subject)
	}
	text, _ := json.Marshal(f)
	for _, pattern := range slices.Concat(c.Says, c.Never) {
		if regexp.MustCompile(pattern).Match(text) != slices.Contains(c.Says, pattern) {
			return fmt.Sprintf("the finding is wrong about %q", pattern)
		}
	}
	return ""
}

func recorded(t *testing.T, path ...string) *evidence.Recording {
	rec, err := evidence.Decode(bytes.NewReader(mustRead(t, path...)))
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return rec
}

// The recordings are real measurements, so this tests diagnosis on real stacks
// without timing anything.
func TestReplay(t *testing.T) {
	for name, c := range readCases(t) {
		rec := recorded(t, "testdata", name+".hotline")
		if _, fault := c.answer(report.Of(rec)); fault != "" {
			t.Errorf("%s: %s", name, fault)
		}

		// For a service there is no timing and no run on one CPU. Only those show
		// memory, and only they tell the runtime's costs from its limits.
		r := rec.Runs[0]
		r.Mode, r.Benchmark, r.Scaling, r.Baseline = evidence.ModeRun, "", nil, nil
		c.OrHealthy = c.OrHealthy || slices.Contains(c.Causes, diagnose.Memory)
		c.Slowness = true
		if _, fault := c.answer(report.Of(rec)); fault != "" {
			t.Errorf("%s, as a service: %s", name, fault)
		}
	}
}

// These were recorded before there was a ledger. They have an execution trace in
// place of the looks at the goroutines.
func TestReplayOfOlderRecordings(t *testing.T) {
	cases := readCases(t)
	files, _ := filepath.Glob("testdata/traced/*.hotline")
	if len(files) == 0 {
		t.Fatal("no recordings")
	}
	for _, file := range files {
		rec := recorded(t, file)
		r, c := report.Of(rec), cases[strings.TrimSuffix(filepath.Base(file), ".hotline")]
		// Some were made beside a busy process. Those may miss a
		// cause and say so, but must not name a wrong one.
		if q := rec.Runs[0].RunQueue; q.Others+q.Steal > q.Wall/4 {
			if c.All = false; r.Verdict == diagnose.Inconclusive {
				continue
			}
		}
		if _, fault := c.answer(r); fault != "" {
			t.Errorf("%s: %s", file, fault)
		}
	}
}

// BenchmarkDiagnosis diagnoses each program once an iteration. It reports how
// often the answer was right and, for a program with one cause, the estimated
// gain beside the gain that its fixed twin measures.
func BenchmarkDiagnosis(b *testing.B) {
	if *hotline == "" {
		*hotline = filepath.Join(b.TempDir(), "hotline")
		run(b, root, "go", "build", "-o", *hotline, "./cmd/hotline")
	}
	cases := readCases(b)
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		b.Run(name, func(b *testing.B) { judge(b, name, cases[name]) })
	}
}

func judge(b *testing.B, name string, c truth) {
	var right float64
	var gains, unexplained []float64
	args := []string{"test", "-json", "-bench", "Work"}
	if *record != "" {
		file, err := filepath.Abs(filepath.Join(*record, name+".hotline"))
		if err != nil {
			b.Fatal(err)
		}
		args = append(args, "-trimpath", "-save", file)
	}
	for b.Loop() {
		var report diagnose.Report
		if err := json.Unmarshal(run(b, root+"/examples/cases/"+name, *hotline, args...), &report); err != nil {
			b.Fatal(err)
		}
		unexplained = append(unexplained, 100*report.Runs[0].Ledger.Of(diagnose.Unexplained)/report.Runs[0].Ledger.CPUs)
		f, fault := c.answer(&report)
		if fault != "" {
			b.Log(fault)
			continue
		}
		right++
		if f != nil && !c.All && hasTwin(name) {
			gains = append(gains, f.Gain)
		}
	}
	b.ReportMetric(100*right/float64(b.N), "%right")
	b.ReportMetric(stats.Median(unexplained), "%unexplained")
	if len(gains) > 0 {
		estimated, measured := stats.Median(gains), measureGain(b, name)
		b.ReportMetric(estimated, "estimated-gain")
		b.ReportMetric(measured, "measured-gain")
		b.ReportMetric(100*math.Abs(estimated/measured-1), "%gain-error")
	}
}

func measureGain(b *testing.B, name string) float64 {
	var variants []timing.Variant
	for _, dir := range []string{root + "/examples/cases/" + name, root + "/examples/cases/" + name + "-fixed"} {
		path := filepath.Join(b.TempDir(), "work.test")
		run(b, dir, "go", "test", "-c", "-o", path)
		variants = append(variants, timing.Variant{Name: dir, Path: path, Dir: dir, Benchmark: "BenchmarkWork"})
	}
	result, err := timing.Run(b.Context(), variants, timing.Options{Budget: time.Second, MinRounds: 3})
	if err != nil {
		b.Fatal(err)
	}
	return result.Speedup(0, 1, 0.05).Value
}

func run(b *testing.B, dir, name string, args ...string) []byte {
	cmd := exec.CommandContext(b.Context(), name, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		b.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return out
}

// root is the top of the repository.
const root = "../../../../.."
