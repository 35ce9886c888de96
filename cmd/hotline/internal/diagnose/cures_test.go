package diagnose_test

import (
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/dev/reporttest"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func TestAdviceOnADependencysField(t *testing.T) {
	const want = "It belongs to example.com/metrics, so the change that is yours to make is at the call in main.worker"
	for _, account := range []diagnose.Cause{diagnose.TrueSharing, diagnose.Lock} {
		for _, owner := range []string{"example.com/metrics", "main"} {
			s := reporttest.Service(8)
			s.Lose(account, 0, 4)
			for i, f := range s.Frames {
				s.Frames[i].Function = strings.Replace(f.Function, "main.(", owner+".(", 1)
			}
			if account == diagnose.Lock {
				s.Locks[0].Path[0].Package = owner
			} else {
				s.Lines[0].Parties[0].Path[0].Package = owner
			}
			if r := diagnosed(t, s.Work()); len(r.Findings) != 1 || strings.Contains(saying(r), want) != (owner != "main") {
				t.Errorf("%s in %s: %s", account, owner, saying(r))
			}
		}
	}
}

func TestTrueSharingCureFitsTheType(t *testing.T) {
	for typ, want := range map[string]diagnose.Cure{
		"sync/atomic.Int64":              diagnose.StripeCounter,
		"float64":                        diagnose.StripeValue,
		"unsafe.Pointer":                 diagnose.BatchSlots,
		"sync/atomic.Pointer[main.item]": diagnose.BatchSlots,
		"sync.Map":                       diagnose.WriteMapLess,
		"main.logger":                    "",
	} {
		s := reporttest.Service(8)
		s.Lose(diagnose.TrueSharing, 0, 4)
		s.Lines[0].Parties[0].Path = append(reporttest.Field("table", "slots", ""), evidence.Step{Kind: evidence.Element, Type: typ})
		if r := diagnosed(t, s.Work()); len(r.Findings) != 1 || r.Findings[0].Cure != want {
			t.Errorf("%s: want %q: %s", typ, want, saying(r))
		}
	}
}

func TestLockCureFitsTheHolder(t *testing.T) {
	const under = " main.(*Store0).get:2" + worker
	running := func(names string) func(*sketch, *evidence.Lock) {
		return func(s *sketch, l *evidence.Lock) { l.Held = append(l.Held, s.Useful(names+under, 0.9)) }
	}
	for _, c := range []struct {
		hold func(*sketch, *evidence.Lock)
		want diagnose.Cure
		says string
	}{
		{running("mapassign_faststr"), diagnose.ShardMap, "on the CPU for 100% of the time"},
		{running("encoding/json.Marshal"), diagnose.MoveWorkOut, "json.Marshal (100%)"},
		{running("syscall.Write internal/poll.(*FD).Write os.(*File).Write"), diagnose.BufferOutput, "os.(*File).Write"},
		{func(s *sketch, l *evidence.Lock) {
			l.Asleep = append(l.Asleep, s.Goroutines(1, evidence.ReasonNetwork, evidence.AwaitsReply, reporttest.InRead+under))
		}, diagnose.MoveWaitOut, "waiting for the network for 100% of the time, in net.(*conn).Read"},
		{func(_ *sketch, l *evidence.Lock) { l.Shape = evidence.ShapeFD }, diagnose.MoreSockets, "file or socket"},
		{func(_ *sketch, l *evidence.Lock) { l.Shape = evidence.ShapeSpin }, diagnose.UseMutex, "spin"},
		{func(_ *sketch, l *evidence.Lock) { l.Shape = evidence.ShapeC }, "", "C code"},
		{func(*sketch, *evidence.Lock) {}, "", "No cure is known"},
	} {
		s := reporttest.Benchmark(8)
		s.Lose(diagnose.Lock, 0, 6)
		c.hold(s, &s.Locks[0])
		if r := diagnosed(t, s.Work()); first(r.Findings) != "lock main.Store0.mu" || r.Findings[0].Cure != c.want || !strings.Contains(saying(r), c.says) {
			t.Errorf("want %q, saying %q: %s\n%s", c.want, c.says, outline(r), saying(r))
		}
	}
}

// In net/http each waiter has a channel of its own, so only a steady number of
// goroutines beyond the wait tells a bounded pool from slow replies.
func TestAPoolInsideALibrary(t *testing.T) {
	const caller = " main.forward" + worker
	for _, steady := range []bool{true, false} {
		s := reporttest.Service(2)
		s.Useful("main.work"+worker, 0.3)
		s.Goroutines(59, evidence.ReasonSelect, evidence.AwaitsReply, "gopark selectgo net/http.(*Transport).getConn net/http.(*Transport).roundTrip:10"+caller)
		past := map[bool][2]float64{true: {4, 4}, false: {1, 20}}[steady]
		for i, n := range past {
			s.During(float64(i)/2, float64(i+1)/2)
			s.Goroutines(n, evidence.ReasonSelect, evidence.AwaitsReply, "gopark selectgo net/http.(*persistConn).roundTrip net/http.(*Transport).roundTrip:20"+caller)
		}
		want := map[bool]string{true: "pool http.Transport.connsPerHostWait", false: "io main.forward"}[steady]
		if r := diagnosed(t, s.Recording()); first(r.Findings) != want || steady && !strings.Contains(saying(r), "It lets 4 through") {
			t.Errorf("want %s: %s\n%s", want, outline(r), saying(r))
		}
	}
}

func TestAFullQueueLeadsToItsWorkers(t *testing.T) {
	s := reporttest.Service(8)
	s.Useful("main.work"+worker, 1)
	s.Locks = []evidence.Lock{{
		Path: reporttest.Field("Mailer", "queue", "chan main.mail"), Channel: true, Capacity: 100,
		Blocked: []evidence.Sample{s.Goroutines(30, evidence.ReasonSend, evidence.AwaitsRoom, reporttest.InSend+"main.submit"+worker).Sample},
		Asleep:  []evidence.Wait{s.Goroutines(3, evidence.ReasonNetwork, evidence.AwaitsReply, reporttest.InRead+"main.deliver main.mailer goexit")},
	}}
	r := diagnosed(t, s.Recording())
	if first(r.Findings) != "pool main.Mailer.queue" || r.Findings[0].Cure != diagnose.AddWorkers || r.Findings[0].Seen.Limit != 3 {
		t.Fatalf("%s\n%s", outline(r), saying(r))
	}
	if w := r.Runs[0].Waits[0]; w.Role != "main.worker" || w.Function != "main.submit" || w.On != "main.Mailer.queue" || w.HeldUpBy != "main.mailer" || w.Goroutines != 30 {
		t.Errorf("the first wait is %+v", w)
	}
}
