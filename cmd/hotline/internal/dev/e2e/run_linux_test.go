package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

func scenario(t *testing.T, program, name string, flags ...string) func() result {
	return func() result {
		return run(t, append(append([]string{"run", "-json"}, flags...), program, name, "700ms")...)
	}
}

func TestRunTellsTheCausesApart(t *testing.T) {
	for name, want := range map[string]string{
		"reader":    "false-sharing fields main.Config.hits",
		"elements":  "false-sharing elements main.Table.shards[i]",
		"objects":   "false-sharing objects main.base.total",
		"globals":   "false-sharing globals main.",
		"nil-check": "false-sharing nil-check main.Lanes.lane[i].n",
		"counter":   "true-sharing  main.Meter.marks",
		"long-hold": "lock  main.Journal.mu",
	} {
		t.Run(name, func(t *testing.T) { expect(t, want, scenario(t, contend, name)) })
	}
	for _, name := range []string{"padded", "migration"} {
		t.Run(name, func(t *testing.T) { expectNone(t, scenario(t, contend, name)) })
	}
}

func TestRealBinaries(t *testing.T) {
	t.Run("pie", func(t *testing.T) {
		expect(t, "false-sharing globals main.", scenario(t, testprog.Build(t, testprog.Package, "-buildmode=pie", "-trimpath"), "globals"))
	})
	t.Run("cgo", func(t *testing.T) {
		if out, _ := exec.Command("go", "env", "CGO_ENABLED").Output(); string(out) != "1\n" {
			t.Skip("needs a C compiler")
		}
		expect(t, "false-sharing fields main.tally.", scenario(t, testprog.Build(t, "./testdata/cgo", "-ldflags=-linkmode=external"), ""))
	})
	t.Run("stripped", func(t *testing.T) {
		expect(t, "false-sharing fields main.Config.hits", scenario(t, testprog.Build(t, testprog.Package, strip), "reader"))
	})
}

func TestOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("every test here runs as an ordinary user")
	}
	asNobody := func(args ...string) *exec.Cmd {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
		return cmd
	}
	ours := testprog.Start(t, exec.Command(contend, "long-hold"))
	r := start(t, asNobody(hotline, "attach", fmt.Sprint(ours.Process.Pid)))()
	if contains(t, "attaching to root's process", r.stderr, "no permission", "with sudo"); r.status != 2 {
		t.Errorf("status %d, want 2", r.status)
	}
	ours.Stop()
	expect(t, "false-sharing objects main.base.total", func() result { return start(t, asNobody(hotline, "run", "-json", contend, "objects", "700ms"))() })
}

func denying(t *testing.T, calls []uint32, args ...string) (r result) {
	machinetest.Deny(t, unix.EPERM, calls, func() { r = run(t, args...) })
	return r
}

func TestPtraceStandsInForPerf(t *testing.T) {
	perf := []uint32{unix.SYS_PERF_EVENT_OPEN}
	r := denying(t, perf, "attach", fmt.Sprint(os.Getpid()))
	if contains(t, "attach", r.stderr, "--cap-add PERFMON", "-method ptrace"); r.status != 2 {
		t.Errorf("attach: status %d, want 2", r.status)
	}
	r = denying(t, append(perf, unix.SYS_PTRACE), "run", "-engine=sample", contend, "fields", "100ms")
	if contains(t, "run without either", r.stdout, "Inconclusive", "ptrace is denied"); r.status != 2 {
		t.Errorf("run without either: status %d, want 2", r.status)
	}
	report := expect(t, "false-sharing fields main.Stats.", func() result { return denying(t, perf, "run", "-json", contend, "fields", "1500ms") })
	if contains(t, "the blind spots", strings.Join(report.Runs[0].BlindSpots, " "), "so ptrace took the samples"); report.Runs[0].Method != evidence.MethodPtrace {
		t.Errorf("method %s, want ptrace", report.Runs[0].Method)
	}
}

