package diagnose

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// cpus is the time of n CPUs over the ten seconds of a machineRun.
func cpus(n float64) time.Duration { return time.Duration(n * float64(10*time.Second)) }

// machineRun is a program that wants four CPUs and gets some of them.
func machineRun(got float64) *evidence.Run {
	run := &evidence.Run{Mode: evidence.ModeAttach, Program: "web", CPUs: 4}
	stack := run.Intern([]evidence.Frame{{Function: "main.scan", File: "/src/web/main.go", Line: 9}})
	run.Profile = evidence.Profile{
		Wall: cpus(1), CPU: cpus(got), Goroutines: 4, Parallel: 9000,
		Samples: []evidence.Sample{{Stack: stack, Count: 10000, Time: cpus(got)}},
	}
	run.RunQueue = &evidence.RunQueue{PID: 7, Wall: cpus(1), CPUs: 4, Run: cpus(got), Timeslices: 1000}
	run.Throttling = &evidence.Throttling{Wall: cpus(1)}
	return run
}

func addQuota(run *evidence.Run, name string, allowed, stopped float64) {
	run.Throttling.Quotas = append(run.Throttling.Quotas, evidence.Quota{
		Cgroup: name, Version: 2, Inherited: len(run.Throttling.Quotas) > 0,
		Quota: cpus(allowed) / 100, Period: cpus(1) / 100,
		Periods: 100, Throttled: int64(min(100, 100*stopped)), Stopped: cpus(stopped),
	})
}

// addData gives a field half of the CPU time, on routes such as {0, 1}.
func addData(run *evidence.Run, footprint int64, routes ...[2]int) {
	d := evidence.Data{
		Path:   evidence.Path{{Kind: evidence.Field, Package: "main", Owner: "Index", Name: "rows"}, {Kind: evidence.Pointee}, {Kind: evidence.Element}},
		Access: evidence.Read, Footprint: footprint,
	}
	for _, r := range routes {
		route := evidence.Route{From: r[0], To: r[1], Distance: 20, Count: 1000, Time: run.Profile.CPU / 2 / time.Duration(len(routes))}
		if route.From == route.To {
			route.Distance = 10
		}
		d.Routes = append(d.Routes, route)
	}
	run.Placement = &evidence.Placement{Nodes: 2, Cache: 32 << 20, Data: []evidence.Data{d}}
}

