package diagnose

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// scenario returns a recording of one scenario of the program in
// internal/testprog, built with -trimpath and saved by "hotline run -save".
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
		{"mutex", "lock  main.Store.mu", "shardmap"},
		{"long-hold", "lock  main.Journal.mu", "Do less while it is held"},
		{"read-lock", "lock  main.Routes.RWMutex", "percpu.RWMutex"},
	} {
		r := Diagnose(scenario(t, c.name))
		// The machine was busy when some were recorded, and that may come second.
		if r.Verdict != Limited || slices.ContainsFunc(r.Findings[1:], func(f Finding) bool { return f.Cause != CPUWait }) {
			t.Errorf("%s: verdict %s, %d findings; want one", c.name, r.Verdict, len(r.Findings))
			continue
		}
		f := r.Findings[0]
		if got := fmt.Sprint(f.Cause, " ", f.Kind, " ", f.Subject); !strings.HasPrefix(got, c.want) || !strings.Contains(f.Advice, c.advice) {
			t.Errorf("%s: %s, advice %q; want %s, advice with %q", c.name, got, f.Advice, c.want, c.advice)
		}
		if f.Cause != FalseSharing && strings.Contains(strings.ToLower(f.Advice), "pad") {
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
		if r := Diagnose(scenario(t, name)); r.Verdict != Healthy || !slices.Contains(r.Runs[0].RuledOut, FalseSharing) {
			t.Errorf("%s: verdict %s (%s), findings %+v", name, r.Verdict, r.Reason, r.Findings)
		}
	}
}

func TestLockSaysWhatRunsUnderIt(t *testing.T) {
	details := strings.Join(Diagnose(scenario(t, "mutex")).Findings[0].Details, " ")
	for _, want := range []string{"wait to be scheduled after Unlock", "Code runs under it", "main.think", "at most 1."} {
		if !strings.Contains(details, want) {
			t.Errorf("details lack %q: %s", want, details)
		}
	}
}

func timedAt(speedup float64, spoiled string) func(*evidence.Run) {
	return func(run *evidence.Run) {
		points := []evidence.ScalingPoint{{CPUs: 1, NsPerOp: 100}, {CPUs: 2, NsPerOp: 100 / speedup}}
		run.Scaling = &evidence.Scaling{Points: points, Speedup: speedup, Spoiled: spoiled}
	}
}

func TestHealthyMustBeEarned(t *testing.T) {
	for want, change := range map[string]func(*evidence.Run){
		"only one CPU":      func(run *evidence.Run) { run.CPUs = 1 },
		"too short":         func(run *evidence.Run) { run.Profile.Samples, run.Profile.Wall = nil, 1e7 },
		"running at once":   func(run *evidence.Run) { run.Profile.Parallel = 0 },
		"exit status 2":     func(run *evidence.Run) { run.Failure = "it failed (exit status 2)" },
		"memory bandwidth":  timedAt(1.1, ""),
		"cannot be trusted": timedAt(2, "other work"),
		"other processes took 50%": func(run *evidence.Run) {
			p := run.Profile
			run.Mode, run.RunQueue = evidence.ModeTest, &evidence.RunQueue{Wall: p.Wall, CPUs: 2, Run: p.Wall, Wait: p.Wall, Others: p.Wall}
		},
	} {
		rec := scenario(t, "padded")
		change(rec.Runs[0])
		if r := Diagnose(rec); r.Verdict != Inconclusive || !strings.Contains(r.Reason, want) {
			t.Errorf("verdict %s (%s), want inconclusive with %q", r.Verdict, r.Reason, want)
		}
	}
}

func TestNothingIsRuledOutOnACrowdedMachine(t *testing.T) {
	rec := scenario(t, "padded")
	timedAt(1, "other work")(rec.Runs[0])
	if got := Diagnose(rec).Runs[0].RuledOut; len(got) > 0 {
		t.Errorf("ruled out %v", got)
	}
}

func TestCPUsThatAProgramDoesNotWantHideNothing(t *testing.T) {
	rec := scenario(t, "fields")
	want := Diagnose(rec).Findings[0]
	rec.Runs[0].CPUs, rec.Runs[0].Profile.Goroutines = 64, 100
	if r := Diagnose(rec); len(r.Findings) == 0 || r.Findings[0].Subject != want.Subject || r.Findings[0].Gain != want.Gain {
		t.Errorf("verdict %s, findings %+v; want %s with a gain of %v", r.Verdict, r.Findings, want.Subject, want.Gain)
	}
}

func TestSlowIsNotAFailureToScale(t *testing.T) {
	rec := scenario(t, "counter")
	run := rec.Runs[0]
	timedAt(1.95, "")(run)
	run.Baseline = &run.Profile
	if r := Diagnose(rec); r.Verdict != Healthy {
		t.Errorf("verdict %s, findings %+v", r.Verdict, r.Findings)
	}
}

func TestDiagnosisIsRepeatable(t *testing.T) {
	for _, name := range []string{"mutex", "objects", "spread"} {
		rec := scenario(t, name)
		first, _ := json.Marshal(Diagnose(rec))
		for range 5 {
			if again, _ := json.Marshal(Diagnose(rec)); string(again) != string(first) {
				t.Fatalf("%s: one recording gave two reports:\n%s\n%s", name, first, again)
			}
		}
	}
}

func TestSnippetsCompile(t *testing.T) {
	dir, overlay := t.TempDir(), map[string]string{}
	var packages []string
	for i, snippet := range []string{counterSnippet, shardSnippet, batchSnippet, readLockSnippet, mapSnippet, queueSnippet} {
		file, pkg := filepath.Join(dir, fmt.Sprint(i, ".go")), fmt.Sprint("./snippet", i)
		inModule, _ := filepath.Abs(pkg + "/snippet.go")
		overlay[inModule], packages = file, append(packages, pkg)
		if err := os.WriteFile(file, []byte("package snippet\n"+snippet+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	data, _ := json.Marshal(map[string]any{"Replace": overlay})
	if err := os.WriteFile(filepath.Join(dir, "overlay"), data, 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := exec.Command("go", append([]string{"build", "-overlay", filepath.Join(dir, "overlay")}, packages...)...).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
