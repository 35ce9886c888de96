package diagnose_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

// scenario returns a recording of one scenario of the program in dev/testprog,
// built with -trimpath and saved by "hotline run -save". These recordings are older
// than the ledger, and stand for those that users have kept.
func scenario(t testing.TB, name string) *evidence.Recording {
	t.Helper()
	f, err := os.Open(filepath.Join("testdata", "scenarios", name+".hotline"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	rec, err := evidence.Decode(f)
	if err != nil {
		t.Fatal(err)
	}
	return rec
}

func TestScenarios(t *testing.T) {
	for _, c := range []struct{ name, want, advice string }{
		{"fields", "false-sharing fields main.Stats.", "a line of its own"},
		{"reader", "false-sharing fields main.Config.hits", "a line of its own"},
		{"stores", "false-sharing fields main.Cursor.", "a line of its own"},
		{"nested", "false-sharing fields main.Server.", "a line of its own"},
		{"elements", "false-sharing elements main.Table.shards[i]", "Pad each element"},
		{"local", "false-sharing elements main.local.counts[i]", "Pad each element"},
		{"objects", "false-sharing objects main.base.total", "Pad main.Cell to"},
		{"globals", "false-sharing globals main.", "in a struct"},
		{"nil-check", "false-sharing nil-check main.Lanes.lane[i].n", "at the start of the main.Lanes"},
		{"fields-ptrace", "false-sharing fields main.Stats.", "a line of its own"},
		{"counter", "true-sharing  main.Meter.marks", "percpu.Counter"},
		{"counter-ptrace", "true-sharing  main.Meter.marks", "percpu.Counter"},
		{"stripes", "true-sharing  main.Histogram.buckets[i]", "percpu.Counter"},
		{"stripes-ptrace", "true-sharing  main.Histogram.buckets[i]", "percpu.Counter"},
		{"spread", "true-sharing  main.Histogram.buckets[i]", "percpu.Counter"},
		{"mutex", "lock  main.Store.mu", "out from under it"},
		{"long-hold", "lock  main.Journal.mu", "out from under it"},
		{"read-lock", "lock  main.Routes.RWMutex", "percpu.RWMutex"},
	} {
		r := diagnosed(t, scenario(t, c.name))
		// The machine was busy when some were recorded.
		r.Findings = slices.DeleteFunc(r.Findings, func(f diagnose.Finding) bool { return f.Cause == diagnose.CPUWait })
		if len(r.Findings) != 1 {
			t.Errorf("%s: want one finding: %s", c.name, outline(r))
			continue
		}
		f := r.Findings[0]
		if got := fmt.Sprint(f.Cause, " ", f.Kind, " ", f.Subject); !strings.HasPrefix(got, c.want) || !strings.Contains(f.Advice, c.advice) {
			t.Errorf("%s: %s, advice %q; want %s, advice with %q", c.name, got, f.Advice, c.want, c.advice)
		}
		if f.Cause != diagnose.FalseSharing && strings.Contains(strings.ToLower(f.Advice), "pad") {
			t.Errorf("%s: padding is advised for %s", c.name, f.Cause)
		}
		for _, p := range f.Parties {
			if !strings.HasPrefix(p.Function, "main.") || !strings.HasPrefix(p.Position, "contend/") {
				t.Errorf("%s: party %s at %s is not in the user's terms", c.name, p.Function, p.Position)
			}
		}
	}
}

func TestControlsAreHealthy(t *testing.T) {
	for _, name := range []string{"padded", "rare-reader", "migration", "hand-off", "pool"} {
		if r := diagnosed(t, scenario(t, name)); r.Verdict != diagnose.Healthy || !slices.Contains(r.Runs[0].RuledOut, diagnose.FalseSharing) {
			t.Errorf("%s: %s", name, outline(r))
		}
	}
}

func TestLockSaysWhatRunsUnderIt(t *testing.T) {
	got := saying(diagnosed(t, scenario(t, "mutex")))
	for _, want := range []string{"woken and wait to run", "on the CPU", "main.think", "at most 1."} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from %q", want, got)
		}
	}
}