func TestMachineCauses(t *testing.T) {
	for _, c := range []struct {
		name    string
		got     float64
		plant   func(*evidence.Run, *evidence.RunQueue)
		cause   Cause // empty for none
		subject string
		gain    float64
		says    string // in the finding or, without one, in a note
	}{
		{"quota", 1, func(r *evidence.Run, q *evidence.RunQueue) {
			addQuota(r, "/shop/web", 1, 3)
			q.Wait, q.Others = cpus(3), cpus(2) // others use what it may not
		}, Throttling, "/shop/web", 4, `cpu.max to "400000 100000"`},
		{"parent's quota", 2, func(r *evidence.Run, q *evidence.RunQueue) {
			addQuota(r, "/shop/web", 8, 0)
			addQuota(r, "/shop", 2, 2)
			q.Wait = cpus(2)
		}, Throttling, "/shop", 2, "GOMAXPROCS=2"},
		{"a sibling's throttling", 1, func(r *evidence.Run, q *evidence.RunQueue) {
			addQuota(r, "/shop", 2, 3)
			q.Wait = cpus(0.05)
		}, "", "", 0, "costs little"},
		{"ample quota", 4, func(r *evidence.Run, _ *evidence.RunQueue) { addQuota(r, "/web", 8, 0) }, "", "", 0, ""},

		{"busy neighbour", 2, func(_ *evidence.Run, q *evidence.RunQueue) {
			q.Wait, q.Traced, q.Others = cpus(2), cpus(2), cpus(2)
			q.Rivals = []evidence.Rival{{Name: "backup", PID: 9, Wait: cpus(1.8)}}
		}, CPUWait, "web (process 7)", 2, "backup (process 9) 90%"},
		{"a neighbour with CPUs to itself", 2, func(_ *evidence.Run, q *evidence.RunQueue) {
			q.Wait, q.Traced, q.Others = cpus(2), cpus(2), cpus(2)
			q.Neighbours = []evidence.Neighbour{{Name: "backup", PID: 9, CPU: cpus(1.9)}, {Name: "sshd", PID: 3, CPU: cpus(0.1)}}
		}, CPUWait, "web (process 7)", 2, "its CPUs: backup (process 9) 1.9 CPUs."},
		{"steal", 2, func(_ *evidence.Run, q *evidence.RunQueue) { q.Steal = cpus(2) }, CPUWait, "web (process 7)", 2, "hypervisor"},
		{"some steal", 3, func(_ *evidence.Run, q *evidence.RunQueue) { q.Steal = cpus(1) }, "", "", 0, "hypervisor gave 25%"},
		{"hotline itself", 3, func(_ *evidence.Run, q *evidence.RunQueue) {
			q.Wait, q.Own, q.Others = cpus(1), cpus(0.9), cpus(1)
		}, "", "", 0, ""},
		{"hotline's load", 2, func(_ *evidence.Run, q *evidence.RunQueue) {
			q.Wait, q.Traced, q.Own, q.Load, q.Others = cpus(3), cpus(3), cpus(0.7), cpus(1.4), cpus(0.6)
			q.Rivals = []evidence.Rival{{Name: "backup", PID: 9, Wait: cpus(0.1)}}
		}, "", "", 0, ""},
		{"the interrupts of hotline's load", 2, func(_ *evidence.Run, q *evidence.RunQueue) {
			q.Wait, q.Own, q.Load, q.Others, q.Interrupts = cpus(3), cpus(1), cpus(1), cpus(1), cpus(0.9)
		}, "", "", 0, ""},
		{"a neighbour beside hotline's load", 2, func(_ *evidence.Run, q *evidence.RunQueue) {
			q.Wait, q.Traced, q.Own, q.Load, q.Others = cpus(2), cpus(2), cpus(0.5), cpus(1), cpus(1)
			q.Rivals = []evidence.Rival{{Name: "backup", PID: 9, Wait: cpus(1.2)}}
		}, CPUWait, "web (process 7)", 1.5, "backup (process 9)"},
		{"many quick wake-ups", 2, func(_ *evidence.Run, q *evidence.RunQueue) {
			q.Wait, q.Timeslices, q.Others = cpus(1), 1e6, cpus(1)
		}, "", "", 0, ""},
		{"its own threads", 4, func(_ *evidence.Run, q *evidence.RunQueue) { q.Wait = cpus(12) }, "", "", 0, "behind its other threads"},
		{"neighbour under test", 2, func(r *evidence.Run, q *evidence.RunQueue) {
			r.Mode, q.Wait, q.Others = evidence.ModeTest, cpus(2), cpus(2)
		}, "", "", 0, ""},

		{"remote memory", 4, func(r *evidence.Run, _ *evidence.RunQueue) {
			addData(r, 1<<30, [2]int{0, 1})
		}, NUMA, "main.Index.rows[i]", 1.33, "numa run"},
		{"roaming threads", 4, func(r *evidence.Run, _ *evidence.RunQueue) {
			addData(r, 1<<30, [2]int{0, 1}, [2]int{1, 1})
		}, NUMA, "main.Index.rows[i]", 1.14, "one instance a node"},
		{"local memory", 4, func(r *evidence.Run, _ *evidence.RunQueue) { addData(r, 1<<30, [2]int{0, 0}, [2]int{1, 1}) }, "", "", 0, ""},
		{"remote but cached", 4, func(r *evidence.Run, _ *evidence.RunQueue) { addData(r, 1<<20, [2]int{0, 1}) }, "", "", 0, "fits in the cache"},
		{"counters see few remote loads", 4, func(r *evidence.Run, _ *evidence.RunQueue) {
			addData(r, 1<<30, [2]int{0, 1})
			r.Counters = &evidence.Counters{Cycles: 1e9, Instructions: 2e9, RemoteLoads: new(int64(2e4))}
		}, "", "", 0, "2.00 instructions a cycle; cache misses are not counted by this processor; 0.01 remote-node loads"},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := machineRun(c.got)
			c.plant(run, run.RunQueue)
			report := Diagnose(&evidence.Recording{Engine: evidence.EngineSample, Runs: []*evidence.Run{run}})
			text := report.Runs[0].Notes
			if c.cause == "" && len(report.Findings) > 0 || c.cause != "" && len(report.Findings) != 1 {
				t.Fatalf("findings: %+v", report.Findings)
			}
			if c.cause != "" {
				f := report.Findings[0]
				text = append(f.Details, f.Summary, f.Advice)
				if f.Cause != c.cause || f.Subject != c.subject || math.Abs(f.Gain-c.gain) > 0.02 {
					t.Errorf("%s of %s with a gain of %v, want %s of %s with %v", f.Cause, f.Subject, f.Gain, c.cause, c.subject, c.gain)
				}
			}
			if !strings.Contains(strings.Join(text, " "), c.says) {
				t.Errorf("%q is missing from %q", c.says, text)
			}
		})
	}
}

