package pprof

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func encode(t *testing.T, report *diagnose.Report) []byte {
	t.Helper()
	var b bytes.Buffer
	if err := Write(&b, report); err != nil {
		t.Fatal(err)
	}
	return b.Bytes()
}

// totals returns a report's default sample type, and its sums by cause and field.
func totals(t *testing.T, report *diagnose.Report) (string, map[string][valueCount]int64) {
	t.Helper()
	p, err := profile.ParseData(encode(t, report))
	if err != nil {
		t.Fatal(err)
	}
	sums := map[string][valueCount]int64{}
	for _, s := range p.Sample {
		key := strings.Join(append(s.Label["cause"], s.Label["field"]...), " ")
		sum := sums[key]
		for i, v := range s.Value {
			sum[i] += v
		}
		sums[key] = sum
	}
	return p.DefaultSampleType, sums
}

func TestTimeIsDividedAmongFindings(t *testing.T) {
	want := map[string][valueCount]int64{
		"":                                       {2000, 2e9},
		"false-sharing pricing.Exchange.rate":    {1000, 1e9},
		"false-sharing pricing.Exchange.settled": {500, 5e8},
		"lock pricing.Exchange.mu":               {500, 5e8, 3e9},
	}
	report := reporttest.Limited()
	if sampleType, got := totals(t, report); sampleType != "cpu" || !cmp.Equal(want, got) {
		t.Errorf("default %s: %s", sampleType, cmp.Diff(want, got))
	}

	// The same waits from a block profile, with an idle wait that must not count.
	run := report.Recording.Runs[0]
	blocked := run.Locks[0].Blocked[0]
	run.Locks, run.Contention = nil, &evidence.Contention{Waiters: []evidence.Wait{
		{Sample: blocked, Reason: evidence.ReasonMutex}, {Sample: blocked, Reason: evidence.ReasonWaitGroup},
	}}
	// A second claim on a stack gets only what is left of it.
	report.Findings[1].Stacks[report.Findings[0].Parties[0].Stack] = 1
	if _, got := totals(t, report); !cmp.Equal(want, got) {
		t.Error(cmp.Diff(want, got))
	}
}

func TestModel(t *testing.T) {
	report := reporttest.Limited()
	report.Engine, report.Recording.Runs[0].Profile = evidence.EngineModel, evidence.Profile{}
	run := report.Recording.Runs[0]
	run.Model = &evidence.Model{Locks: []evidence.ModelLock{{Path: run.Locks[0].Path, Uses: []evidence.LockUse{{Count: 9}}}}}
	sampleType, got := totals(t, report)
	if sampleType != "transfers" || got["lock pricing.Exchange.mu"][valueTransfers] != 9 || got["false-sharing pricing.Exchange.rate"][valueTransfers] != 70 {
		t.Errorf("default %s, sums %v", sampleType, got)
	}
}

func TestOpensInGoToolPprof(t *testing.T) {
	name := filepath.Join(t.TempDir(), "hotline.pprof")
	if err := os.WriteFile(name, encode(t, reporttest.Limited()), 0o666); err != nil {
		t.Fatal(err)
	}
	out, err := exec.Command("go", "tool", "pprof", "-top", "-tagfocus=field=settled", name).CombinedOutput()
	if text := string(out); err != nil || !strings.Contains(text, "sync/atomic.(*Int64).Add (inline)") || strings.Contains(text, "Convert") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestWaitsAndOpportunitiesAreLabelled(t *testing.T) {
	s := reporttest.Service(8)
	s.Useful("mallocgc newobject main.build1"+reporttest.Worker, 2)
	s.Lose(diagnose.Pool, 1, 4)
	s.Goroutines(100, evidence.ReasonReceive, evidence.AwaitsItem, reporttest.InReceive+"main.spare")
	r := diagnose.Diagnose(s.Work())
	_, got := totals(t, r)
	if got["pool main.Client1.slots"][valueOffCPU] != int64(reporttest.Time(80)) || got["io"][valueOffCPU] != int64(reporttest.Time(4)) ||
		got[""][valueIdle] != int64(reporttest.Time(100)) || got["gc"][valueCPU] != int64(reporttest.Time(2)) {
		t.Errorf("sums %v", got)
	}
	p, _ := profile.ParseData(encode(t, r)) // totals has parsed it
	for _, s := range p.Sample {
		if s.HasLabel("opportunity", "true") != s.HasLabel("cause", "gc") {
			t.Errorf("labels %v", s.Label)
		}
	}
	if _, got := totals(t, diagnose.Diagnose(reporttest.Service(8).Serial())); got["serial"][valueCPU] != int64(reporttest.Time(1)) {
		t.Errorf("the goroutine that sets the pace: %v", got)
	}
}
