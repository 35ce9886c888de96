// Package pprof writes a report as a profile for "go tool pprof", with each
// sample labelled by the finding that explains it.
package pprof

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/google/pprof/profile"
	"github.com/hotline-go/hotline/cmd/hotline/internal/diagnose"
	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/report/blame"
)

// The indexes of a sample's values.
const (
	valueSamples = iota
	valueCPU
	valueLockWait
	valueLockHeld
	valueTransfers
	valueOffCPU
	valueIdle
	valueCount
)

// Write writes the report's runs as one profile.
func Write(w io.Writer, report *diagnose.Report) error {
	b := newBuilder(report)
	for i := range report.Runs {
		run := blame.Of(report, i)
		b.DurationNanos += run.Profile.Wall.Nanoseconds()
		b.locations = map[string]*profile.Location{} // frame numbers belong to a run
		b.add(run, run.CPU(), valueCPU)
		waits, _ := run.LockWait()
		b.add(run, waits, valueLockWait)
		b.add(run, run.LockHolders(), valueLockHeld)
		working, idle := run.OffCPU()
		b.add(run, working, valueOffCPU)
		b.add(run, idle, valueIdle)
		if report.Engine == evidence.EngineModel {
			b.add(run, run.Transfers(), valueTransfers)
		}
	}
	b.DefaultSampleType = b.SampleType[valueCPU].Type
	for _, value := range []int{valueCPU, valueTransfers, valueLockWait, valueLockHeld} {
		if slices.ContainsFunc(b.Sample, func(s *profile.Sample) bool { return s.Value[value] > 0 }) {
			b.DefaultSampleType = b.SampleType[value].Type
			break
		}
	}
	return b.Write(w)
}

type builder struct {
	*profile.Profile
	functions map[evidence.Frame]*profile.Function
	locations map[string]*profile.Location
}

func newBuilder(report *diagnose.Report) *builder {
	p := &profile.Profile{
		SampleType: []*profile.ValueType{
			valueSamples:   {Type: "samples", Unit: "count"},
			valueCPU:       {Type: "cpu", Unit: "nanoseconds"},
			valueLockWait:  {Type: "lock_wait", Unit: "nanoseconds"},
			valueLockHeld:  {Type: "lock_wait_caused", Unit: "nanoseconds"},
			valueTransfers: {Type: "transfers", Unit: "count"},
			valueOffCPU:    {Type: "off_cpu", Unit: "nanoseconds"},
			valueIdle:      {Type: "idle_wait", Unit: "nanoseconds"},
		},
		PeriodType: &profile.ValueType{Type: "cpu", Unit: "nanoseconds"},
		// These flags keep pprof from looking for the binary.
		Mapping:  []*profile.Mapping{{ID: 1, HasFunctions: true, HasFilenames: true, HasLineNumbers: true, HasInlineFrames: true}},
		Comments: []string{"hotline: " + string(report.Verdict)},
	}
	if t := report.Recording.Time; !t.IsZero() {
		p.TimeNanos = t.UnixNano()
	}
	return &builder{Profile: p, functions: map[evidence.Frame]*profile.Function{}}
}

func (b *builder) add(run blame.Run, parts []blame.Part, value int) {
	for _, part := range parts {
		s := &profile.Sample{Location: b.stack(run.Run, part.Stack), Value: make([]int64, valueCount), Label: labels(run, part)}
		switch s.Value[value] = part.Time.Nanoseconds(); value {
		case valueCPU:
			s.Value[valueSamples] = part.Count
		case valueTransfers:
			s.Value[value] = part.Count
		}
		b.Sample = append(b.Sample, s)
	}
}

func labels(run blame.Run, part blame.Part) map[string][]string {
	f := cmp.Or(part.Finding, &diagnose.Finding{})
	labels, where, pid := map[string][]string{}, cmp.Or(run.Instance, &evidence.Instance{}), ""
	if where.PID != 0 {
		pid = strconv.Itoa(where.PID)
	}
	for key, value := range map[string]string{
		"cause": string(cmp.Or(f.Cause, part.Account)), "kind": string(f.Kind), "subject": f.Subject, "field": part.Field,
		"package": run.Package, "benchmark": run.Benchmark,
		"program": run.Program, "host": where.Host, "pid": pid,
	} {
		if value != "" {
			labels[key] = []string{value}
		}
	}
	if run.IsOpportunity(f) {
		labels["opportunity"] = []string{"true"}
	}
	return labels
}

// stack returns a location for each physical frame, with the calls inlined into it.
func (b *builder) stack(run *evidence.Run, id evidence.StackID) []*profile.Location {
	var stack []*profile.Location
	for frames := run.Stacks[id]; len(frames) > 0; {
		n := 1
		for n < len(frames) && run.Frames[frames[n-1]].Inlined {
			n++
		}
		key := fmt.Sprint(frames[:n])
		if b.locations[key] == nil {
			loc := &profile.Location{ID: uint64(len(b.Location) + 1), Mapping: b.Mapping[0]}
			for _, i := range frames[:n] {
				loc.Line = append(loc.Line, profile.Line{Function: b.function(run.Frames[i]), Line: int64(run.Frames[i].Line)})
			}
			b.Location, b.locations[key] = append(b.Location, loc), loc
		}
		stack, frames = append(stack, b.locations[key]), frames[n:]
	}
	return stack
}

func (b *builder) function(frame evidence.Frame) *profile.Function {
	key := evidence.Frame{Function: frame.Function, File: frame.File}
	if b.functions[key] == nil {
		f := &profile.Function{ID: uint64(len(b.Function) + 1), Name: frame.Function, Filename: frame.File}
		b.Function, b.functions[key] = append(b.Function, f), f
	}
	return b.functions[key]
}