func TestFewSamplesCannotRuleOutRemoteMemory(t *testing.T) {
	for _, c := range []struct {
		name     string
		plant    func(*evidence.Placement, time.Duration)
		ruledOut bool
	}{
		{"many samples", func(*evidence.Placement, time.Duration) {}, true},
		{"few samples", func(p *evidence.Placement, _ time.Duration) { p.Data[0].Routes[0].Count = 60 }, false},
		{"many samples with few addresses", func(p *evidence.Placement, _ time.Duration) { p.Data[0].Addresses = 60 }, false},
		{"much time with no address", func(p *evidence.Placement, cpu time.Duration) { p.Unlocated = cpu / 2 }, false},
		{"little time with no address", func(p *evidence.Placement, cpu time.Duration) { p.Unlocated = cpu / 10 }, true},
	} {
		run := machineRun(4)
		addData(run, 7<<20, [2]int{0, 1})
		c.plant(run.Placement, run.Profile.CPU)
		got := Diagnose(&evidence.Recording{Engine: evidence.EngineSample, Runs: []*evidence.Run{run}}).Runs[0]
		if blind := strings.Contains(strings.Join(got.BlindSpots, " "), "too few samples"); slices.Contains(got.RuledOut, NUMA) != c.ruledOut || blind == c.ruledOut {
			t.Errorf("%s: ruled out %v, blind spots %q", c.name, got.RuledOut, got.BlindSpots)
		}
	}
}

func TestLoadsCPUsAreNotIdle(t *testing.T) {
	for machine, idle := range map[int]float64{4: 0.5, 8: 2} {
		run := machineRun(2)
		run.RunQueue.CPUs, run.RunQueue.Load = machine, cpus(1.5)
		if got := newAnalysis(evidence.EngineSample, run).idleLeft(); got != idle {
			t.Errorf("of %d CPUs, %v are left to explain, want %v", machine, got, idle)
		}
	}
}

func TestWaitBuckets(t *testing.T) {
	histogram := make([]int64, 40) // longer than hotline writes
	histogram[16], histogram[17], histogram[21] = 1, 2, 7
	got := waitBuckets(histogram)
	if want := []Bucket{{1 << 18, 3}, {1 << 20, 0}, {1 << 22, 7}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got, want := describeWaits(got), "3 under 262µs, 7 under 4ms"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAQuotaAndANeighbourShareOneBlindSpot(t *testing.T) {
	run := machineRun(1)
	addQuota(run, "/web", 2, 1)
	run.RunQueue.Wait, run.RunQueue.Others = cpus(3), cpus(2)
	report := Diagnose(&evidence.Recording{Engine: evidence.EngineSample, Runs: []*evidence.Run{run}})
	blind := strings.Join(report.Runs[0].BlindSpots, "\n")
	if len(report.Findings) != 2 || strings.Count(blind, "gets all its CPUs") != 1 {
		t.Errorf("%d findings, and blind spots:\n%s", len(report.Findings), blind)
	}
}
