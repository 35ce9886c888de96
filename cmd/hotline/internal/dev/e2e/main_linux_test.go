package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/busy"
	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

var hotline, contend string

func TestMain(m *testing.M) {
	os.Exit(func() int {
		dir, err := os.MkdirTemp("", "e2e")
		if err == nil {
			defer os.RemoveAll(dir)
			err = os.Chmod(dir, 0o755)
		}
		var out []byte
		if err == nil {
			out, err = exec.Command("go", "build", "-o", dir, "github.com/hotline-go/hotline/cmd/hotline", testprog.Package).CombinedOutput()
		}
		if err != nil {
			fmt.Printf("%v\n%s", err, out)
			return 1
		}
		hotline, contend = filepath.Join(dir, "hotline"), filepath.Join(dir, "contend")
		return m.Run()
	}())
}

type result struct {
	stdout, stderr string
	status         int
}

func start(t *testing.T, cmd *exec.Cmd) (wait func() result) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Start(); err != nil {
		t.Error(err)
	}
	return func() result {
		_ = cmd.Wait() // the status says it all
		return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

func run(t *testing.T, args ...string) result {
	t.Helper()
	return start(t, exec.Command(hotline, args...))()
}

func (r result) report(t *testing.T) *diagnose.Report {
	t.Helper()
	if strings.Contains(r.stderr, "perf events are denied") || strings.Contains(r.stderr, "nothing could be sampled") {
		machinetest.NeedPerf(t)
	}
	report := new(diagnose.Report)
	if err := json.Unmarshal([]byte(r.stdout), report); err != nil {
		t.Fatalf("status %d, %v\n%s%s", r.status, err, r.stdout, r.stderr)
	}
	return report
}

// inProgram returns the findings that are about the program's data.
func inProgram(r *diagnose.Report) []diagnose.Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f diagnose.Finding) bool {
		return f.Cause != diagnose.FalseSharing && f.Cause != diagnose.TrueSharing && f.Cause != diagnose.Lock && f.Cause != diagnose.Pool
	})
}

// expect measures until the first finding is want: its cause, kind and the start
// of its subject.
func expect(t *testing.T, want string, measure func() result) *diagnose.Report {
	t.Helper()
	return until(t, want, measure, func(r *diagnose.Report) bool {
		found := inProgram(r)
		if len(found) == 0 {
			return false
		}
		if got := fmt.Sprint(found[0].Cause, " ", found[0].Kind, " ", found[0].Subject); !strings.HasPrefix(got, want) {
			t.Fatalf("found %s, want %s", got, want)
		}
		return true
	})
}

// expectNone measures until a run is conclusive, and fails on any finding about the program's data.
func expectNone(t *testing.T, measure func() result) {
	t.Helper()
	until(t, "a conclusive run", measure, func(r *diagnose.Report) bool {
		if found := inProgram(r); len(found) > 0 {
			t.Fatalf("false alarm: %+v", found)
		}
		return r.Verdict != diagnose.Inconclusive
	})
}

// until measures up to four times, and returns the first report that is good. If
// none is, the test fails, unless the kernel says that other work took the CPUs in
// at least three of the runs. Even that does not excuse four verdicts of healthy.
func until(t *testing.T, want string, measure func() result, good func(*diagnose.Report) bool) *diagnose.Report {
	t.Helper()
	if runtime.NumCPU() < 2 {
		t.Skip("needs two CPUs")
	}
	const tries = 4
	var excuses []string
	var last result
	healthy := 0
	for range tries {
		watch := busy.Start()
		last = measure()
		if reason := watch.Reason(2); reason != "" {
			excuses = append(excuses, reason)
		}
		r := last.report(t)
		if good(r) {
			return r
		}
		if r.Verdict == diagnose.Healthy {
			healthy++
		}
	}
	if len(excuses) < tries-1 || healthy == tries {
		t.Fatalf("want %s; of %d runs, %d were called healthy, and other work disturbed %d. The last gave:\n%s%s",
			want, tries, healthy, len(excuses), last.stdout, last.stderr)
	}
	t.Skip(excuses[0])
	return nil
}

func contains(t *testing.T, what, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), want) {
			t.Errorf("%s lacks %q:\n%s", what, want, text)
		}
	}
}
