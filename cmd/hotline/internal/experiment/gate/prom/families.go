package prom

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The names that client_golang's examples, OpenTelemetry, the gRPC
// interceptors and the usual routers' middleware give their metrics.
var (
	requestsName = regexp.MustCompile(`(^|_)(requests?|responses?)(_processed|_handled|_served)?_(total|count|count_total)$|(^|_)server_handled_total$`)
	errorsName   = regexp.MustCompile(`(^|_)(http|grpc|rpc|requests?)_(server_)?(errors?|failures?|failed|panics?)_total$|(^|_)failed_requests_total$`)
	latencyName  = regexp.MustCompile(`(^|_)(http|requests?|responses?|server|server_call)_(duration|latency|latencies|time|handling)(_histogram)?(_(milli|micro)?seconds|_ms)?$|^(latency|duration)_(milli)?seconds$`)
	// outgoingName marks the requests that a service makes, or that are not its work.
	outgoingName = regexp.MustCompile(`(^|_)(promhttp|client|upstream|backend|outgoing|outbound|egress|db|sql|database|redis|cache)_`)
	incomingName = regexp.MustCompile(`(^|_)(http|grpc|server)_`)
)

// A family is a metric of requests or of their latency.
type family struct {
	Selector
	// unsure is set if it may count calls that the service makes, and another
	// metric is more clearly about those that it serves.
	unsure bool
}

// families returns given or, without that, every metric whose name less the
// suffix matches. Their health checks are left out, since those cost little and
// do not grow with the load.
func (s *Scrape) families(given Selector, pattern *regexp.Regexp, suffix string) []family {
	if given.Given() {
		if !s.has(given.name + suffix) {
			return nil
		}
		return []family{{Selector: given}}
	}
	var found []family
	var ranks []int
	best := 0
	for _, series := range slices.Sorted(maps.Keys(s.series)) {
		name, ok := strings.CutSuffix(series, suffix)
		if !ok || !pattern.MatchString(name) || rank(name) == 0 || pattern == requestsName && errorsName.MatchString(name) {
			continue
		}
		sel := Selector{text: name, name: name, health: withoutHealth}
		found, ranks = append(found, family{Selector: sel}), append(ranks, rank(name))
		if len(s.pick(sel.part(suffix))) > 0 {
			best = max(best, rank(name))
		}
	}
	for i := range found {
		found[i].unsure = ranks[i] < best
	}
	return found
}

// rank says how surely a metric is about the requests that a service serves.
// Zero is for one that is not.
func rank(name string) int {
	_, rest, _ := strings.Cut(name, "_")
	switch outgoing := outgoingName.MatchString(name); {
	case !outgoing && incomingName.MatchString(name):
		return 3
	case !outgoing:
		return 2
	// The first word may be the service's own name: cache_http_requests_total.
	case (strings.HasPrefix(rest, "http_") || strings.HasPrefix(rest, "grpc_server_")) && !outgoingName.MatchString(rest):
		return 1
	}
	return 0
}

// secondsIn returns the seconds in one unit of a latency metric.
func secondsIn(name string) float64 {
	switch {
	case strings.HasSuffix(name, "_milliseconds"), strings.HasSuffix(name, "_ms"):
		return 1e-3
	case strings.HasSuffix(name, "_microseconds"):
		return 1e-6
	}
	return 1
}
