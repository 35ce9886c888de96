package placement_test

//guest:odd

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/host/probe"
	"github.com/hotline-go/hotline/internal/testutil/guest"
)

func TestGuestRun(t *testing.T) {
	m := guest.Require(t)
	expect(t, "numa run -node 0 -mem 1 -policy prefer SELF where", 0, "cpus=0-3 procs=4 prefer:1 pages=1")
	expect(t, "numa run -policy interleave SELF where", 0, "cpus=0-7 procs=8 interleave:0-1 pages=0-1")
	expect(t, "numa run -each SELF serve {node} 1", 2, "the instance on node 1: exit status 7") // and the other is ended

	group := m.Cgroup("shop/web")
	m.Write(group+"/../cpu.max", "350000 100000")
	m.Write(group+"/cpuset.cpus", "1-6")
	m.Move(os.Getpid(), group)
	expect(t, "numa run -each SELF where :808{node}", 0, "cpus=1-3 procs=2 bind:0 pages=0 [:8080]", "cpus=4-6 procs=2 bind:1 pages=1 [:8081]")
	expect(t, "numa run -cpus 6-7 SELF where", 2, "CPU 7 is outside this process's cpuset; choose from 1-6")
}

func TestGuestPages(t *testing.T) {
	guest.Require(t)
	for flags, want := range map[string]string{"-node 1 -mem 0": "remote", "-node 1": "local"} {
		t.Run(want, func(t *testing.T) {
			cmd, _ := start(t, "numa run "+flags+" SELF spin")
			expect(t, fmt.Sprint("numa pages -json -duration 500ms ", cmd.Process.Pid), 0, `"placement": "`+want)
		})
	}
}

func TestGuestCompare(t *testing.T) {
	guest.Require(t)
	log := t.TempDir() + "/log"
	t.Setenv("WHERE_LOG", log)
	expect(t, "numa compare -node 1 -bench Where -benchtime 1x -count 1 SELF", 0, "remote", "interleaved", "x local", "Inconclusive")
	for _, want := range []string{"bind:1 pages=1", "bind:0 pages=0", "interleave:0-1 pages=0-1"} {
		if got := string(must(os.ReadFile(log))); !strings.Contains(got, "cpus=4-7 procs=4 "+want) {
			t.Errorf("never ran with %s:\n%s", want, got)
		}
	}
}

func TestGuestTopologyWatch(t *testing.T) {
	m := guest.Require(t)
	cmd := hotline(t, "topology -watch")
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	must(0, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	await := func(text string) {
		for !strings.Contains(lines.Text(), text) {
			if !lines.Scan() {
				t.Fatalf("never printed %q", text)
			}
		}
	}
	await("2 NUMA nodes")
	m.Set("/sys/devices/system/cpu/cpu6/online", "0")
	await("CPU 6 went offline")
}

func TestGuestOddNodes(t *testing.T) {
	guest.RequireOdd(t)
	expect(t, "numa run -node 1 SELF where", 2, "node 1 has no memory")
	expect(t, "numa run -node 2 SELF where", 2, "node 2 has no online CPUs")
	expect(t, "numa run -each SELF where", 0, "cpus=0-1 procs=2 bind:0", "cpus=2-3 procs=2 bind:")

	var r probe.Report
	must(0, json.Unmarshal(must(hotline(t, "probe -json -only mesi,memory").Output()), &r))
	if len(r.MESI) == 0 {
		t.Errorf("no MESI transitions; notes %q", r.Notes)
	}
	if m := r.Memory.Ns; fmt.Sprint(m.Rows, m.Columns) != "[0 1] [0 2]" || m.Values[1][1] == 0 && !strings.Contains(fmt.Sprint(r.Notes), "ran out of time") {
		t.Errorf("memory matrix %+v; notes %q", m, r.Notes)
	}
}
