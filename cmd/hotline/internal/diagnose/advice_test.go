package diagnose

import (
	"slices"
	"strings"
	"testing"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

func TestAdviceOnADependencysField(t *testing.T) {
	const want = "It belongs to example.com/metrics, so make the change at your call in main.serve"
	for owner, foreign := range map[string]bool{"example.com/metrics": true, "main": false} {
		run := cpuUse{"sync/atomic.AddInt64 example.com/metrics.Inc main.serve": 4}.service()
		a := newAnalysis(evidence.EngineSample, run)
		f := Finding{
			Path:    evidence.Path{{Kind: evidence.Field, Package: owner, Owner: "gauge", Name: "n"}},
			Parties: []Party{a.party("gauge.n", "write", run.Profile.Samples[0].Stack)},
		}
		if a.adviseTrueSharing(&f); strings.Contains(f.Advice, want) != foreign {
			t.Errorf("a field of %s: %q", owner, f.Advice)
		}
		if a.adviseLock(&f, new(evidence.Lock), true); strings.Contains(f.Advice, want) != foreign {
			t.Errorf("a lock of %s: %q", owner, f.Advice)
		}
	}
}

func TestOnlyMissingFlagsAreAskedFor(t *testing.T) {
	for want, profile := range map[string]*evidence.Allocations{"add -debug-url and -debug-trace": nil, "add -debug-trace": {}} {
		run := cpuUse{"main.work": 4}.service()
		run.Allocations = profile
		a := newAnalysis(evidence.EngineSample, run)
		detectRuntime(a)
		if !slices.ContainsFunc(a.blindSpots, func(s string) bool { return strings.Contains(s, want) }) {
			t.Errorf("got %q, want %q", a.blindSpots, want)
		}
	}
}

func TestTrueSharingAdviceFitsTheType(t *testing.T) {
	for typ, want := range map[string]string{
		"sync/atomic.Int64":              "percpu.Counter",
		"float64":                        "as percpu.Value does",
		"unsafe.Pointer":                 "pass several items in each",
		"sync/atomic.Pointer[main.item]": "pass several items in each",
	} {
		f := Finding{
			Path: evidence.Path{{Kind: evidence.Field, Package: "main", Owner: "table", Name: "slots"}, {Kind: evidence.Element, Type: typ}},
			Line: &evidence.Line{
				Parties:   []evidence.Party{{Size: 8, Access: evidence.Atomic}},
				Conflicts: []evidence.Conflict{{Watched: 1000}},
			},
		}
		newAnalysis(evidence.EngineSample, cpuUse{"main.work": 4}.service()).adviseTrueSharing(&f)
		if !strings.Contains(f.Advice, want) {
			t.Errorf("%s: got %q, want %q", typ, f.Advice, want)
		}
	}
}
