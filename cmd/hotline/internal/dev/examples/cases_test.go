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
	Expect  []string         // the first finding's subject ends in one of these
	Verdict diagnose.Verdict // allowed in place of healthy
	Note    string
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

// A gain is only the cure's if both programs do the same work.
func TestTwinsShareTheirBenchmark(t *testing.T) {
	for name, c := range readCases(t) {
		if len(c.Causes) > 0 && !bytes.Equal(mustRead(t, root, "examples", "cases", name, "work_test.go"), mustRead(t, root, "examples", "cases", name+"-fixed", "work_test.go")) {
			t.Errorf("%s and its twin have different benchmarks", name)
		}
	}
}

// fault returns what is wrong with a report, or "".
func (c truth) fault(r *diagnose.Report) string {
	if len(r.Findings) == 0 {
		if len(c.Causes) == 0 && (r.Verdict == diagnose.Healthy || r.Verdict == c.Verdict) {
			return ""
		}
		return fmt.Sprintf("%s: %s", r.Verdict, r.Reason)
	}
	first := r.Findings[0]
	named := slices.ContainsFunc(c.Expect, func(name string) bool { return strings.HasSuffix(first.Subject, "."+name) })
	if !slices.Contains(c.Causes, first.Cause) || first.Kind != c.Kind || !named {
		return fmt.Sprintf("found %s %s on %s", first.Cause, first.Kind, first.Subject)
	}
	for _, cause := range c.Causes {
		if c.All && !slices.ContainsFunc(r.Findings, func(f diagnose.Finding) bool { return f.Cause == cause }) {
			return fmt.Sprintf("missed %s", cause)
		}
	}
	return ""
}

// The recordings are real measurements, so this tests diagnosis on real stacks
// without timing anything.
func TestReplay(t *testing.T) {
	for name, c := range readCases(t) {
		rec, err := evidence.Decode(bytes.NewReader(mustRead(t, "testdata", name+".hotline")))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if fault := c.fault(report.Of(rec)); fault != "" {
			t.Errorf("%s: %s", name, fault)
		}

		// For a test or a service there is no timing, no run on one CPU and no trace.
		r := rec.Runs[0]
		r.Scaling, r.Baseline, r.Trace, r.Contention, r.Allocations = nil, nil, nil, nil, nil
		if fault := c.fault(report.Of(rec)); fault != "" {
			t.Errorf("%s, from its samples alone: %s", name, fault)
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
	var gains []float64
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
		if fault := c.fault(&report); fault != "" {
			b.Log(fault)
			continue
		}
		right++
		if len(c.Causes) == 1 {
			gains = append(gains, report.Findings[0].Gain)
		}
	}
	b.ReportMetric(100*right/float64(b.N), "%right")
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
	result, err := timing.Run(b.Context(), variants, timing.Options{Budget: 3 * time.Second, MinRounds: 5})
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
