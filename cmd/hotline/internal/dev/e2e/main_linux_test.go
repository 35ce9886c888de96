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

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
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
		t.Skip(r.stderr)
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
		return f.Cause != diagnose.FalseSharing && f.Cause != diagnose.TrueSharing && f.Cause != diagnose.Lock
	})
}

// expect measures until the first finding is want: its cause, kind and the start
// of its subject.
func expect(t *testing.T, want string, measure func() result) *diagnose.Report {
	t.Helper()
	if runtime.NumCPU() < 2 {
		t.Skip("needs two CPUs")
	}
	missed := 0
	for range 4 {
		r := measure().report(t)
		if found := inProgram(r); len(found) > 0 {
			if got := fmt.Sprint(found[0].Cause, " ", found[0].Kind, " ", found[0].Subject); !strings.HasPrefix(got, want) {
				t.Fatalf("found %s, want %s", got, want)
			}
			return r
		}
		if r.Verdict == diagnose.Healthy {
			missed++
		}
	}
	if missed == 4 {
		t.Fatalf("called healthy every time, want %s", want)
	}
	t.Skip("the machine is too busy to run two goroutines at once")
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
