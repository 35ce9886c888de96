package ramp

import (
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report"
)

// serving diagnoses a server whose clients are each idle, or queue for a pool or a CPU.
func serving(idle, queued, runnable float64) *diagnose.Report {
	s := reporttest.Service(2)
	s.Useful("main.work"+reporttest.Worker, 0.5)
	s.Lose(diagnose.NoDemand, 1, idle/10)
	s.Lose(diagnose.Pool, 1, queued/20)
	s.Census.Runnable = runnable
	s.Goroutines(runnable, evidence.ReasonRunnable, "", "main.work"+reporttest.Worker)
	return report.Of(s.Recording())
}

func TestWaitsThatGrowPastTheKnee(t *testing.T) {
	for want, past := range map[string]*diagnose.Report{
		"at 4 clients at 8 account wait at 1.0 5.0 pool chan send app/app.go:10 The queue that grows most is that for main.Client1.slots,": serving(8, 5, 0),
		"0.0 4.0 runnable The queue that grows most is that for a CPU.":                                                                    serving(8, 1, 4),
		"on average None does": serving(8, 1.2, 0),
	} {
		r := analyzed(sweepClients, &Series{Points: doubling(1000, 2000, 3900, 4000, 4050)})
		r.Diagnosis = &Diagnosis{Load: 8, KneeLoad: 4, Growing: growingWaits(serving(4, 1, 0), past), Report: past}
		if text := render(t, r.WriteText); !strings.Contains(strings.Join(strings.Fields(text), " "), want) || !strings.Contains(text, "CPUs  account") {
			t.Errorf("%q or the ledger is missing from:\n%s", want, text)
		}
		if !strings.Contains(render(t, r.WriteHTML), "Waits that grow") || !strings.Contains(render(t, r.WriteJSON), "growing_waits") {
			t.Error("the page or the JSON lacks the waits")
		}
	}
}

func TestWaitsBehindOneLineAreToldApart(t *testing.T) {
	proxy := func(forConnection float64) *diagnose.Report {
		s := reporttest.Service(2)
		s.Useful("main.work"+reporttest.Worker, 0.3)
		for call, n := range map[string]float64{"(*Transport).getConn": forConnection, "(*persistConn).roundTrip": 4} {
			s.Goroutines(n, evidence.ReasonSelect, evidence.AwaitsReply, "gopark selectgo net/http."+call+" main.forward"+reporttest.Worker)
		}
		return report.Of(s.Recording())
	}
	if got := growingWaits(proxy(0.1), proxy(4)); len(got) != 1 || got[0].Call != "http.(*Transport).getConn" || got[0].AtKnee != 0.1 {
		t.Errorf("got %+v", got)
	}
}
