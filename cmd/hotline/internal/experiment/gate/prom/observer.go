package prom

import (
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

// observer returns what the metrics seem to have counted of the gate's own
// requests. Where no label gives a path, it looks for their pattern: enough
// quick requests, and one as long as the CPU profile.
func (in *interval) observer(sent window.Traffic, requests, latency Selector) window.Traffic {
	unrouted := func(sel Selector) []*model.Sample { return slices.DeleteFunc(in.rises(sel), hasRoute) }
	// A request may be counted only after its answer has come.
	quick := sent.Requests - 2
	if counted := sum(unrouted(requests)); counted == 0 || counted < quick {
		return window.Traffic{}
	}
	if sent.Seconds == 0 || !in.after.has(latency.name+"_sum") {
		return window.Traffic{Requests: sent.Requests}
	}
	long := sent.Seconds / secondsIn(latency.name)
	if sum(unrouted(latency.part("_sum"))) < long {
		return window.Traffic{}
	}
	shorter := -1.0
	for bound, count := range buckets(unrouted(latency.part("_bucket"))) {
		if bound < long {
			shorter = max(shorter, count)
		}
	}
	if shorter >= 0 && (shorter < quick || shorter >= sum(unrouted(latency.part("_count")))) {
		return window.Traffic{}
	}
	return sent
}

// hasRoute reports whether a series is of one path, or of gRPC.
func hasRoute(s *model.Sample) bool {
	for label, value := range s.Metric {
		if strings.HasPrefix(string(label), "grpc_") || strings.HasPrefix(string(value), "/") || strings.Contains(string(value), " /") {
			return true
		}
	}
	return false
}
