package diagnose_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

var cpus = reporttest.Time

// wantingFour is a program that has work for four CPUs and gets some of them.
func wantingFour(got float64) *sketch {
	s := reporttest.Service(4)
	s.Program = "web"
	s.Busy("main.scan", got)
	s.Goroutines(4-got, evidence.ReasonRunning, "", "main.scan")
	return s
}

// addData gives a field half of the CPU time, on routes such as {0, 1}.
func addData(s *sketch, footprint int64, routes ...[2]int) {
	d := evidence.Data{
		Path:   append(reporttest.Field("Index", "rows", ""), evidence.Step{Kind: evidence.Pointee}, evidence.Step{Kind: evidence.Element}),
		Access: evidence.Read, Footprint: footprint,
	}
	for _, r := range routes {
		route := evidence.Route{From: r[0], To: r[1], Distance: 20, Count: 1000, Time: s.Profile.CPU / 2 / time.Duration(len(routes))}
		if route.From == route.To {
			route.Distance = 10
		}
		d.Routes = append(d.Routes, route)
	}
	s.Placement = &evidence.Placement{Nodes: 2, Cache: 32 << 20, Data: []evidence.Data{d}}
}

func TestMachineCauses(t *testing.T) {
	const waiting = "cpu-wait web (process 7)"
	for _, c := range []struct {
		name  string
		got   float64
		plant func(*sketch, *evidence.RunQueue)
		want  string // the only finding, if any
		gain  float64
		says  string
	}{
		{"quota", 1, func(s *sketch, q *evidence.RunQueue) {
			s.Quota("/shop/web", 1, 3)
			q.Wait, q.Others = cpus(3), cpus(2) // others use what it may not
		}, "throttling /shop/web", 4, `cpu.max to "400000 100000"`},
		{"parent's quota", 2, func(s *sketch, q *evidence.RunQueue) {
			s.Quota("/shop/web", 8, 0)
			s.Quota("/shop", 2, 2)
			q.Wait = cpus(2)
		}, "throttling /shop", 2, "GOMAXPROCS=2"},
		{"a sibling's throttling", 1, func(s *sketch, q *evidence.RunQueue) {
			s.Quota("/shop", 2, 3)
			q.Wait = cpus(0.05)
		}, "", 0, "costs little"},
		{"ample quota", 4, func(s *sketch, _ *evidence.RunQueue) { s.Quota("/web", 8, 0) }, "", 0, ""},

		{"busy neighbour", 2, func(_ *sketch, q *evidence.RunQueue) {
			q.Wait, q.Traced, q.Others = cpus(2), cpus(2), cpus(2)
			q.Rivals = []evidence.Rival{{Name: "backup", PID: 9, Wait: cpus(1.8)}}
		}, waiting, 2, "backup (process 9) 90%"},
		{"a neighbour with CPUs to itself", 2, func(_ *sketch, q *evidence.RunQueue) {
			q.Wait, q.Traced, q.Others = cpus(2), cpus(2), cpus(2)
			q.Neighbours = []evidence.Neighbour{{Name: "backup", PID: 9, CPU: cpus(1.9)}, {Name: "sshd", PID: 3, CPU: cpus(0.1)}}
		}, waiting, 2, "its CPUs: backup (process 9) 1.9 CPUs."},
		{"steal", 2, func(_ *sketch, q *evidence.RunQueue) { q.Steal = cpus(2) }, waiting, 2, "hypervisor"},
		{"some steal", 3.5, func(_ *sketch, q *evidence.RunQueue) { q.Steal = cpus(0.5) }, "", 0, ""},
		{"hotline itself", 3, func(_ *sketch, q *evidence.RunQueue) {
			q.Wait, q.Own, q.Others = cpus(1), cpus(0.9), cpus(1)
		}, "", 0, ""},
		{"hotline's load", 2, func(_ *sketch, q *evidence.RunQueue) {
			q.Wait, q.Traced, q.Own, q.Load, q.Others = cpus(3), cpus(3), cpus(0.7), cpus(1.4), cpus(0.6)
			q.Rivals = []evidence.Rival{{Name: "backup", PID: 9, Wait: cpus(0.1)}}
		}, "", 0, ""},
		{"the interrupts of hotline's load", 2, func(_ *sketch, q *evidence.RunQueue) {
			q.Wait, q.Own, q.Load, q.Others, q.Interrupts = cpus(3), cpus(1), cpus(1), cpus(1), cpus(0.9)
		}, "", 0, ""},
		{"a neighbour beside hotline's load", 2, func(_ *sketch, q *evidence.RunQueue) {
			q.Wait, q.Traced, q.Own, q.Load, q.Others = cpus(2), cpus(2), cpus(0.5), cpus(1), cpus(1)
			q.Rivals = []evidence.Rival{{Name: "backup", PID: 9, Wait: cpus(1.2)}}
		}, waiting, 1.5, "backup (process 9)"},
		{"many quick wake-ups", 2, func(_ *sketch, q *evidence.RunQueue) {
			q.Wait, q.Timeslices, q.Others = cpus(1), 1e6, cpus(1)
		}, "", 0, ""},
		{"its own threads", 4, func(_ *sketch, q *evidence.RunQueue) { q.Wait = cpus(12) }, "", 0, ""},
		{"neighbour under test", 2, func(s *sketch, q *evidence.RunQueue) {
			s.Mode, q.Wait, q.Others = evidence.ModeTest, cpus(2), cpus(2)
		}, "", 0, ""},

		{"remote memory", 4, func(s *sketch, _ *evidence.RunQueue) {
			addData(s, 1<<30, [2]int{0, 1})
		}, "numa main.Index.rows[i]", 1.33, "numa run"},
		{"roaming threads", 4, func(s *sketch, _ *evidence.RunQueue) {
			addData(s, 1<<30, [2]int{0, 1}, [2]int{1, 1})
		}, "numa main.Index.rows[i]", 1.14, "one instance on each node"},
		{"local memory", 4, func(s *sketch, _ *evidence.RunQueue) { addData(s, 1<<30, [2]int{0, 0}, [2]int{1, 1}) }, "", 0, ""},
		{"remote but cached", 4, func(s *sketch, _ *evidence.RunQueue) { addData(s, 1<<20, [2]int{0, 1}) }, "", 0, ""},
		{"counters see few remote loads", 4, func(s *sketch, _ *evidence.RunQueue) {
			addData(s, 1<<30, [2]int{0, 1})
			s.Counters = &evidence.Counters{Cycles: 1e9, Instructions: 2e9, RemoteLoads: new(int64(2e4))}
		}, "", 0, "2.00 instructions per cycle; cache misses are not counted by this processor; 0.01 remote-node loads"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := wantingFour(c.got)
			c.plant(s, s.RunQueue)
			r := diagnosed(t, s.Recording())
			if first(r.Findings) != c.want || len(r.Findings) > 1 || c.want != "" && !near(r.Findings[0].Gain, c.gain, 0.02) {
				t.Errorf("want %q with a gain of %v: %s", c.want, c.gain, outline(r))
			}
			if !strings.Contains(saying(r), c.says) {
				t.Errorf("%q is missing from %q", c.says, saying(r))
			}
		})
	}
}