// timedAt adds a timing, and a run on one CPU that spent its time alike.
func timedAt(speedup float64, spoiled string) func(*evidence.Run) {
	return func(run *evidence.Run) {
		points := []evidence.ScalingPoint{{CPUs: 1, NsPerOp: 100}, {CPUs: 2, NsPerOp: 100 / speedup}}
		run.Scaling = &evidence.Scaling{Points: points, Speedup: speedup, Low: speedup, High: speedup, Spoiled: spoiled}
		run.Baseline = new(run.Profile)
		run.Baseline.Wall = run.Profile.CPU
	}
}

func TestHealthyMustBeEarned(t *testing.T) {
	for want, change := range map[string]func(*evidence.Run){
		"only one CPU":      func(run *evidence.Run) { run.CPUs = 1 },
		"too short":         func(run *evidence.Run) { run.Profile.Samples, run.Profile.Wall = nil, 1e7 },
		"running at once":   func(run *evidence.Run) { run.Profile.Parallel = 0 },
		"exit status 2":     func(run *evidence.Run) { run.Failure = "it failed (exit status 2)" },
		"built with -race":  func(run *evidence.Run) { run.Distorted = "it was built with -race" },
		"not all could":     func(run *evidence.Run) { run.Partial = true },
		"cannot be trusted": timedAt(2, "other work"),
		"other processes took": func(run *evidence.Run) {
			wall := run.Profile.Wall
			run.Mode, run.Profile.Wall = evidence.ModeTest, 2*wall
			run.RunQueue = &evidence.RunQueue{Wall: 2 * wall, CPUs: 2, Run: 2 * wall, Wait: 2 * wall, Others: 2 * wall}
		},
	} {
		rec := scenario(t, "padded")
		change(rec.Runs[0])
		if r := diagnosed(t, rec); r.Verdict != diagnose.Inconclusive || !strings.Contains(r.Reason, want) || len(r.Runs[0].RuledOut) > 0 {
			t.Errorf("want inconclusive with %q: %s; ruled out %v", want, outline(r), r.Runs[0].RuledOut)
		}
	}
}

func TestAPoorTimingIsNeverHealthy(t *testing.T) {
	for name, change := range map[string]func(*evidence.Run){
		"with a run on one CPU": func(*evidence.Run) {},
		"without watchpoints":   func(run *evidence.Run) { run.Unwatched = true },
	} {
		rec := scenario(t, "padded")
		timedAt(1.1, "")(rec.Runs[0])
		change(rec.Runs[0])
		if r := diagnosed(t, rec); r.Verdict == diagnose.Healthy {
			t.Errorf("%s: %s", name, outline(r))
		}
	}
}

func TestCPUsThatAProgramDoesNotWantHideNothing(t *testing.T) {
	rec := scenario(t, "fields")
	want := diagnosed(t, rec).Findings[0]
	rec.Runs[0].CPUs = 64
	if r := diagnosed(t, rec); len(r.Findings) == 0 || r.Findings[0].Subject != want.Subject || r.Findings[0].Gain != want.Gain {
		t.Errorf("want %s with a gain of %v: %s", want.Subject, want.Gain, outline(r))
	}
}

func TestSlowIsNotAFailureToScale(t *testing.T) {
	rec := scenario(t, "counter")
	timedAt(1.95, "")(rec.Runs[0])
	if r := diagnosed(t, rec); r.Verdict != diagnose.Healthy {
		t.Error(outline(r))
	}
}

func TestDiagnosisIsRepeatable(t *testing.T) {
	for _, name := range []string{"mutex", "objects", "spread"} {
		rec := scenario(t, name)
		once, _ := json.Marshal(report.Of(rec))
		for range 5 {
			if again, _ := json.Marshal(report.Of(rec)); string(again) != string(once) {
				t.Fatalf("%s: one recording gave two reports:\n%s\n%s", name, once, again)
			}
		}
	}
}
