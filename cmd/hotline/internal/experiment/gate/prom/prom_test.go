package prom

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/experiment/gate/window"
)

func fill(t *testing.T, q Queries, before, after string) (*window.Window, error) {
	t.Helper()
	return fillBeside(t, q, before, after, window.Traffic{})
}

func fillBeside(t *testing.T, q Queries, before, after string, sent window.Traffic) (*window.Window, error) {
	t.Helper()
	var scrapes [2]*Scrape
	for i, text := range []string{before, after} {
		var err error
		if scrapes[i], err = Parse(strings.NewReader(text)); err != nil {
			t.Fatal(err)
		}
	}
	w := &window.Window{Wall: 2 * time.Second, Statuses: map[string]float64{}, Metrics: map[string]window.Metric{}, Missing: map[string]string{}}
	return w, q.Fill(w, scrapes[0], scrapes[1], sent)
}

func selector(t *testing.T, text string) Selector {
	t.Helper()
	s, err := ParseSelector(text)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func expect(t *testing.T, w *window.Window, want map[string]float64) {
	t.Helper()
	for name, value := range want {
		if m, ok := w.Metrics[name]; !ok || math.Abs(m.Value-value) > 1e-9 {
			t.Errorf("%s is %v (%s), want %v", name, m.Value, w.Missing[name], value)
		}
	}
}

const (
	earlier = `go_gc_duration_seconds_sum 1
http_requests_total{code="200",path="/a"} 1000
http_requests_total{code="200",path="/metrics"} 5
`
	later = `# TYPE go_gc_duration_seconds summary
go_gc_duration_seconds{quantile="1"} NaN
go_gc_duration_seconds_sum 1.01
go_gc_duration_seconds_count 3
# TYPE promhttp_metric_handler_requests_total counter
promhttp_metric_handler_requests_total{code="500"} 9
# TYPE http_client_requests_total counter
http_client_requests_total{code="500"} 9
# TYPE http_requests_total counter
http_requests_total{code="200",path="/a"} 1090
http_requests_total{code="200",path="/metrics"} 6
http_requests_total{code="200",path="GET /debug/pprof/"} 30
http_requests_total{code="404",path="/a"} 4
http_requests_total{code="503",path="/a"} 6
# TYPE backend_request_duration_seconds histogram
backend_request_duration_seconds_bucket{le="+Inf"} 1
backend_request_duration_seconds_sum 50
backend_request_duration_seconds_count 1
# TYPE http_request_duration_seconds histogram
http_request_duration_seconds_bucket{path="/a",le="0.1"} 50
http_request_duration_seconds_bucket{path="/a",le="0.2"} 50
http_request_duration_seconds_bucket{path="/a",le="+Inf"} 50
http_request_duration_seconds_sum{path="/a"} 1
http_request_duration_seconds_count{path="/a"} 50
http_request_duration_seconds_bucket{path="/b",le="0.1"} 40
http_request_duration_seconds_bucket{path="/b",le="0.2"} 48
http_request_duration_seconds_bucket{path="/b",le="+Inf"} 50
http_request_duration_seconds_sum{path="/b"} 4
http_request_duration_seconds_count{path="/b"} 50
# TYPE queue gauge
queue{name="a"} 3
queue{name="b"} 4
hits_total 30
lookups_total 40
`
)

func TestGoldenMetrics(t *testing.T) {
	untyped := ""
	for line := range strings.Lines(later) {
		if !strings.HasPrefix(line, "#") {
			untyped += line
		}
	}
	for _, text := range []string{later, untyped, strings.ReplaceAll(later, "\n", " \t\n"), "\ufeff" + strings.ReplaceAll(strings.TrimSpace(later), "\n", "\r\n")} {
		w, err := fill(t, Queries{}, earlier, text)
		if err != nil || w.Requests != 100 || w.Statuses["503"] != 6 {
			t.Errorf("%v requests, statuses %v, error %v", w.Requests, w.Statuses, err)
		}
		expect(t, w, map[string]float64{
			window.Errors: 0.06, window.Rejections: 0.04, window.GCPauses: 0.005,
			window.LatencyMean: 0.05, window.LatencyP95: 0.1625, window.LatencyP99: 0.2,
		})
	}
}

func TestUsualNames(t *testing.T) {
	for _, text := range []string{
		`grpc_server_handled_total{grpc_code="OK"} 9
grpc_server_handled_total{grpc_code="Unavailable"} 1
grpc_client_handled_total{grpc_code="Unavailable"} 7
grpc_server_handling_seconds_sum 2
grpc_server_handling_seconds_count 10`,
		`http_server_request_duration_seconds_count{http_response_status_code="200"} 9
http_server_request_duration_seconds_count{http_response_status_code="502"} 1
http_server_request_duration_seconds_sum 2`,
		`cache_http_requests_total{status="2xx"} 9
cache_http_requests_total{status="5xx"} 1
cache_http_request_latency_ms_sum 2000
cache_http_request_latency_ms_count 10`,
		`backend_grpc_server_handled_total{grpc_code="OK"} 9
backend_grpc_server_handled_total{grpc_code="Internal"} 1
backend_grpc_server_handling_seconds_sum 2
backend_grpc_server_handling_seconds_count 10`,
		`shop_requests_total 10
shop_request_errors_total 1
db_request_duration_seconds_sum 9
db_request_duration_seconds_count 1
shop_response_time_seconds_sum 2
shop_response_time_seconds_count 10`,
		`requests_total{code="200"} 9
requests_total{code="500"} 1
latency_seconds_sum 2
latency_seconds_count 10`,
	} {
		w, _ := fill(t, Queries{}, "", text)
		expect(t, w, map[string]float64{window.Errors: 0.1, window.LatencyMean: 0.2})
	}
}

func TestNamedMetrics(t *testing.T) {
	q := Queries{
		Requests: selector(t, `http_requests_total{ code != '404' }`),
		Errors:   selector(t, `http_requests_total{code=~"5..", path!~"/b.*",}`),
		Latency:  selector(t, `http_request_duration_seconds{path="/a"}`),
		Own: []Query{
			{Name: "gauge", Metric: selector(t, "queue")},
			{Name: "counter", Metric: selector(t, "hits_total")},
			{Name: "ratio", Metric: selector(t, "hits_total"), Per: selector(t, "lookups_total")},
			{Name: "no such series", Metric: selector(t, `http_requests_total{code="418"}`)},
			{Name: "mean", Metric: selector(t, "backend_request_duration_seconds")},
			{Name: "median", Metric: selector(t, `http_request_duration_seconds{path="/a"}`), Quantile: 0.5},
			{Name: "absent", Metric: selector(t, "nothing_total")},
			{Name: "absent gauge", Metric: selector(t, `queue{name="c"}`)},
		},
	}
	w, _ := fill(t, q, earlier, later)
	expect(t, w, map[string]float64{
		window.Errors: 6.0 / 96, window.LatencyMean: 0.02,
		"gauge": 7, "counter": 30.0 / 96, "ratio": 0.75, "no such series": 0, "mean": 50, "median": 0.05,
	})
	if w.Missing["absent"] != "there is no metric nothing_total" || w.Missing["absent gauge"] == "" {
		t.Errorf("missing: %q", w.Missing)
	}
}

func TestWhatCannotBeHad(t *testing.T) {
	for _, tc := range []struct{ before, after, metric, why string }{
		{"", "up 1", window.Errors, "no counter of requests"},
		{"", "up 1", window.LatencyP99, "no histogram of latency"},
		{"", "http_requests_total 5", window.Errors, "no label such as code"},
		{"", "requests_total{code=\"0\"} 5\nrequests_total{code=\"14\"} 5", window.Errors, "no label such as code"},
		{later, later, window.Errors, "nothing to count"},
		{later, later, window.LatencyP95, "nothing to count"},
		{"", "http_duration_seconds_sum 1\nhttp_duration_seconds_count 1", window.LatencyP95, "no buckets"},
	} {
		w, _ := fill(t, Queries{}, tc.before, tc.after)
		if _, ok := w.Metrics[tc.metric]; ok || !strings.Contains(w.Missing[tc.metric], tc.why) {
			t.Errorf("%s: missing because %q, want %q", tc.metric, w.Missing[tc.metric], tc.why)
		}
	}
}

func TestResets(t *testing.T) {
	for _, tc := range [][3]string{
		{later, earlier, "http_requests_total was reset"},
		// The sum rose all the same.
		{"http_requests_total{code=\"200\"} 1\nhttp_requests_total{code=\"500\"} 2", "http_requests_total{code=\"200\"} 9\nhttp_requests_total{code=\"500\"} 1", "was reset"},
		{"process_start_time_seconds 100", "process_start_time_seconds 200", "restarted"},
	} {
		if _, err := fill(t, Queries{}, tc[0], tc[1]); err == nil || !strings.Contains(err.Error(), tc[2]) {
			t.Errorf("got %v, want %q", err, tc[2])
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestParseRefuses(t *testing.T) {
	for why, r := range map[string]io.Reader{"limit of 16 MiB": endless{}, "line 2 is not": strings.NewReader("a 1\n{secret}")} {
		if _, err := Parse(r); err == nil || !strings.Contains(err.Error(), why) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q", err, why)
		}
	}
	for why, text := range map[string]string{
		"400000 lines":   strings.Repeat("a 1\n", maxLines+1),
		"1500000 labels": strings.Repeat("a{"+strings.Repeat(`b="",`, maxLineLabels)+"} 1\n", maxLabels/maxLineLabels+1),
		"100 labels":     "a{" + strings.Repeat(`b="\\",`, maxLineLabels+1) + "} 1",
	} {
		if _, err := Parse(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("got %v, want %q", err, why)
		}
	}
	for _, text := range []string{"", "rate(a[5m])", `a{b}`, `a{b="c" d="e"}`, `a{b=~"("}`, `{a="b"}`} {
		if _, err := ParseSelector(text); err == nil {
			t.Errorf("%q was taken for a selector", text)
		}
	}
}

func FuzzFill(f *testing.F) {
	f.Add(earlier, later, `http_requests_total{code=~"5.."}`)
	f.Fuzz(func(t *testing.T, before, after, text string) {
		sel, _ := ParseSelector(text)
		_, err1 := Parse(strings.NewReader(before))
		if _, err2 := Parse(strings.NewReader(after)); errors.Join(err1, err2) != nil {
			return
		}
		w, _ := fill(t, Queries{Errors: sel, Own: []Query{{Name: "own", Metric: sel}}}, before, after)
		for name, m := range w.Metrics {
			if math.IsNaN(m.Value) || math.IsInf(m.Value, 0) {
				t.Errorf("%s is %v", name, m.Value)
			}
		}
	})
}

func TestAMatcherOnAnAbsentLabelIsNoZero(t *testing.T) {
	wrong := selector(t, `http_requests_total{status=~"5.."}`)
	w, _ := fill(t, Queries{Errors: wrong, Own: []Query{
		{Name: "own", Metric: wrong},
		{Name: "only on errors", Metric: selector(t, `http_requests_total{error_type!=""}`)},
	}}, earlier, later)
	for _, name := range []string{window.Errors, "own"} {
		if m, ok := w.Metrics[name]; ok || !strings.Contains(w.Missing[name], "has no label status") {
			t.Errorf("%s is %v, and missing because %q", name, m, w.Missing[name])
		}
	}
	expect(t, w, map[string]float64{"only on errors": 0})
}

func TestAnErrorsSelectorThatMissesTheFailuresIsNoZero(t *testing.T) {
	for _, text := range []string{`http_requests_total{code="5.."}`, `http_requests_total{code="5xx"}`} {
		q := Queries{Errors: selector(t, text)}
		w, _ := fill(t, q, earlier, later)
		if m, ok := w.Metrics[window.Errors]; ok || !strings.Contains(w.Missing[window.Errors], "picks no series, though requests ended with status 503") {
			t.Errorf("%s gave %v, and is missing because %q", text, m, w.Missing[window.Errors])
		}
		w, _ = fill(t, q, "", earlier) // nothing has failed yet
		expect(t, w, map[string]float64{window.Errors: 0})
	}
}

func TestTheGatesOwnRequestsAreRecognised(t *testing.T) {
	sent := window.Traffic{Requests: 34, Seconds: 3}
	histogram := func(label string, quick, all int, seconds float64) string {
		return fmt.Sprintf(`http_duration_seconds_bucket{%s,le="2.5"} %d
http_duration_seconds_bucket{%[1]s,le="5"} %[3]d
http_duration_seconds_count{%[1]s} %[3]d
http_duration_seconds_sum{%[1]s} %[4]g`, label, quick, all, seconds)
	}
	for text, want := range map[string]window.Traffic{
		histogram(`code="200"`, 34, 35, 3.1):           sent,
		histogram(`path="other"`, 334, 335, 9):         sent,
		histogram(`path="/a"`, 334, 335, 9):            {},
		histogram(`code="200"`, 335, 335, 9):           {},
		histogram(`code="200"`, 334, 335, 2.9):         {},
		histogram(`code="200"`, 2, 50, 200):            {},
		`http_requests_total{code="200"} 35`:           {Requests: 34},
		`http_requests_total{code="200"} 20`:           {},
		`grpc_server_handled_total{grpc_code="OK"} 35`: {},
	} {
		if w, _ := fillBeside(t, Queries{}, "", text, sent); w.Observer != want {
			t.Errorf("got %v, want %v, from\n%s", w.Observer, want, text)
		}
	}
}
