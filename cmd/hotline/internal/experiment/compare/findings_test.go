package compare

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/timing"
)

// diagnosed returns a side with some accounts, on 2 CPUs.
func diagnosed(accounts map[diagnose.Cause]float64, findings ...diagnose.Finding) *Diagnosis {
	d := &Diagnosis{Findings: findings, Run: diagnose.Run{
		Ledger: &diagnose.Ledger{CPUs: 2}, Checked: []diagnose.Cause{diagnose.Lock, diagnose.TrueSharing, diagnose.FalseSharing},
	}}
	for account, cpus := range accounts {
		d.Ledger.Rows = append(d.Ledger.Rows, diagnose.Row{Account: account, CPUs: cpus})
	}
	return d
}

func TestCuredAndNew(t *testing.T) {
	type accounts = map[diagnose.Cause]float64
	const lock, sharing = diagnose.Lock, diagnose.TrueSharing
	finding := func(cause diagnose.Cause, subject string, cpus float64, parties ...diagnose.Party) diagnose.Finding {
		return diagnose.Finding{Cause: cause, Subject: subject, CPUs: cpus, Parties: parties}
	}
	crowded := diagnosed(nil)
	crowded.Verdict, crowded.Doubt = diagnose.Inconclusive, diagnose.Crowded
	for name, c := range map[string]struct {
		after   *Diagnosis
		verdict timing.Verdict
		want    string
	}{
		"gone":                       {diagnosed(nil), timing.Faster, "[a.mu] []"},
		"smaller":                    {diagnosed(accounts{lock: 0.2}, finding(lock, "a.mu", 0.2)), timing.Faster, "[] []"},
		"just too small to be named": {diagnosed(accounts{lock: 0.19}), timing.Same, "[] []"},
		"another lock uncovered":     {diagnosed(accounts{lock: 1}, finding(lock, "b.mu", 1)), timing.Faster, "[a.mu] [b.mu]"},
		"named by another party":     {diagnosed(accounts{lock: 0.3}, finding(lock, "b.mu", 0.3, diagnose.Party{Name: "a.mu"})), timing.Same, "[] []"},
		"now a read lock's counter":  {diagnosed(accounts{sharing: 0.3}, finding(sharing, "a.mu", 0.3)), timing.Faster, "[] []"},
		"overlooked":                 {diagnosed(accounts{diagnose.Unexplained: 0.3}), timing.Same, "[] []"},
		"not seen":                   {crowded, timing.Faster, "[] []"},
	} {
		got := Comparison{Outcome: Outcome{Verdict: c.verdict}}
		if got.setDiagnoses(diagnosed(accounts{lock: 0.3}, finding(lock, "a.mu", 0.3)), c.after); fmt.Sprint(got.Cured, got.New) != c.want {
			t.Errorf("%s: cured %v and new %v, want %s", name, got.Cured, got.New, c.want)
		}
	}
}

func recorded(benchmark string, one, all float64) *evidence.Recording {
	return &evidence.Recording{Engine: evidence.EngineSample, Runs: []*evidence.Run{{
		Mode: evidence.ModeTest, Benchmark: benchmark, CPUs: 2, Scaling: &evidence.Scaling{
			Points:  []evidence.ScalingPoint{{CPUs: 1, NsPerOp: one}, {CPUs: 2, NsPerOp: all}},
			Speedup: one / all, Low: one / all / 1.02, High: one / all * 1.02,
		},
	}}}
}

func TestRecordings(t *testing.T) {
	for want, edit := range map[string]func(*evidence.Recording){
		"faster  [The change wins on 2 CPUs (2.00x) and loses on one (0.50x)": func(*evidence.Recording) {},
		"slower":                           func(r *evidence.Recording) { *r = *recorded("BenchmarkGet", 100, 400) },
		"inconclusive a machine can drift": func(r *evidence.Recording) { *r = *recorded("BenchmarkGet", 100, 180) },
		"inconclusive they were recorded":  func(r *evidence.Recording) { r.Machine.CPU = "another" },
		"inconclusive one had 2 CPUs":      func(r *evidence.Recording) { r.Runs[0].CPUs = 8 },
		"inconclusive a timing was":        func(r *evidence.Recording) { r.Runs[0].Scaling.Spoiled = "noise" },
		"inconclusive a recording holds":   func(r *evidence.Recording) { r.Runs[0].Scaling.Points[1].NsPerOp = 0 },
		"inconclusive only a benchmark's":  func(r *evidence.Recording) { r.Runs[0].Scaling = nil },
		"inconclusive a run was cut short": func(r *evidence.Recording) { r.Runs[0].Failure = "interrupted" },
		"BenchmarkPut exists only in b":    func(r *evidence.Recording) { r.Runs[0].Benchmark = "BenchmarkPut" },
		"with the same -engine":            func(r *evidence.Recording) { r.Engine = evidence.EngineModel },
	} {
		after := recorded("BenchmarkGet", 200, 100)
		edit(after)
		r, err := Recordings([2]string{"a", "b"}, [2]*evidence.Recording{recorded("BenchmarkGet", 100, 200), after})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %s %s", r.Verdict, r.Comparisons[0].Reason, r.Comparisons[0].Notes)
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
