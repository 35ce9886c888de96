package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/busy"
	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/testprog"
	"github.com/hotline-go/hotline/internal/testutil/machinetest"
)

func TestAttach(t *testing.T) {
	pid := fmt.Sprint(testprog.Start(t, exec.Command(contend, "fields")).Process.Pid)
	for _, flag := range []string{"-watch=true", "-watch=false", "-method=ptrace"} {
		t.Run(flag, func(t *testing.T) {
			expect(t, "false-sharing fields main.Stats.", func() result { return run(t, "attach", "-json", "-duration=3s", flag, pid) })
		})
	}
}

// perfEvents counts a process's open perf events.
func perfEvents(pid int) (n int) {
	fds, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, fd := range fds {
		if link, _ := os.Readlink(fd); link == "anon_inode:[perf_event]" {
			n++
		}
	}
	return n
}

// stopInBurst stops hotline at a moment when it holds a burst's events as well
// as the timer's, and has had time to switch them on.
func stopInBurst(t *testing.T, hotline *os.Process) {
	machinetest.NeedWatchpoints(t)
	watch := busy.Start()
	steady, before := 0, -1
	for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); {
		n := perfEvents(hotline.Pid)
		if steady > 0 && n > steady && n == before {
			if err := hotline.Signal(unix.SIGSTOP); err != nil {
				t.Fatal(err)
			}
			if time.Sleep(20 * time.Millisecond); perfEvents(hotline.Pid) == n {
				return
			}
			_ = hotline.Signal(unix.SIGCONT)
		}
		if before = n; steady == 0 && n > 0 {
			time.Sleep(50 * time.Millisecond)
			steady = perfEvents(hotline.Pid)
		}
	}
	if reason := watch.Reason(2); reason != "" {
		t.Skip(reason)
	}
	t.Fatal("no burst was caught")
}

// A hit costs thousands of times the step that causes it. So if the kernel did not
// end a burst, the target would not get through its steps in any reasonable time.
func TestStoppedOrKilledHotlineLeavesTheTargetRunning(t *testing.T) {
	const steps = 20_000_000
	target := testprog.Start(t, exec.Command(contend, "fields"))
	goesOn := func(after string) {
		deadline := time.Now().Add(time.Minute)
		for from := target.Done(); target.Done() < from+steps; time.Sleep(20 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("after %s, the target made only %d steps in a minute", after, target.Done()-from)
			}
		}
	}
	cmd := exec.Command(hotline, "attach", "-duration=2m", fmt.Sprint(target.Process.Pid))
	defer start(t, cmd)()
	defer func() { _ = cmd.Process.Kill() }()

	stopInBurst(t, cmd.Process)
	goesOn("SIGSTOP")
	_ = cmd.Process.Signal(unix.SIGCONT)
	stopInBurst(t, cmd.Process)
	_ = cmd.Process.Kill()
	goesOn("SIGKILL")

	tracer := exec.Command(hotline, "attach", "-method=ptrace", fmt.Sprint(target.Process.Pid))
	defer start(t, tracer)()
	goesOn("ptrace began")
	_ = tracer.Process.Kill()
	goesOn("SIGKILL under ptrace")
}

func TestAttachReportsAtCtrlC(t *testing.T) {
	target := testprog.Start(t, exec.Command(contend, "long-hold"))
	cmd := exec.Command(hotline, "attach", "-json", "-duration=2m", fmt.Sprint(target.Process.Pid))
	wait := start(t, cmd)
	for deadline := time.Now().Add(20 * time.Second); perfEvents(cmd.Process.Pid) == 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	_ = cmd.Process.Signal(os.Interrupt)
	r := wait()
	if runs := r.report(t).Runs; r.status != 0 || len(runs) != 1 || runs[0].Program != "contend" {
		t.Errorf("status %d, runs %+v", r.status, runs)
	}
}