func TestAHiddenQuotaIsNotRuledOut(t *testing.T) {
	for _, c := range []struct {
		got, wait, others float64
		verdict           diagnose.Verdict
		ruledOut          bool
	}{
		{1, 3, 0, diagnose.Inconclusive, false},
		{2, 2, 2, diagnose.Limited, false},
		{4, 0, 0, diagnose.Healthy, true},
		{4, 12, 0, diagnose.Healthy, true}, // its own threads queue
	} {
		s := wantingFour(c.got)
		s.Throttling.ParentsHidden, s.RunQueue.Wait, s.RunQueue.Others = true, cpus(c.wait), cpus(c.others)
		got := diagnosed(t, s.Recording()).Runs[0]
		if slices.Contains(got.RuledOut, diagnose.Throttling) != c.ruledOut || slices.Contains(got.Gaps, diagnose.HiddenQuota) == c.ruledOut || got.Verdict != c.verdict {
			t.Errorf("%+v: %s, ruled out %v, blind spots %q", c, got.Verdict, got.RuledOut, got.BlindSpots)
		}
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
		s := wantingFour(4)
		addData(s, 7<<20, [2]int{0, 1})
		c.plant(s.Placement, s.Profile.CPU)
		got := diagnosed(t, s.Recording()).Runs[0]
		if slices.Contains(got.RuledOut, diagnose.NUMA) != c.ruledOut || slices.Contains(got.Gaps, diagnose.RemoteUnsure) == c.ruledOut {
			t.Errorf("%s: ruled out %v, blind spots %q", c.name, got.RuledOut, got.BlindSpots)
		}
	}
}

func TestLoadsCPUsAreNotTheProgramsFault(t *testing.T) {
	s := wantingFour(2)
	s.RunQueue.Load, s.RunQueue.Wait = cpus(2), cpus(2)
	if r := diagnosed(t, s.Recording()); !slices.ContainsFunc(r.Runs[0].Ledger.Rows, func(row diagnose.Row) bool {
		return row.Account == diagnose.CPUWait && row.CPUs == 2 && row.Subject == "hotline"
	}) || len(r.Findings) > 0 {
		t.Error(outline(r))
	}
}

func TestWaitBuckets(t *testing.T) {
	histogram := make([]int64, 40) // longer than hotline writes
	histogram[16], histogram[17], histogram[21] = 1, 2, 7
	if got, want := diagnose.WaitBuckets(histogram), []diagnose.Bucket{{Below: 1 << 18, Count: 3}, {Below: 1 << 20}, {Below: 1 << 22, Count: 7}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	s := wantingFour(2)
	s.RunQueue.Wait, s.RunQueue.Others, s.RunQueue.Histogram = cpus(2), cpus(2), histogram
	if got, want := saying(diagnosed(t, s.Recording())), "3 under 260µs, 7 under 4.2ms."; !strings.Contains(got, want) {
		t.Errorf("%q is missing from %q", want, got)
	}
}

func TestAQuotaAndANeighbourShareOneBlindSpot(t *testing.T) {
	s := wantingFour(1)
	s.Quota("/web", 2, 1)
	s.RunQueue.Wait, s.RunQueue.Others = cpus(3), cpus(2)
	if r := diagnosed(t, s.Recording()); len(r.Findings) != 2 || strings.Count(saying(r), "gets all its CPUs") != 1 {
		t.Errorf("%s\n%q", outline(r), r.Runs[0].BlindSpots)
	}
}

func TestWaitingForCPUsThatNobodyUsesIsNotHealthy(t *testing.T) {
	s := wantingFour(2)
	s.RunQueue.Wait = cpus(2)
	if r := diagnosed(t, s.Recording()); r.Verdict != diagnose.Inconclusive {
		t.Error(outline(r))
	}
}