func TestTargetKeepsItsInputSignalsAndOutput(t *testing.T) {
	echo := testprog.Build(t, "./testdata/echo")
	for _, method := range []string{"perf", "ptrace"} {
		t.Run(method, func(t *testing.T) {
			if method == "perf" {
				machinetest.NeedPerf(t)
			}
			cmd := exec.Command(hotline, "run", "-method", method, echo, "-json", "two words")
			cmd.Stdin, cmd.SysProcAttr = strings.NewReader("input\n"), &syscall.SysProcAttr{Setsid: true}
			pipe, err := cmd.StdoutPipe()
			if err == nil {
				err = cmd.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			lines := bufio.NewScanner(pipe)
			for i, want := range []string{`["-json" "two words"] input`, "user defined signal 1", "interrupt"} {
				if i > 0 {
					_ = cmd.Process.Signal([]os.Signal{unix.SIGUSR1, unix.SIGINT}[i-1])
				}
				if !lines.Scan() && i == 0 && cmd.Wait() != nil {
					t.Fatalf("hotline ended early: %v", cmd.ProcessState)
				}
				if lines.Text() != want {
					t.Errorf("line %d is %q, want %q", i, lines.Text(), want)
				}
			}
			if lines.Scan(); !strings.HasPrefix(lines.Text(), "echo  ") {
				t.Errorf("no report after Ctrl-C: %q", lines.Text())
			}
			for lines.Scan() {
			}
			if err := cmd.Wait(); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestRunsThatCannotBeJudged(t *testing.T) {
	oneCPU := exec.Command(hotline, "run", "-check", contend, "fields", "300ms")
	oneCPU.Env = append(os.Environ(), "GOMAXPROCS=1")
	for _, c := range []struct {
		result
		status int
		wants  []string
	}{
		{run(t, "run", "-check", contend, "padded", "1ms"), 3, []string{"Inconclusive"}},
		{start(t, oneCPU)(), 3, []string{"only one CPU was usable"}},
		{run(t, "run", contend, "no such scenario"), 2, []string{"panic:", "Inconclusive: contend failed (exit status 2)"}},
		{run(t, "run", "sh"), 2, []string{"sh: not a Go program"}},
		{run(t, "run", "./testdata/missing"), 2, []string{"neither an executable nor a Go package"}},
		{run(t, "run", "./testdata/shop/cart"), 2, []string{"not a main package"}},
		{run(t, "run", "-save", "/missing/x", contend), 2, []string{"there is no directory /missing"}},
		{run(t, "attach", "4194305"), 2, []string{"there is no process 4194305"}},
		{run(t, "attach", "server"), 2, []string{"is not a PID"}},
	} {
		// A busy machine is a finding of its own.
		if strings.Contains(c.stdout, "CPU wait  ") {
			continue
		}
		if contains(t, "the output", c.stdout+c.stderr, c.wants...); c.result.status != c.status || strings.Contains(c.stdout, "Healthy") {
			t.Errorf("status %d, want %d:\n%s%s", c.result.status, c.status, c.stdout, c.stderr)
		}
	}
}

func TestSavedRecording(t *testing.T) {
	dir := t.TempDir()
	saved, profile := filepath.Join(dir, "saved"), filepath.Join(dir, "profile")
	var live result
	expect(t, "true-sharing", func() result {
		live = scenario(t, contend, "counter", "-save", saved, "-check")()
		return live
	})
	again := run(t, "report", "-json", "-check", "-pprof", profile, saved)
	if again.stdout != live.stdout || live.status != 1 || again.status != 1 || again.report(t).Verdict != diagnose.Limited {
		t.Errorf("statuses %d and %d, want 1; reports:\n%s\n%s", live.status, again.status, live.stdout, again.stdout)
	}
	tags, err := exec.Command("go", "tool", "pprof", "-tags", profile).CombinedOutput()
	if contains(t, "pprof's tags", string(tags), "main.Meter.marks", "true-sharing"); err != nil {
		t.Error(err)
	}

	// No time or count in a short run comes near an address in the heap or a stack.
	text, err := exec.Command("sh", "-c", `tail -n +2 "$0" | gzip -d`, saved).Output()
	if address := regexp.MustCompile(`:\d{12,}`).Find(text); err != nil || address != nil {
		t.Errorf("error %v; the recording holds %s", err, address)
	}

	data, _ := os.ReadFile(saved)
	if err := os.WriteFile(saved, data[:len(data)/2], 0o600); err != nil {
		t.Fatal(err)
	}
	damaged := run(t, "report", saved)
	if contains(t, "the error", damaged.stderr, "is damaged (it is cut short)"); damaged.status != 2 || damaged.stdout != "" {
		t.Errorf("status %d, output %q", damaged.status, damaged.stdout)
	}
}
