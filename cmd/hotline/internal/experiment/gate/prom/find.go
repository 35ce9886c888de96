package prom

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// The names that client_golang's examples, OpenTelemetry, the gRPC
// interceptors and the usual routers' middleware give their metrics.
var (
	requestsName = regexp.MustCompile(`(^|_)(requests?|responses?)(_processed|_handled|_served)?_(total|count|count_total)$|^grpc_server_handled_total$`)
	errorsName   = regexp.MustCompile(`(^|_)(http|requests?)_(server_)?(errors?|failures?|failed)_total$|(^|_)failed_requests_total$`)
	latencyName  = regexp.MustCompile(`(^|_)(http|requests?|responses?|server)_(duration|latency|latencies|time|handling)(_histogram)?(_(milli|micro)?seconds|_ms)?$|^(latency|duration)_(milli)?seconds$`)
	// outgoingName marks the requests that a service makes, or that are not its work.
	outgoingName = regexp.MustCompile(`(^|_)(promhttp|client|upstream|backend|outgoing|outbound|egress|db|sql|database|redis|cache)_`)
	incomingName = regexp.MustCompile(`(^|_)(http|grpc|server)_`)

	statusLabels = []model.LabelName{"code", "status", "status_code", "statuscode", "status_class", "http_status", "http_code",
		"http_status_code", "http_response_status_code", "response_code", "grpc_code", "result", "outcome"}
	goodStatus   = regexp.MustCompile(`(?i)^([123](\d\d|xx)|ok|success(ful)?|succeeded|created|accepted|no content)$`)
	failedStatus = regexp.MustCompile(`(?i)^(5(\d\d|xx)|unknown|deadline_?exceeded|unimplemented|internal|unavailable|data_?loss|` +
		`(server_)?error|err|fail(ure|ed)?|timeout|internal server error|not implemented|bad gateway|service unavailable|gateway timeout)$`)
	rejectedStatus = regexp.MustCompile(`(?i)^(4(\d\d|xx)|invalid_?argument|not[_ ]?found|permission_?denied|resource_?exhausted|unauthenticated|` +
		`client_error|bad request|unauthorized|forbidden|too many requests)$`)
)

// find returns the likeliest metric whose name, less the suffix, matches. The
// choice does not depend on values, so that both sides make the same one.
func (s *Scrape) find(pattern *regexp.Regexp, suffix string) Selector {
	var best Selector
	bestScore := -1
	for _, series := range slices.Sorted(maps.Keys(s.series)) {
		name, ok := strings.CutSuffix(series, suffix)
		if !ok || !pattern.MatchString(name) {
			continue
		}
		// Such a word at the start of a longer name is the service's own: cache_http_requests_total.
		_, rest, _ := strings.Cut(name, "_")
		ownName := strings.HasPrefix(rest, "http_") && !outgoingName.MatchString(rest)
		if outgoingName.MatchString(name) && !ownName {
			continue
		}
		score := 0
		for _, merit := range []bool{!outgoingName.MatchString(name), s.has(name + "_bucket"), s.statusLabel(series) != "", incomingName.MatchString(name)} {
			if score *= 2; merit {
				score++
			}
		}
		if score > bestScore {
			best, bestScore = named(name), score
		}
	}
	return best
}

// statusLabel returns the label that says how a metric's requests ended, or "".
// One of its values must be known: among others, failures would go uncounted.
func (s *Scrape) statusLabel(name string) model.LabelName {
	for _, label := range statusLabels {
		if slices.ContainsFunc(s.series[name], func(sample *model.Sample) bool {
			status := string(sample.Metric[label])
			return goodStatus.MatchString(status) || failedStatus.MatchString(status) || rejectedStatus.MatchString(status)
		}) {
			return label
		}
	}
	return ""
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
