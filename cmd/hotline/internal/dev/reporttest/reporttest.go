// Package reporttest makes synthetic reports for the tests of the writers.
package reporttest

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

const (
	pkg  = "example.com/shop/pricing"
	file = "/src/shop/pricing/pricing.go"

	source = `// Convert prices an amount.
func (e *Exchange) Convert(amount float64) float64 {
	return amount * e.rate
}

func (e *Exchange) Settle(id string) {
	e.settled.Add(1)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.log["last"] = id
}`
)

// Limited returns a report with false sharing and a lock, in four seconds of CPU
// time: 1.5 s are the false sharing's, 0.5 s the lock's. Goroutines slept on the
// lock for 3 s.
func Limited() *diagnose.Report {
	run := &evidence.Run{
		Mode: evidence.ModeTest, Package: pkg, Module: "example.com/shop", Benchmark: "BenchmarkExport",
		GoVersion: "go1.26.0", Method: evidence.MethodPerf, CPUs: 4, LineSize: 64,
	}
	stack := func(frames ...evidence.Frame) evidence.StackID {
		return run.Intern(append(frames, evidence.Frame{Function: pkg + ".BenchmarkExport.func1"}, evidence.Frame{Function: "testing.(*B).RunParallel.func1"}))
	}
	method := func(name string, line int) evidence.Frame {
		return evidence.Frame{Function: pkg + ".(*Exchange)." + name, File: file, Line: line}
	}
	convert := stack(method("Convert", 3))
	settle := stack(evidence.Frame{Function: "sync/atomic.(*Int64).Add", Inlined: true}, method("Settle", 7))
	lock := stack(evidence.Frame{Function: "sync.(*Mutex).Lock"}, method("Settle", 8))
	encode := stack(evidence.Frame{Function: "example.com/codec.Encode"})
	seconds := func(id evidence.StackID, s float64) evidence.Sample {
		return evidence.Sample{Stack: id, Count: int64(1000 * s), Time: time.Duration(s * 1e9)}
	}
	run.Profile = evidence.Profile{Wall: 2 * time.Second, CPU: 4 * time.Second, Samples: []evidence.Sample{
		seconds(convert, 2), seconds(settle, 0.5), seconds(lock, 0.5), seconds(encode, 1),
	}}
	field := func(name string) evidence.Path {
		return evidence.Path{{Kind: evidence.Field, Package: pkg, Owner: "Exchange", Name: name}}
	}
	object := evidence.Object{Storage: evidence.Heap, Size: 48}
	run.Lines = []evidence.Line{{
		Parties: []evidence.Party{
			{Offset: 0, Size: 8, Access: evidence.Read, Stack: convert, Path: field("rate"), Object: object},
			{Offset: 24, Size: 8, Access: evidence.Atomic, Stack: settle, Path: field("settled"), Object: object},
		},
		Conflicts: []evidence.Conflict{{Writer: 1, Victim: 0, Watched: 70}},
	}}
	run.Locks = []evidence.Lock{{Path: field("mu"), Blocked: []evidence.Sample{seconds(lock, 3)}}}
	run.Scaling = &evidence.Scaling{
		Points:  []evidence.ScalingPoint{{CPUs: 1, NsPerOp: 300}, {CPUs: 4, NsPerOp: 150}},
		Speedup: 2, Low: 1.8, High: 2.2,
	}
	party := func(name, access string, id evidence.StackID, bytes *diagnose.Bytes) diagnose.Party {
		site, _ := run.Site(id)
		return diagnose.Party{Name: "pricing.Exchange." + name, Access: access, Function: run.ShortName(site.Function), Position: site.Position(), Stack: id, Bytes: bytes}
	}
	report := wrap(run, diagnose.Limited)
	report.Runs[0].Scaling = &diagnose.Scaling{Scaling: *run.Scaling, Ideal: 4, Unexplained: 0.1}
	report.Runs[0].Ledger = &diagnose.Ledger{CPUs: 4, Rows: []diagnose.Row{
		{Account: diagnose.NoDemand, CPUs: 1.6, Low: 1.5, High: 1.7, Idle: 1.6},
		{Account: diagnose.Work, CPUs: 1, Low: 0.97, High: 1.03},
		{Account: diagnose.FalseSharing, CPUs: 0.75, Low: 0.72, High: 0.78, Subject: "pricing.Exchange.settled", Sites: 1},
		{Account: diagnose.Lock, CPUs: 0.65, Low: 0.55, High: 0.75, Idle: 0.4, Subject: "pricing.Exchange.mu", Sites: 1},
	}}
	report.Runs[0].RuledOut = []diagnose.Cause{diagnose.GC, diagnose.Scheduler}
	report.Runs[0].BlindSpots = []string{"Time in the kernel is not sampled."}
	report.Findings = []diagnose.Finding{{
		Cause: diagnose.FalseSharing, Kind: diagnose.Fields, Subject: "pricing.Exchange.settled", Share: 0.375, Gain: 1.4, Loss: 0.6,
		Summary: "Each write to settled takes the cache line away from the readers of rate.",
		Advice:  "Give settled a line of its own.", Snippet: "settled cacheline.Int64",
		Line: &run.Lines[0], Stacks: map[evidence.StackID]float64{convert: 0.5, settle: 1},
		Parties: []diagnose.Party{
			party("settled", "write", settle, &diagnose.Bytes{Offset: 24, Size: 8, Atomic: true}),
			party("rate", "read", convert, &diagnose.Bytes{Size: 8}),
		},
	}, {
		Cause: diagnose.Lock, Subject: "pricing.Exchange.mu", Share: 0.125, Idle: 0.4, Gain: 1.2, Loss: 0.3,
		Advice: "Shard the log.", Stacks: map[evidence.StackID]float64{lock: 1},
		Parties: []diagnose.Party{party("mu", "lock", lock, nil)},
	}}
	report.Recording.Sources = map[string]map[int]string{file: {}}
	for i, line := range strings.Split(source, "\n") {
		report.Recording.Sources[file][i+1] = line
	}
	return report
}

// Large returns a healthy report of n samples that is hard to compress: nearly
// every sample has a stack of its own, about 30 calls deep, among 20,000 functions.
func Large(n int) *diagnose.Report {
	const functions = 20000
	run := &evidence.Run{Mode: evidence.ModeAttach, Program: "server", Module: "example.com/shop", CPUs: 64}
	for i := range functions {
		run.Frames = append(run.Frames, evidence.Frame{Function: fmt.Sprintf("example.com/shop/service%d.(*RequestHandler).process%d", i%300, i)})
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		stack, caller := make([]int, 20+rng.IntN(20)), 0
		for depth := range stack {
			caller = (caller*31 + depth + int(rng.ExpFloat64())) % functions
			stack[len(stack)-1-depth] = caller
		}
		run.Stacks = append(run.Stacks, stack)
		run.Profile.Samples = append(run.Profile.Samples, evidence.Sample{Stack: evidence.StackID(i), Count: 1, Time: time.Millisecond})
	}
	run.Profile.Wall = 10 * time.Second
	run.Locks = []evidence.Lock{{Blocked: run.Profile.Samples}}
	return wrap(run, diagnose.Healthy)
}

func wrap(run *evidence.Run, verdict diagnose.Verdict) *diagnose.Report {
	return &diagnose.Report{
		Engine: evidence.EngineSample, Verdict: verdict,
		Runs:      []diagnose.Run{{Package: run.Package, Benchmark: run.Benchmark, Program: run.Program, Verdict: verdict}},
		Recording: &evidence.Recording{Engine: evidence.EngineSample, Runs: []*evidence.Run{run}},
	}
}
