// Package window holds what the gate knows of one build, as plain data: a
// series of windows of time, each with its profiles and metrics. It reads them
// from pprof files and recordings, and has a file format of its own.
package window

import (
	"maps"
	"slices"
	"time"
)

// A Side is the baseline or the canary.
type Side struct {
	Name string `json:"name"` // safe to show
	// Service is set if the windows were taken from a service's URL, and so
	// should have metrics.
	Service bool `json:"service,omitempty"`
	// Recorded is set if hotline took the profiles. They were then switched on,
	// so an empty one is a quiet one.
	Recorded bool `json:"-"`
	// Subject names the benchmarks of a recording.
	Subject string    `json:"subject,omitempty"`
	Windows []*Window `json:"windows"` // oldest first
}

// A Window is one stretch of a program's life.
type Window struct {
	Start    time.Time         `json:"start,omitzero"`
	Wall     time.Duration     `json:"wall_ns,omitempty"`
	Profiles map[Kind]*Profile `json:"profiles,omitempty"`

	Requests float64            `json:"requests,omitempty"` // by the busiest counter
	Statuses map[string]float64 `json:"statuses,omitempty"` // failed requests, by status
	Metrics  map[string]Metric  `json:"metrics,omitempty"`
	// Tallies says how requests ended, for each Prometheus metric that counts them.
	Tallies map[string]Tally `json:"tallies,omitempty"`
	// Missing says why a metric or a kind of profile is not there.
	Missing map[string]string `json:"missing,omitempty"`
	// Observer is the part of Requests, and of their latency, that seems to be the gate's own.
	Observer Traffic `json:"observer,omitzero"`
}

// Traffic is some requests, and the time that they took together.
type Traffic struct {
	Requests float64 `json:"requests"`
	Seconds  float64 `json:"seconds,omitempty"`
}

// A Tally counts requests, and by status those that are not known to be a success.
type Tally struct {
	Requests float64            `json:"requests"`
	Failed   map[string]float64 `json:"failed,omitempty"`
	Rejected map[string]float64 `json:"rejected,omitempty"`
	Unclear  map[string]float64 `json:"unclear,omitempty"` // redirects, and statuses that the gate does not know
}

// A Metric is one figure for a window.
type Metric struct {
	Value    float64 `json:"value"`
	Source   string  `json:"source,omitempty"`   // the Prometheus metric that it came from
	Requests float64 `json:"requests,omitempty"` // that the source counted
	// Unsure is set if the source may be about calls that the service makes.
	Unsure bool `json:"unsure,omitempty"`
	// Rolling is set for a summary's quantile, which covers the last minutes and not the window.
	Rolling bool `json:"rolling,omitempty"`
	// AtLeast is set for a quantile that lies beyond its histogram's last bucket.
	AtLeast bool `json:"at_least,omitempty"`
	// Others holds the same figure from the service's other sources.
	Others []Metric `json:"others,omitempty"`
}

// The keys of [Window.Metrics], beside the user's own.
const (
	Errors      = "errors"       // the share of requests that failed
	Rejections  = "rejections"   // the share that were answered with 4xx
	LatencyMean = "latency-mean" // seconds
	LatencyP95  = "latency-p95"
	LatencyP99  = "latency-p99"
	GCPauses    = "gc-pauses" // the share of time
	CPUWait     = "cpu-wait"  // the seconds by which a trivial request was delayed
	Allocated   = "allocated" // bytes
	Collections = "collections"
)

// NoTraffic ends the reason in [Window.Missing] for a metric that is there but did not move.
const NoTraffic = " had nothing to count in a window: send it traffic, or use a longer -window"

// A Kind is what a profile weighs.
type Kind string

// The kinds of profile. Heap and Goroutines are as of a window's end.
const (
	CPU         Kind = "cpu"         // seconds
	Locks       Kind = "locks"       // seconds that others waited, by the stack that unlocked
	Allocations Kind = "allocations" // bytes
	Heap        Kind = "heap"        // bytes in use
	Goroutines  Kind = "goroutines"
)

// A Profile gives a weight to each stack.
type Profile struct {
	File    string            `json:"file,omitempty"`
	Wall    time.Duration     `json:"wall_ns,omitempty"` // zero if unknown
	Work    float64           `json:"work,omitempty"`    // requests or operations; zero if unknown
	Quantum float64           `json:"quantum,omitempty"` // the weight of one sample; zero if unknown
	Weights map[Stack]float64 `json:"weights"`
}

// Total returns the sum of the weights.
func (p *Profile) Total() float64 { return Sum(p.Weights) }

// Sum adds up a map's values, with the same rounding on every call.
func Sum[K comparable](m map[K]float64) (total float64) {
	for _, v := range slices.Sorted(maps.Values(m)) {
		total += v
	}
	return total
}

// Since returns what a cumulative profile has gained since an earlier snapshot.
func (p *Profile) Since(earlier *Profile) *Profile {
	gain := &Profile{Quantum: p.Quantum, Weights: map[Stack]float64{}}
	for stack, weight := range p.Weights {
		if more := weight - earlier.Weights[stack]; more > 0 {
			gain.Weights[stack] = more
		}
	}
	return gain
}

// Profiles returns the side's profiles of one kind, oldest first.
func (s *Side) Profiles(kind Kind) []*Profile {
	var profiles []*Profile
	for _, w := range s.Windows {
		if p := w.Profiles[kind]; p != nil {
			profiles = append(profiles, p)
		}
	}
	return profiles
}

// Missing returns the reason why some window lacks a metric or a kind of
// profile, if one was given.
func (s *Side) Missing(name string) string {
	for _, w := range s.Windows {
		if why := w.Missing[name]; why != "" {
			return why
		}
	}
	return ""
}
