package protocol

import (
	"bytes"
	"os"
	"testing"
	"time"

	"github.com/hotline-go/hotline/internal/testutil/golden"
	"github.com/hotline-go/hotline/internal/tune/control"
)

var (
	report = Report{Step: 7, Config: control.Config{Mode: control.ModeSearch, Weights: control.DefaultWeights}, Signals: control.Signals{
		Elapsed: 100 * time.Millisecond, Work: 1200, Procs: 4, Min: 2, Max: 6, CPUs: 8, Quota: 5.5,
		Usage: 3.5, GroupUsage: 5, Throttled: 0.25, Load: 7, Delay: time.Millisecond, RunQueue: control.Missing, LockWait: 1.5, Wakeups: 8000,
	}}
	reply = Reply{Step: 7, Decision: control.Decision{Procs: 3, Held: 4, Advice: 5, Event: control.Try, Reason: "it is time to look again"}}
)

func TestGolden(t *testing.T) {
	var sent bytes.Buffer
	for _, m := range []any{Welcome{Version: Version}, report, reply} {
		if err := NewCodec(&sent).Send(m); err != nil {
			t.Fatal(err)
		}
	}
	golden.Check(t, "v1.jsonl", sent.Bytes())

	var got struct {
		Welcome Welcome
		Report  Report
		Reply   Reply
	}
	codec := NewCodec(bytes.NewBuffer(sent.Bytes()))
	for _, m := range []any{&got.Welcome, &got.Report, &got.Reply} {
		if err := codec.Receive(m); err != nil {
			t.Fatal(err)
		}
	}
	if got.Report != report || got.Reply != reply || got.Welcome.Check() != nil || report.Check() != nil || reply.Check(report) != nil {
		t.Errorf("received %+v", got)
	}
}

// FuzzConversation holds that whatever report passes its check gets a reply that
// passes too, and that a reply which passes is within the bounds.
func FuzzConversation(f *testing.F) {
	seed, err := os.ReadFile("testdata/v1.jsonl")
	if err != nil {
		f.Fatal(err)
	}
	for line := range bytes.Lines(seed) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line []byte) {
		var answer Reply
		if NewCodec(bytes.NewBuffer(line)).Receive(&answer) == nil && answer.Check(report) == nil {
			if procs := answer.Decision.Procs; procs < 2 || procs > 6 {
				t.Errorf("%+v passed", answer)
			}
		}
		var r Report
		if NewCodec(bytes.NewBuffer(line)).Receive(&r) != nil || r.Check() != nil {
			return
		}
		law := control.New(r.Config)
		for range 50 {
			answer = Reply{r.Step, law.Step(r.Signals)}
			if err := answer.Check(r); err != nil {
				t.Fatal(err)
			}
			r.Signals.Procs = answer.Decision.Procs
		}
	})
}
